"""A Gymnasium environment as one of our tasks: `gym:ENV_ID`."""

import itertools
import math
import os
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from dfql_ros.errors import InputError, import_extra, located
from dfql_ros.parameters import NoSettings, setting
from dfql_ros.spaces import MAX_INPUTS, Floats, Spaces, StepResult, Variable
from dfql_ros.tasks.problem import Problem

gymnasium = import_extra("gymnasium", "gym")

MAX_ACTIONS = 256
#: Environments write "no bound" as infinity, as the largest float, or as some other huge number.
NO_BOUND = 1e6
#: Gymnasium's spaces have no names, and rules about `input_2` are hard to read.
INPUT_NAMES = {
    "Acrobot": "cos_shoulder sin_shoulder cos_elbow sin_elbow shoulder_rate elbow_rate",
    "CartPole": "position velocity angle angle_rate",
    "MountainCar": "position velocity",
    "MountainCarContinuous": "position velocity",
    "Pendulum": "cos_angle sin_angle angle_rate",
}


@dataclass
class GymSettings(NoSettings):
    action_levels: int = setting(5, "Values of a continuous action that rules choose among.", 2, 99)
    unbounded_range: float = setting(
        3.0, "An input with no bounds is first taken to reach at least this far from 0.", 1e-6
    )


class GymTask(Problem):
    """An environment with a vector for an observation, and discrete or bounded actions.

    Its state cannot be saved, so every episode gets a seed of its own: a run that stopped between
    two episodes resumes exactly, and any other begins a new episode.
    """

    settings: GymSettings

    def __init__(self, env_id: str, settings: GymSettings, rng: np.random.Generator) -> None:
        super().__init__(settings, rng)
        self.name = f"gym:{env_id}"
        with located(self.name):
            self.env = _make(env_id)
            self.spaces = self._spaces(self._inputs())

    def reset(self) -> StepResult:
        self.resumable = False
        observation, _ = self.env.reset(seed=int(self.rng.integers(2**31)))
        return StepResult(self._state(observation, 0.0))

    def step(self, action: Floats) -> StepResult:
        observation, reward, terminated, truncated, info = self.env.step(self.spaces.encode(action))
        self.resumable = bool(terminated or truncated)
        success = info.get("is_success") if self.resumable else None
        return StepResult(
            self._state(observation, reward),
            float(reward),
            terminated=bool(terminated),
            truncated=bool(truncated and not terminated),
            success=None if success is None else bool(success),
        )

    def close(self) -> None:
        self.env.close()

    def _state(self, observation: Any, reward: float) -> Floats:
        state = np.array(observation, dtype=float).ravel()
        if not math.isfinite(reward + sum(state.tolist())):
            raise InputError(f"{self.name}: gave a number that is not finite: {reward}, {state}")
        return state

    def _inputs(self) -> tuple[Variable, ...]:
        space = self.env.observation_space
        if not isinstance(space, gymnasium.spaces.Box) or len(space.shape) > 1:
            raise InputError(
                f"its observation space is {_describe(space)}, and only a vector, "
                f"a Box of up to {MAX_INPUTS} numbers, can be learned from"
            )
        low, high = space.low.astype(float).ravel(), space.high.astype(float).ravel()
        has_low, has_high = low > -NO_BOUND, high < NO_BOUND
        if not (has_low & has_high).all():
            # Resets show the scale at no cost in steps. Their seeds are fixed, so every run agrees.
            starts = [self._state(self.env.reset(seed=seed)[0], 0.0) for seed in range(10)]
            reach = np.maximum(2 * np.abs(starts).max(axis=0), self.settings.unbounded_range)
            low, high = np.where(has_low, low, -reach), np.where(has_high, high, reach)
        high = np.where(high > low, high, low + 1)  # an input that never changes
        names = INPUT_NAMES.get(self.env.spec.name, "").split()
        if len(names) != len(low):
            names = [f"input_{index}" for index in range(len(low))]
        bounded = (has_low & has_high).tolist()
        return tuple(
            Variable(name, float(low[index]), float(high[index]), bounded=bounded[index])
            for index, name in enumerate(names)
        )

    def _spaces(self, inputs: tuple[Variable, ...]) -> Spaces:
        space, kinds = self.env.action_space, gymnasium.spaces
        if isinstance(space, kinds.Discrete):
            low, high = space.start, space.start + space.n - 1
        elif isinstance(space, kinds.MultiDiscrete):
            low, high = space.start, space.start + space.nvec - 1
        elif isinstance(space, kinds.MultiBinary):
            low, high = np.zeros(space.shape), np.ones(space.shape)
        elif isinstance(space, kinds.Box) and space.is_bounded():
            low, high = space.low, space.high
        else:
            raise InputError(
                f"its action space is {_describe(space)}; "
                "expected Discrete, MultiDiscrete, MultiBinary or a Box with finite bounds"
            )
        low, high = np.ravel(low).astype(float), np.ravel(high).astype(float)
        outputs = tuple(
            Variable("action" if len(low) == 1 else f"action_{index}", *bounds)
            for index, bounds in enumerate(zip(low.tolist(), high.tolist(), strict=True))
        )
        discrete = space.dtype.kind != "f"
        actions = _every_action(low, high) if discrete else self._spread_actions(low, high)
        return Spaces(inputs, outputs, actions, discrete, (space.dtype.name, space.shape))

    def _spread_actions(self, low: Floats, high: Floats) -> Floats:
        """Return a grid over the box, or where that is too large, its middle and faces' middles."""
        for levels in (self.settings.action_levels, 3):
            if levels ** len(low) <= 100:
                return np.array(list(itertools.product(*np.linspace(low, high, levels).T)))
        reach = np.diag(high - low) / 2
        middle = (low + high) / 2
        return np.vstack([middle, middle - reach, middle + reach])


def _every_action(low: Floats, high: Floats) -> Floats:
    if (count := np.prod(high - low + 1)) > MAX_ACTIONS:
        raise InputError(f"it has {count:.0f} discrete actions; the limit is {MAX_ACTIONS}")
    return np.array(list(itertools.product(*map(np.arange, low, high + 1))))


def _make(env_id: str) -> Any:
    if ":" in env_id and os.curdir not in sys.path:
        sys.path.append(os.curdir)  # a user's module, as `python -m` would find it
    try:
        return gymnasium.make(env_id, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError, ValueError, TypeError) as error:
        raise InputError(str(error)) from None


def _describe(space: Any) -> str:
    if isinstance(space, gymnasium.spaces.Box):
        return f"{'a' if space.is_bounded() else 'an unbounded'} Box of shape {space.shape}"
    return type(space).__name__
