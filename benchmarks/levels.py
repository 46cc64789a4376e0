"""The tasks of the comparison, and the one way in which every learner is scored on them."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np

import dfql_ros.training.gym_env  # noqa: F401  (registers the behaviours)

#: Takes a batch of observations, so that a neural network is scored in a tenth of the time.
Policy = Callable[[Any], Sequence[Any]]
Point = dict[str, Any]

FIRST_TEST_SEED = 10_000  # far from the seeds of training, which vector environments count up
FULL_TEST, SCREENING = 100, 10
#: A wall-following episode is long and its reward steady, so a few are enough on the way.
WALL_TEST = 3


@dataclass(frozen=True)
class Task:
    """A learner is checked every `interval` steps. A peer stops at `level`, or at `limit`."""

    title: str
    #: The parameters that make it one of the package's runs.
    values: dict[str, Any]
    level: float
    #: The steps at which our median is to be at the level, and for which our runs go on.
    target: int
    length: int
    interval: int = 500
    limit: int = 0
    #: What is averaged over the test episodes, if the task is not Gymnasium's, and how many.
    measure: str = "reward"
    episodes: int = WALL_TEST

    @property
    def arena(self) -> str:
        """Where wall following runs; empty for any other task."""
        return str(self.values.get("arena", ""))

    @property
    def is_gymnasium(self) -> bool:
        return str(self.values["behaviour"]).startswith("gym:")

    @property
    def env(self) -> tuple[str, dict[str, str]]:
        """The environment's id and arguments."""
        if self.arena:
            return "dfql_ros/WallFollowing-v0", {"arena": self.arena}
        return self.title, {}


def _wall(arena: str, length: int) -> Task:
    values = {"behaviour": "wall_following", "arena": arena, "prior": "none"}
    return Task(f"Wall following, {arena}", values, 85, 1000, length, 100, 20_000)


def _gym(name: str, level: float, target: int, length: int, interval: int, limit: int) -> Task:
    return Task(name, {"behaviour": f"gym:{name}"}, level, target, length, interval, limit)


def _own(name: str, level: float, target: int, length: int, measure: str, episodes: int) -> Task:
    return Task(name, {"behaviour": name}, level, target, length, 500, 0, measure, episodes)


TASKS = {
    task.arena or task.title: task
    for task in [
        _wall("l_room", 20_000),
        _gym("Pendulum-v1", -200, 750, 3000, 250, 20_000),
        _gym("CartPole-v1", 475, 2000, 5000, 500, 50_000),
        _gym("MountainCar-v0", -110, 4000, 7000, 500, 120_000),
        _gym("MountainCarContinuous-v0", 90, 4000, 6000, 500, 4000),
        _gym("Acrobot-v1", -100, 5000, 7000, 500, 50_000),
        _own("obstacle_avoidance", 60, 3000, 5000, "reward", 3),
        _own("goal_seeking", 0.95, 4000, 6000, "success", 40),
        _own("optimum_path", 1, 4000, 6000, "success", 2),
        _own("mountain_car", -55, 6000, 8000, "reward", 200),
        _own("cart_centering", -60, 8000, 10_000, "reward", 2),
        _own("inverted_pendulum", 1, 10_000, 12_000, "success", 2),
        # Kept aside: nothing was tuned on these.
        _wall("bevelled_room", 5000),
        _wall("hall", 5000),
        _wall("furnished_room", 5000),
        _gym("InvertedPendulum-v5", 950, 2000, 4000, 500, 4000),
    ]
}
#: In its test, the pendulum must be held for as long as in the RL-HNFP paper.
TEST_VALUES = {"inverted_pendulum": {"task.episode_steps": 50_000}}


def episode_returns(task: Task, policy: Policy, episodes: range) -> list[float]:
    """Play the numbered test episodes side by side."""
    env_id, arguments = task.env
    envs = {n: gymnasium.make(env_id, disable_env_checker=True, **arguments) for n in episodes}
    running = {n: env.reset(seed=FIRST_TEST_SEED + n)[0] for n, env in envs.items()}
    returns = dict.fromkeys(episodes, 0.0)
    while running:
        actions = policy(np.array(list(running.values())))
        for n, action in zip(list(running), actions, strict=True):
            running[n], reward, terminated, truncated, _ = envs[n].step(action)
            returns[n] += float(reward)
            if terminated or truncated:
                del running[n]
    return list(returns.values())


def score(task: Task, policy: Policy) -> float:
    """Return the mean of 100 episodes, or of the first 10 if they fall clearly short."""
    if task.arena:
        return float(np.mean(episode_returns(task, policy, range(WALL_TEST))))
    returns = episode_returns(task, policy, range(SCREENING))
    standard_error = np.std(returns, ddof=1) / math.sqrt(len(returns))
    if np.mean(returns) + 2 * standard_error >= task.level:
        returns += episode_returns(task, policy, range(SCREENING, FULL_TEST))
    return float(np.mean(returns))


@dataclass
class Curve:
    """Scores against steps, with a CPU clock that stands still during scoring."""

    task: Task
    points: list[Point] = field(default_factory=list)
    started: float = field(default_factory=time.process_time)

    @property
    def reached(self) -> bool:
        return bool(self.points) and self.points[-1]["score"] >= self.task.level

    def due(self, steps: int) -> bool:
        last = self.points[-1]["steps"] if self.points else 0
        return steps // self.task.interval > last // self.task.interval

    def add(self, steps: int, failures: int, policy: Policy) -> None:
        paused = time.process_time()
        point = {"steps": steps, "failures": failures, "seconds": paused - self.started}
        self.points.append(point | {"score": score(self.task, policy)})
        self.started += time.process_time() - paused
