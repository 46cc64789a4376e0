"""A task and a learner, put together from named values and, on a resume, a rule file."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from dfql_ros.errors import InputError, check_name, located
from dfql_ros.files import shipped
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners import learner_class
from dfql_ros.learners.base import Learner
from dfql_ros.learners.fixed import Fixed
from dfql_ros.parameters import NoSettings, build, parameters_of, settings_class, values_of
from dfql_ros.robots.arena import Arena, load_arena, parse_arena
from dfql_ros.robots.profile import Profile, load_profile, parse_profile
from dfql_ros.robots.simulator import Flaws
from dfql_ros.spaces import Spaces
from dfql_ros.tasks import Behaviour, Problem, task_class
from dfql_ros.tasks.pilot import Pilot
from dfql_ros.training.agent import Agent
from dfql_ros.training.priors import load_prior
from dfql_ros.training.rule_file import RuleFile
from dfql_ros.training.setup import SIM_PREFIX, TASK_PREFIX, Setup, robot_name, with_saved

_NO_PRIOR_FILE = ("", "none", "builtin")


class Session:
    """`given` holds parameters by their ROS names: `seed`, `learning_rate`, `task.reward`.

    Names in `foreign` are the caller's own, and any other unknown name is refused. With learning
    off, only the controller of `saved` is used, and the journal starts empty.
    """

    def __init__(
        self, given: Mapping[str, Any], saved: RuleFile | None = None, foreign: Collection[str] = ()
    ) -> None:
        self.saved = saved
        self._given = given
        values = with_saved(given, saved) if saved else given
        self.setup = build(Setup, values)
        self.flaws = build(Flaws, values, SIM_PREFIX)
        if saved:
            self._check_same_run(saved)
        self.task = self._make_task(values)
        self.spaces: Spaces = self.task.spaces
        if saved:
            _check_same_variables(saved, self.spaces)
        advising = self.setup.prior != "none"
        self.pilot = Pilot(self.task, advising) if isinstance(self.task, Behaviour) else None

        kind = learner_class(self.setup.learner, self.setup.preset)
        preset = kind.preset(self.setup.preset, self.setup.behaviour)
        self.learner_settings: Any = build(settings_class(kind), {**preset, **values})
        known = [*values_of(self.setup), *self.parameters(), *foreign]
        for name in given:
            check_name("parameter", name, dict.fromkeys(known))
        self.agent = Agent(self._make_learner(kind), learning=True)
        self.resumed = bool(saved and saved.resume and self.setup.learning)
        if saved and self.resumed:
            self._resume(saved)
        if not (self.setup.learning or self.agent.learner.rule_count or self._is_random):
            raise InputError("learning is off, and there are no rules: name a rule file")
        self.agent.learning = self.setup.learning

    def parameters(self) -> dict[str, Any]:
        """Return the values that a rule file keeps."""
        setup = values_of(self.setup)
        for name in ("backend", "port", "learning"):
            del setup[name]
        settings = values_of(self.learner_settings) | values_of(self.task.settings, TASK_PREFIX)
        return setup | settings | values_of(self.flaws, SIM_PREFIX)

    def controller(self) -> RuleFile:
        """Return a rule file with the controller alone."""
        documents = {}
        if isinstance(self.task, Behaviour):
            documents = {"robot": self.task.profile.document, "arena": self.task.arena.document}
        return RuleFile("", self.agent.learner.rule_base(), self.parameters(), documents)

    def capture(self, **more: Any) -> RuleFile:
        """Return a whole rule file, which later steps do not change; `more` goes in `resume`."""
        agent, learner = self.agent, self.agent.learner
        resume = {
            "prior": _data(learner.prior),
            "learner": {"version": learner.state_version, "state": learner.snapshot()},
            "agent": agent.snapshot(),
            "log": agent.journal.snapshot(),
        }
        return dataclasses.replace(self.controller(), resume=resume | more)

    def describe_start(self, path: object) -> str:
        """Return a run's first log line."""
        saved, robot = self.saved, self.setup.robot
        if not saved:
            return f"{path}: new rule file, not resumed"
        steps = self.agent.journal.steps
        origin = f"resumed from {saved.path} " + (f"at step {steps}" if steps else "with its rules")
        if not isinstance(self.task, Behaviour):
            return f"{path}: {origin}"
        if saved.documents.get("robot") == self.task.profile.document:
            return f"{path}: {origin}, on the same robot ({robot})"
        return f"{path}: {origin}; the robot differs: was {saved.parameters['robot']}, is {robot}"

    @property
    def _is_random(self) -> bool:
        return self.setup.learner == "random"

    def _check_same_run(self, saved: RuleFile) -> None:
        learning_on = self.setup.learning and saved.resume
        for name in ("behaviour", "learner", "preset") if learning_on else ("behaviour",):
            if saved.parameters[name] != getattr(self.setup, name):
                raise InputError(
                    f"{saved.path}: is for {name.replace('behaviour', 'task')} "
                    f"{saved.parameters[name]}, not {getattr(self.setup, name)}"
                )

    def _make_task(self, values: Mapping[str, Any]) -> Behaviour | Problem:
        setup = self.setup
        rng = np.random.default_rng([setup.seed, 2])
        if setup.behaviour.startswith("gym:"):
            from dfql_ros.training.gym_task import GymTask

            settings: Any = build(settings_class(GymTask), values, TASK_PREFIX)
            return GymTask(setup.behaviour.removeprefix("gym:"), settings, rng)
        kind = task_class(setup.behaviour)
        settings = build(settings_class(kind), values, TASK_PREFIX)
        if issubclass(kind, Problem):
            return kind(settings, rng)
        setup.robot = robot_name(setup.robot, setup.backend)
        setup.arena = setup.arena or kind.default_arena
        setup.prior = setup.prior or kind.default_prior
        profile = self._profile()
        return kind(settings, rng, profile, self._arena(profile))

    def _kept(self, kind: str) -> Any:
        """Return the rule file's copy of a user's profile or arena, which may have moved since."""
        if (
            self.saved
            and not self._given.get(kind)
            and getattr(self.setup, kind) not in shipped(kind)
        ):
            return self.saved.documents.get(kind)
        return None

    def _profile(self) -> Profile:
        name, kept = self.setup.robot, self._kept("robot")
        return parse_profile(name, kept) if kept else load_profile(name)

    def _arena(self, profile: Profile) -> Arena:
        name, kept = self.setup.arena, self._kept("arena")
        return parse_arena(name, kept, profile) if kept else load_arena(name, profile)

    def _make_learner(self, kind: type[Learner]) -> Learner:
        rng = np.random.default_rng([self.setup.seed, 3])
        if self.saved and not self.setup.learning and not self._is_random:
            return Fixed(self.spaces, NoSettings(), rng, self.saved.rule_base)
        return kind(self.spaces, self.learner_settings, rng, self._prior())

    def _prior(self) -> RuleBase | None:
        saved, name = self.saved, self.setup.prior
        if saved and not saved.resume:
            return saved.rule_base  # a bare controller, such as a pruned one, is one to build on
        if not saved:
            return load_prior(name, self.spaces) if name not in _NO_PRIOR_FILE else None
        with saved.reading():
            data = saved.state("prior")
            kept = RuleBase.from_data(data) if data else None
        if not self._given.get("prior"):
            return kept
        prior = load_prior(name, self.spaces) if name not in _NO_PRIOR_FILE else None
        # Learning cannot take back its start, but fixed rules can simply be replaced.
        if self.setup.learner != "fixed" and _data(prior) != _data(kept):
            raise InputError(f"{saved.path}: was learned from another prior; use a new rule file")
        return prior

    def _resume(self, saved: RuleFile) -> None:
        for name, parameter in parameters_of(self.learner_settings).items():
            was, now = saved.parameters.get(name), getattr(self.learner_settings, name)
            if not parameter.live and was is not None and was != now:
                raise InputError(
                    f"{saved.path}: was learned with {name} {was}, which cannot change"
                )
        learner = self.agent.learner
        with saved.reading():
            version, state = saved.state("learner", "version"), saved.state("learner", "state")
            if version == learner.state_version:
                learner.restore(state)
            else:
                learner.upgrade(int(version), state, saved.rule_base)
            learner.rule_base().check()
            self.agent.restore(saved.state("agent"))
            self.agent.journal.restore(saved.state("log"))
            if version != learner.state_version:
                self.agent.interrupt()  # a failure that is held back was the old learner's


def _data(prior: RuleBase | None) -> dict[str, Any] | None:
    return prior.to_data() if prior else None


def _check_same_variables(saved: RuleFile, spaces: Spaces) -> None:
    with located(saved.path):
        for kind in ("inputs", "outputs"):
            was, now = (
                ", ".join(variable.name for variable in getattr(which, kind))
                for which in (saved.rule_base.spaces, spaces)
            )
            if was != now:
                raise InputError(f"has the {kind} {was}, and the task has {now}")
