"""Running a session without ROS."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dfql_ros.errors import InputError
from dfql_ros.robots.backends import open_driver
from dfql_ros.robots.floor import reachable_squares
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import StepResult
from dfql_ros.tasks import Behaviour, Problem
from dfql_ros.training.robot_world import RobotWorld
from dfql_ros.training.rule_file import RuleFile
from dfql_ros.training.session import Session
from dfql_ros.training.setup import SIM_PREFIX, TASK_PREFIX


class Run(Stateful):
    """A session in its world. Use it in a `with` block, which stops the robot on every way out."""

    persistent = {"world": "world", "observation": "result", "wants_reset": "wants_reset"}

    def __init__(self, session: Session) -> None:
        self.session = session
        self.agent = session.agent
        self.journal = session.agent.journal
        self.seconds = 0.0
        self.world = open_world(session)
        self.result = StepResult(np.empty(0))
        self.wants_reset = True
        saved = session.saved
        if saved and session.resumed and self._is_same_world(saved):
            with saved.reading():
                self.restore(saved.state("env"))
        elif session.resumed:
            self.agent.end_episode()

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *error: object) -> None:
        self.world.close()

    def advance(self, steps: int | None = None, episodes: int | None = None) -> "Run":
        """Make so many more steps, or finish so many more episodes, whichever comes first."""
        for _ in self.stepping(steps, episodes):
            pass
        return self

    def stepping(self, steps: int | None = None, episodes: int | None = None) -> Iterator[None]:
        """Like `advance`, but yields after every step, when the state is fit to be saved."""
        journal, started = self.journal, time.perf_counter() - self.seconds
        last_step = None if steps is None else journal.steps + steps
        last_episode = None if episodes is None else len(journal.finished) + episodes
        while journal.steps != last_step and len(journal.finished) != last_episode:
            self.step()
            self.seconds = time.perf_counter() - started
            yield

    def step(self) -> None:
        agent, world = self.agent, self.world
        if self.wants_reset:
            self.result = world.reset()
        action = agent.act(self.result)
        if isinstance(world, RobotWorld):
            world.move(action)
            agent.update()
            outcome = world.outcome()
            self.wants_reset = world.pilot.wants_reset
        else:
            assert action is not None  # only robots have reflexes
            agent.update()
            outcome = world.step(action)
            self.wants_reset = outcome.ended
        agent.observe(outcome)
        self.result = outcome

    def capture(self) -> RuleFile:
        exact = self.session.setup.backend == "sim" and self.world.resumable
        return self.session.capture(env=self.snapshot() if exact else None)

    def report(self) -> dict[str, Any]:
        """Return what `--json` prints. After a resume, all but `seconds` cover the whole file."""
        setup = self.session.setup
        return {
            "task": setup.behaviour,
            "learner": setup.learner,
            "seed": setup.seed,
            "steps": self.journal.steps,
            "rules": self.agent.learner.rule_count,
            "seconds": self.seconds,
            "coverage": self.coverage(),
            "episodes": [
                {key: value for key, value in episode.items() if key != "rules"}
                for episode in self.journal.episodes
            ],
        }

    def coverage(self) -> float | None:
        task, episodes = self.session.task, self.journal.episodes
        if not (isinstance(task, Behaviour) and episodes and episodes[-1]["contacts"] is not None):
            return None  # it takes ground truth
        reachable = reachable_squares(task.arena, task.profile.body.radius)
        return len(reachable & self.journal.visited()) / len(reachable) if reachable else None

    def _is_same_world(self, saved: RuleFile) -> bool:
        """Whether the saved simulation can go on; if not, the learner starts in a new one."""
        now = self.session.controller()
        same = now.documents == saved.documents and all(
            saved.parameters.get(name, value) == value
            for name, value in now.parameters.items()
            if name == "seed" or name.startswith((TASK_PREFIX, SIM_PREFIX))
        )
        if not same:
            self.journal.squares.clear()
        has_world = saved.state("env") is not None
        return same and has_world and self.session.setup.backend == "sim"


def open_world(session: Session) -> RobotWorld | Problem:
    task, setup = session.task, session.setup
    if isinstance(task, Problem):
        if setup.backend != "sim":
            raise InputError(f"{setup.behaviour} has no robot, so it cannot use {setup.backend}")
        return task
    assert session.pilot is not None
    driver = open_driver(
        setup.backend, task.profile, task.arena, setup.port, setup.seed, session.flaws
    )
    return RobotWorld(session.pilot, driver)


def train(values: Mapping[str, Any], steps: int | None = None, episodes: int | None = None) -> Run:
    """Learn from scratch in simulation, without saving."""
    return Run(Session(values)).advance(steps, episodes)


def evaluate(
    controller: RuleFile,
    values: Mapping[str, Any],
    steps: int | None = None,
    episodes: int | None = None,
) -> Run:
    """Run a controller with learning off, in its own task, changed by `values`."""
    given = {"behaviour": controller.task, **values, "learning": False}
    with Run(Session(given, controller)) as run:
        return run.advance(steps, episodes)


def failure_rate(episodes: list[dict[str, Any]]) -> float | None:
    """Return the failures per 1000 learner steps."""
    chosen = sum(episode["learner_steps"] for episode in episodes)
    return 1000 * sum(episode["failures"] for episode in episodes) / chosen if chosen else None
