"""An agent into a rule file and back, and whether a rule file fits a run."""

from dataclasses import replace
from typing import Any

from dfql_ros.errors import InputError, UserError, located
from dfql_ros.parameters import parameters_of
from dfql_ros.spaces import Spaces, Variable
from dfql_ros.training.agent import Agent
from dfql_ros.training.config import RunConfig
from dfql_ros.training.rule_file import RuleFile


def controller(config: RunConfig, agent: Agent) -> RuleFile:
    """Return a rule file with the controller alone."""
    return RuleFile("", agent.learner.rule_base(), config.parameters(), config.documents())


def capture(config: RunConfig, agent: Agent, env: dict[str, Any] | None = None) -> RuleFile:
    """Return a whole rule file, which later steps do not change."""
    learner = agent.learner
    if agent.busy:
        raise UserError("not saved, as the learner failed within a step; its last save stands")
    resume = {
        "prior": learner.prior.to_data() if learner.prior else None,
        "learner": {"version": learner.state_version, "state": learner.snapshot()},
        "agent": agent.snapshot(),
        "log": agent.log.snapshot(),
        "env": env,
    }
    return replace(controller(config, agent), resume=resume)


def restore(config: RunConfig, agent: Agent) -> None:
    saved, learner = config.saved, agent.learner
    assert saved is not None
    with saved.reading():
        agent.restore(saved.state("agent"))
        agent.log.restore(saved.state("log"))
        version, state = saved.state("learner", "version"), saved.state("learner", "state")
        if version == learner.state_version:
            learner.restore(state)
            if not config.same_task:
                learner.note_change()
        else:
            learner.upgrade(int(version), state, saved.rule_base)
            agent.interrupt()  # a failure that is held back was the old learner's
        learner.rule_base().check()


def check_fit(config: RunConfig, spaces: Spaces) -> None:
    """Rules drive any task with their inputs and actions, but learning goes on only as it began."""
    if not (saved := config.saved):
        return
    was, now, learned = saved.parameters, config.parameters(), saved.rule_base.spaces
    fixed = ["behaviour"] if config.setup.learning else []
    fixed += ["learner", "preset"] if config.resumes else []
    with located(saved.path):
        for name in fixed:
            if was[name] != now[name]:
                kind = name.replace("behaviour", "task")
                raise InputError(f"is for {kind} {was[name]}, not {now[name]}")
        for name, parameter in parameters_of(config.learner_settings).items():
            if config.resumes and not parameter.live and was.get(name) not in (None, now[name]):
                raise InputError(f"was learned with {name} {was[name]}, which cannot change")
        # Gymnasium's spaces have no names of their own, so there the shapes are compared.
        gym = bool(learned.encoding and spaces.encoding)
        if gym and _shapes(learned) != _shapes(spaces):
            raise InputError(f"has {_shapes(learned)}, and the task has {_shapes(spaces)}")
        for kind in ("inputs", "outputs") if config.setup.learning or not gym else ():
            old, new = (_names(getattr(which, kind)) for which in (learned, spaces))
            if old != new:
                raise InputError(f"has the {kind} {old}, and the task has {new}")


def describe_start(config: RunConfig, agent: Agent, path: object) -> str:
    """Return a run's first log line."""
    saved, robot, steps = config.saved, config.setup.robot, agent.log.steps
    if not saved:
        return f"{path}: new rule file, not resumed"
    origin = f"resumed from {saved.path} " + (f"at step {steps}" if steps else "with its rules")
    if not config.robot:
        return f"{path}: {origin}"
    if saved.documents.get("robot") == config.robot.profile.document:
        return f"{path}: {origin}, on the same robot ({robot})"
    return f"{path}: {origin}; the robot differs: was {saved.parameters['robot']}, is {robot}"


def _names(variables: tuple[Variable, ...]) -> str:
    return ", ".join(variable.name for variable in variables)


def _shapes(spaces: Spaces) -> str:
    ranges = ", ".join(f"{output.low:g} to {output.high:g}" for output in spaces.outputs)
    kind = "discrete" if spaces.discrete else "continuous"
    return f"{len(spaces.inputs)} inputs and {kind} actions of {ranges}"
