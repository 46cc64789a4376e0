"""A run's configuration, resolved once from named values and, on a resume, a rule file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from dfql_ros.errors import InputError, check_name
from dfql_ros.files import shipped
from dfql_ros.learners import LEARNERS, PRESETS, learner_class
from dfql_ros.parameters import build, setting, settings_class, values_of
from dfql_ros.robots.arena import Arena, load_arena, parse_arena
from dfql_ros.robots.backends import BACKENDS, HARDWARE, open_driver
from dfql_ros.robots.driver import Driver
from dfql_ros.robots.profile import Profile, load_profile, parse_profile
from dfql_ros.robots.safety import SafetySettings
from dfql_ros.robots.simulator import Flaws
from dfql_ros.tasks import BEHAVIOURS, Behaviour, names_module, task_class
from dfql_ros.training.rule_file import RuleFile

TASK_PREFIX, SIM_PREFIX, SAFETY_PREFIX = "task.", "sim.", "safety."
DEFAULT_ROBOT = "khepera1"
#: Of a Gymnasium task. Each is one value with commas in it, and may be given as a list.
LIST_PARAMETERS = ("task.inputs", "task.actions", "task.arguments")


@dataclass(frozen=True)
class Setup:
    """A resumed run takes what is not given from its rule file, but never `backend` or `port`."""

    behaviour: str = setting("wall_following", "The task: a name, or package.module:Class.")
    learner: str = setting("dfql", "The learning method.", choices=tuple(LEARNERS))
    preset: str = setting("default", "Our best settings, or the published.", choices=PRESETS)
    prior: str = setting("", "Rules to start from: a name, a file or none; empty is the task's.")
    robot: str = setting("", "A profile's name or path; empty is khepera1, but not on hardware.")
    arena: str = setting("", "An arena's name or path; empty is the behaviour's.")
    backend: str = setting("sim", "What is driven.", choices=BACKENDS)
    port: str = setting("/dev/ttyUSB0", "A Khepera's serial device, or a pyserial URL.")
    seed: int = setting(0, "The same seed gives the same simulated run.", 0, 2**32 - 1)
    learning: bool = setting(True, "Off, the rules drive as they are, unchanged.", live=True)


@dataclass(frozen=True)
class RobotConfig:
    profile: Profile
    arena: Arena
    flaws: Flaws
    safety: SafetySettings

    def open_driver(self, setup: Setup) -> Driver:
        profile, arena, flaws = self.profile, self.arena, self.flaws
        return open_driver(setup.backend, profile, arena, setup.port, setup.seed, flaws)


@dataclass(frozen=True)
class EnvConfig:
    """A task, and its robot if it has one: all that a bridge or a Gymnasium adapter needs."""

    setup: Setup
    task_class: Any
    task_settings: Any
    robot: RobotConfig | None

    def parameters(self) -> dict[str, Any]:
        """Return the values that a rule file keeps."""
        values = values_of(self.setup) | values_of(self.task_settings, TASK_PREFIX)
        values |= values_of(self.robot.flaws if self.robot else Flaws(), SIM_PREFIX)
        values |= values_of(self.robot.safety, SAFETY_PREFIX) if self.robot else {}
        return {k: v for k, v in values.items() if k not in ("backend", "port", "learning")}

    def documents(self) -> dict[str, Any]:
        """Return the profile and the arena, which a rule file keeps too."""
        robot = self.robot
        return {"robot": robot.profile.document, "arena": robot.arena.document} if robot else {}

    def check_names(self, names: Iterable[str], others: Iterable[str] = ()) -> None:
        """Refuse a name that is neither one of its parameters nor one of `others`."""
        known = dict.fromkeys([*values_of(self.setup), *self.parameters(), *others])
        for name in names:
            check_name("parameter", name, known)


@dataclass(frozen=True)
class RunConfig(EnvConfig):
    """Only a live parameter ever changes, in the settings object that holds it."""

    learner_settings: Any
    #: The rule file to go on from, or with learning off to drive by.
    saved: RuleFile | None
    #: Whether the prior was named, and is not just the task's or the file's.
    prior_given: bool

    @property
    def resumes(self) -> bool:
        return bool(self.saved and self.saved.resume and self.setup.learning)

    @property
    def same_task(self) -> bool:
        """Whether the robot, the arena and the task's settings are those of the rule file."""
        assert self.saved is not None
        return self.documents() == self.saved.documents and all(
            self.saved.parameters.get(name, value) == value
            for name, value in self.parameters().items()
            if name.startswith((TASK_PREFIX, SIM_PREFIX))
        )

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | values_of(self.learner_settings)


