"""From a configuration to the environment and the agent."""

from typing import Any

import numpy as np

from dfql_ros.errors import InputError
from dfql_ros.fuzzy.changes import acts_alike, changes
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners import learner_class
from dfql_ros.learners.base import Learner
from dfql_ros.learners.fixed import Fixed
from dfql_ros.parameters import NoSettings
from dfql_ros.robots.safety import SafetyFilter
from dfql_ros.spaces import Spaces
from dfql_ros.tasks import Behaviour, checks
from dfql_ros.tasks.env import Env
from dfql_ros.tasks.pilot import Pilot
from dfql_ros.training.agent import Agent
from dfql_ros.training.checkpoints import check_fit, restore
from dfql_ros.training.config import EnvConfig, RunConfig, robot_of
from dfql_ros.training.priors import load_prior
from dfql_ros.training.robot_env import RobotEnv
from dfql_ros.training.rule_file import RuleFile


def make_task(config: EnvConfig, instance: Any = None) -> Behaviour | Env:
    """Return a behaviour, which has yet to get its robot, or an environment that needs none."""
    if config.robot:
        return make_behaviour(config)
    name, kind, settings = config.setup.behaviour, config.task_class, config.task_settings
    rng = _task_rng(config)
    env: Env = (
        kind(name, settings, rng, instance) if name.startswith("gym:") else kind(settings, rng)
    )
    return env


def make_behaviour(config: EnvConfig) -> Behaviour:
    robot, settings = robot_of(config), config.task_settings
    return checks.construct(
        config.task_class, settings, _task_rng(config), robot.profile, robot.arena
    )


def _task_rng(config: EnvConfig) -> np.random.Generator:
    return np.random.default_rng([config.setup.seed, 2])


def make_pilot(config: EnvConfig, behaviour: Behaviour) -> Pilot:
    return Pilot(behaviour, advising=config.setup.prior != "none")


def make_env(config: EnvConfig, task: Behaviour | Env) -> Env:
    """Return the task as an environment. For a behaviour, this opens its robot."""
    if isinstance(task, Env):
        return task
    pilot, robot = make_pilot(config, task), robot_of(config)
    return RobotEnv(pilot, SafetyFilter(robot.open_driver(config.setup), settings=robot.safety))


def make_agent(config: RunConfig, spaces: Spaces) -> Agent:
    """Return an agent that goes on from the rule file, if any. With learning off it only drives."""
    check_fit(config, spaces)
    agent = Agent(make_learner(config, spaces))
    if config.resumes:
        restore(config, agent)
    agent.learning = config.setup.learning
    return agent


def make_learner(config: RunConfig, spaces: Spaces) -> Learner:
    setup, saved = config.setup, config.saved
    rng = np.random.default_rng([setup.seed, 3])
    if setup.learning or (saved and setup.learner == "random"):
        kind = learner_class(setup.learner, setup.preset)
        return kind(spaces, config.learner_settings, rng, _prior(config, spaces))
    if saved:
        return Fixed(spaces, NoSettings(), rng, saved.rule_base)
    # A task's own prior is a start for learning, and not rules that anyone has asked to drive by.
    if (config.prior_given or setup.learner == "fixed") and (rules := _prior(config, spaces)):
        return Fixed(spaces, NoSettings(), rng, rules)
    raise InputError("learning is off, and there are no rules: name a rule file")


def _prior(config: RunConfig, spaces: Spaces) -> RuleBase | None:
    saved, name = config.saved, config.setup.prior
    if saved and not saved.resume:
        return saved.rule_base  # a bare controller, such as a pruned one, is one to build on
    if saved and not config.prior_given:
        return saved.prior
    prior = None if name in ("", "none", "builtin") else load_prior(name, spaces)
    # Learning cannot take back its start, but fixed rules can simply be replaced.
    if saved and config.setup.learner != "fixed" and not _is_its_prior(prior, saved):
        raise InputError(f"{saved.path}: was learned from another prior; use a new rule file")
    return prior


def _is_its_prior(prior: RuleBase | None, saved: RuleFile) -> bool:
    if not (prior and saved.prior):
        return not (prior or saved.prior)
    # Format 1 kept a prior that came from a rule file rounded, and under other names.
    return acts_alike(saved.prior, prior) if saved.version == 1 else not changes(saved.prior, prior)
