"""What the three classic tasks of the RL-HNFP paper have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from dfql_ros.parameters import setting
from dfql_ros.spaces import Floats, Spaces, StepResult, Variable
from dfql_ros.tasks.env import Env, Episode, Work

#: The paper's k1 and k2, of which it says only that they are above 1.
PAPER_WEIGHT = 2.0


def reward_setting() -> str:
    return setting(
        "sound", "A reward that pays for the task, or the printed one.", choices=("sound", "paper")
    )


@dataclass
class ClassicSettings:
    episode_steps: int = setting(1000, "Steps after which a cycle is cut.", 1)
    reward: str = reward_setting()


class ClassicEnv(Env):
    """A task with one force. An episode, the paper's cycle, ends in a terminal state or is cut.

    A subclass's docstring is its specification.
    """

    settings: Any
    #: Whether a terminal state is the goal; if not it is a failure, and lasting is the goal.
    ends_in_success: ClassVar[bool] = True
    persistent = {"episode": "episode", "state": "state", "cycles": "cycles", "rng": "rng"}

    def __init__(self, settings: Any, rng: np.random.Generator) -> None:
        self.settings, self.rng, self.episode = settings, rng, Episode()
        inputs, force, actions = self.describe()
        self.spaces = Spaces(inputs, (force,), np.array(actions, dtype=float).reshape(-1, 1))
        self.state = [0.0] * len(inputs)
        self.cycles = 0

    @abstractmethod
    def describe(self) -> tuple[tuple[Variable, ...], Variable, Sequence[float]]:
        """Return the inputs, the output, and the actions that rules choose among."""

    @abstractmethod
    def start(self) -> list[float]:
        """Return the first state of a cycle."""

    @abstractmethod
    def advance(self, force: float) -> tuple[list[float], float, bool]:
        """Return the next state, the reward, and whether that state is terminal."""

    def reset(self) -> StepResult:
        self.state = self.start()
        self.episode.begin()
        self.cycles += 1
        return StepResult(np.array(self.state))

    def step(self, action: Floats | None, meanwhile: Work = lambda: None) -> StepResult:
        assert action is not None  # only robots have reflexes
        meanwhile()
        self.state, reward, terminated = self.advance(action.item(0))
        self.episode.count_step()
        truncated = not terminated and self.episode.steps >= self.settings.episode_steps
        if terminated or truncated:
            self.episode.end()
        return StepResult(
            np.array(self.state),
            reward,
            terminated and not self.ends_in_success,
            terminated,
            truncated,
            terminated if self.ends_in_success else truncated,
        )


def clip(value: float, limit: float) -> float:
    return min(limit, max(-limit, value))