def resolve(
    given: Mapping[str, Any], saved: RuleFile | None = None, others: Iterable[str] = ()
) -> RunConfig:
    """`given` holds parameters by their ROS names: `seed`, `learning_rate`, `task.reward`.

    Names in `others` are the caller's own, and any other unknown name is refused.
    """
    env = resolve_env(given, saved)
    setup = env.setup
    learner = learner_class(setup.learner, setup.preset)
    values = {**learner.preset(setup.preset, setup.behaviour), **_merged(given, saved)}
    config = RunConfig(
        **vars(env),
        learner_settings=build(settings_class(learner), values),
        saved=saved,
        prior_given=bool(given.get("prior")),
    )
    config.check_names(given, others)
    advises = getattr(env.task_class, "advise", Behaviour.advise) is not Behaviour.advise
    if given.get("prior") == "builtin" and not advises:
        raise InputError(f"prior: {setup.behaviour} has no built-in advice")
    return config


def resolve_env(given: Mapping[str, Any], saved: RuleFile | None = None) -> EnvConfig:
    """Like `resolve`, but it leaves out the learner, and the names that it does not know."""
    values = _merged(given, saved)
    setup, flaws = build(Setup, values), build(Flaws, values, SIM_PREFIX)
    kind = _task_class(setup.behaviour)
    settings: Any = build(settings_class(kind), values, TASK_PREFIX)
    if not issubclass(kind, Behaviour):
        _refuse_robot_options(setup, flaws, given)
        return EnvConfig(setup, kind, settings, None)
    if setup.port != Setup.port and "backend" not in values:
        raise InputError("port: a simulated robot has none; for a real one, add backend khepera")
    if setup.backend in HARDWARE and not given.get("robot"):
        raise InputError(
            f"backend {setup.backend} needs `robot` to be named, "
            "as one model's commands can harm another"
        )
    setup = replace(
        setup,
        robot=setup.robot or DEFAULT_ROBOT,
        arena=setup.arena or str(kind.default_arena),
        prior=setup.prior or _task_prior(kind, setup),
    )
    # A user's profile or arena may have moved since, so the rule file's copy is used.
    kept = {
        key: document
        for key, document in (saved.documents if saved else {}).items()
        if key in ("robot", "arena") and not given.get(key) and values[key] not in shipped(key)
    }
    robot, arena = kept.get("robot"), kept.get("arena")
    profile = parse_profile(setup.robot, robot) if robot else load_profile(setup.robot)
    room = parse_arena(setup.arena, arena, profile) if arena else load_arena(setup.arena, profile)
    safety = build(SafetySettings, values, SAFETY_PREFIX)
    return EnvConfig(setup, kind, settings, RobotConfig(profile, room, flaws, safety))


def robot_of(config: EnvConfig) -> RobotConfig:
    if config.robot is None:
        raise InputError(
            f"{config.setup.behaviour} has no robot: learn it with `dfql train`; "
            f"the behaviours are {', '.join(BEHAVIOURS)}"
        )
    return config.robot


def _merged(given: Mapping[str, Any], saved: RuleFile | None) -> dict[str, Any]:
    """Return the given values, with the rule file's for those that were left out."""
    values = dict(given)
    for name in LIST_PARAMETERS:
        if isinstance(values.get(name), list | tuple):
            values[name] = ", ".join(map(str, values[name]))
    if not saved:
        return values
    values = {name: value for name, value in values.items() if value != ""}
    if "behaviour" not in values and names_module(saved.task):
        raise InputError(
            f"{saved.path}: its task is in a module, and a rule file never causes an import; "
            f"if you trust it, name it: --task {saved.task}"
        )
    # A variant of the task has its own limit and arguments. Its name follows any module's.
    tasks = {
        str(task).rpartition(":")[2] for task in (saved.task, values.get("behaviour", saved.task))
    }
    stale = (*LIST_PARAMETERS, "task.episode_steps") if len(tasks) > 1 else ()
    return {name: value for name, value in saved.parameters.items() if name not in stale} | values


def _task_prior(kind: type[Behaviour], setup: Setup) -> str:
    """The shipped priors are the thesis's, and no start for a learner that does better without."""
    learner = learner_class(setup.learner, setup.preset)
    unwanted = kind.default_prior in shipped("prior") and not learner.takes_shipped_prior
    return "none" if unwanted else str(kind.default_prior)


def _task_class(name: str) -> type:
    if not name.startswith("gym:"):
        return task_class(name)
    from dfql_ros.training.gym_task import GymTask  # Gymnasium is optional

    return GymTask


def _refuse_robot_options(setup: Setup, flaws: Flaws, given: Mapping[str, Any]) -> None:
    values = values_of(setup) | values_of(flaws, SIM_PREFIX)
    defaults = values_of(Setup()) | values_of(Flaws(), SIM_PREFIX)
    for name in ("robot", "arena", "backend", "port", *values_of(flaws, SIM_PREFIX)):
        if name in given and values[name] != defaults[name]:
            raise InputError(f"{name}: {setup.behaviour} has no robot, so it cannot use this")
