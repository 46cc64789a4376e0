"""An agent in its environment, without ROS."""

import logging
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dfql_ros.errors import InputError
from dfql_ros.snapshots import freeze, revive
from dfql_ros.spaces import StepResult
from dfql_ros.training import checkpoints
from dfql_ros.training.config import RunConfig, resolve
from dfql_ros.training.make import make_agent, make_env, make_task
from dfql_ros.training.rule_file import RuleFile


class Run:
    """Use it in a `with` block, which stops the robot on every way out.

    `instance` is a Gymnasium environment to use, in place of making the one that `config` names.
    """

    def __init__(self, config: RunConfig, instance: Any = None) -> None:
        self.config = config
        self.task = make_task(config, instance)
        self.agent = make_agent(config, self.task.spaces)
        self.env = make_env(config, self.task)
        self.log = self.agent.log
        #: Of the latest step.
        self.result = StepResult(np.empty(0))
        self.seconds = 0.0
        #: False from an error in the environment until its next reset.
        self._env_intact = True
        if config.saved and config.resumes:
            self._resume_env(config.saved)

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *error: object) -> None:
        self.env.close()

    def step(self) -> None:
        agent, env = self.agent, self.env
        try:
            if env.episode.needs_reset:
                self._end_abandoned_episode()
                self.result, self._env_intact = env.reset(), True
            self.result = env.step(agent.act(self.result), agent.update)
            agent.observe(self.result)
        except BaseException:
            self._abandon_env()
            raise

    def stepping(self, steps: int | None = None, episodes: int | None = None) -> Iterator[None]:
        """Make so many more steps, or finish so many more episodes, and yield after every step."""
        self._end_abandoned_episode()
        log, started = self.log, time.perf_counter() - self.seconds
        last_step = None if steps is None else log.steps + steps
        last_episode = None if episodes is None else len(log.finished) + episodes
        while log.steps != last_step and len(log.finished) != last_episode:
            self.step()
            self.seconds = time.perf_counter() - started
            yield

    def advance(self, steps: int | None = None, episodes: int | None = None) -> "Run":
        for _ in self.stepping(steps, episodes):
            pass
        return self

    def controller(self) -> RuleFile:
        return checkpoints.controller(self.config, self.agent)

    def capture(self) -> RuleFile:
        """Return a whole rule file, with the environment if that can go on exactly."""
        env = None
        if self.config.setup.backend == "sim" and self._env_intact and self.env.resumable:
            try:
                env = {"state": self.env.snapshot(), "result": freeze(self.result)}
            except InputError as error:  # the learning is worth saving all the same
                logging.getLogger("dfql_ros").warning(f"{error}; a resume starts a new episode")
        return checkpoints.capture(self.config, self.agent, env)

    def report(self) -> dict[str, Any]:
        """Return what `--json` prints. After a resume, all but `seconds` cover the whole file."""
        setup = self.config.setup
        return {
            "task": setup.behaviour,
            "learner": setup.learner,
            "seed": setup.seed,
            "steps": self.log.steps,
            "rules": self.agent.learner.rule_count,
            "seconds": self.seconds,
            "coverage": self.coverage(),
            "episodes": [
                {key: value for key, value in episode.items() if key != "rules"}
                for episode in self.log.episodes
            ],
        }

    def coverage(self) -> float | None:
        robot = self.config.robot
        return self.log.coverage(robot.arena, robot.profile.body.radius) if robot else None

    def _abandon_env(self) -> None:
        self._env_intact = False
        self.env.episode.abandon()

    def _end_abandoned_episode(self) -> None:
        if self.env.episode.needs_reset and self.log.current["steps"]:
            self.agent.end_episode()

    def _resume_env(self, saved: RuleFile) -> None:
        """Go on with the saved simulation if it is this one; if not, a new episode begins."""
        config = self.config
        same = (
            config.same_task
            and saved.parameters.get("seed", config.setup.seed) == config.setup.seed
        )
        if not same:
            self.log.squares.clear()
        with saved.reading():
            if same and config.setup.backend == "sim" and saved.state("env"):
                self.env.restore(saved.state("env", "state"))
                self.result = revive(self.result, saved.state("env", "result"))


def train(values: Mapping[str, Any], steps: int | None = None, episodes: int | None = None) -> Run:
    """Learn from scratch in simulation, without saving."""
    return Run(resolve(values)).advance(steps, episodes)


def evaluate(
    controller: RuleFile,
    values: Mapping[str, Any],
    steps: int | None = None,
    episodes: int | None = None,
) -> Run:
    """Run a controller with learning off, in its own task, changed by `values`."""
    given = {"behaviour": controller.task, **values, "learning": False}
    with Run(resolve(given, controller)) as run:
        return run.advance(steps, episodes)
