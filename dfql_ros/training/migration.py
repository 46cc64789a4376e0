"""From rule-file format 1 to 2. A learner takes over its own state, in `Learner.upgrade`."""

import copy
from typing import Any

import numpy as np

#: By learner and preset, the parameters whose meaning has changed: they return to their defaults.
#: Those that no longer exist need no entry, as a saved parameter that nothing reads is ignored.
DROPPED_PARAMETERS: dict[tuple[str, str], tuple[str, ...]] = {
    (learner, "default"): (
        "learning_rate",
        "exploration",
        "discount",
        "max_rules",
        "trace_decay",
        "memory",
    )
    for learner in ("dfql", "rl_hnfp", "rl_hnfb")
}


def upgrade_parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    dropped = DROPPED_PARAMETERS.get((parameters["learner"], parameters["preset"]), ())
    return {name: value for name, value in parameters.items() if name not in dropped}


def upgrade_resume(resume: dict[str, Any]) -> dict[str, Any]:
    agent = dict(resume["agent"])
    learner, log = agent.pop("learner"), agent.pop("journal")
    return {
        "prior": resume["prior"],
        "learner": {"version": 1, "state": learner},
        "agent": agent,
        "log": _upgrade_log(log),
        "env": _upgrade_env(resume["world"]) if resume.get("world") else None,
    }


def _upgrade_log(log: dict[str, Any]) -> dict[str, Any]:
    """Format 1 does not say which steps explored."""
    decisions, unknown = log["decisions"], {"exploring_steps": None}
    return log | {
        "finished": [episode | unknown for episode in log["finished"]],
        "current": log["current"]
        | (unknown if log["current"]["steps"] else {"exploring_steps": 0}),
        "exploring": decisions | {"ring": np.zeros_like(decisions["ring"][:, :1])},
    }


def _upgrade_env(world: dict[str, Any]) -> dict[str, Any]:
    """The episode's state was spread over the run, and the pilot or the task."""
    state = copy.deepcopy(world["world"])
    owner = state.get("pilot", state)
    owner["episode"] = {"steps": owner.get("steps", 0), "needs_reset": world["wants_reset"]}
    return {"state": state, "result": world["observation"]}
