"""From rule-file format 1 to 2. A learner takes over its own state, in `Learner.upgrade`."""

from typing import Any

import numpy as np

#: By learner and preset, the parameters whose meaning has changed: they return to their defaults.
#: Those that no longer exist need no entry, as a saved parameter that nothing reads is ignored.
DROPPED_PARAMETERS: dict[tuple[str, str], tuple[str, ...]] = {}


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
        "env": resume.get("world"),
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
