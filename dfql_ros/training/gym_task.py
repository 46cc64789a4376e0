"""A Gymnasium environment as one of our tasks: `gym:ENV_ID`."""

import itertools
import os
import re
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from dfql_ros.documents import as_number
from dfql_ros.errors import InputError, import_extra, located
from dfql_ros.parameters import setting
from dfql_ros.spaces import MAX_INPUTS, Floats, Spaces, StepResult, Variable
from dfql_ros.tasks import checks
from dfql_ros.tasks.env import Env, Episode, Work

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
class GymSettings:
    inputs: str = setting("", "A name for each input, with commas between them.")
    actions: str = setting("", "A name for each of an action's numbers, or each Discrete action.")
    episode_steps: int = setting(0, "Steps in an episode, at most; 0 is the environment's limit.")
    arguments: str = setting("", "Numbers and switches for `gymnasium.make`: g=3.7, windy=true.")
    action_levels: int = setting(5, "Values of a continuous action that rules choose among.", 2, 99)
    unbounded_range: float = setting(
        3.0, "An input with no bounds is first taken to reach at least this far from 0.", 1e-6
    )


class GymTask(Env):
    """An environment with a vector for an observation, and discrete or bounded actions.

    Its state cannot be saved, so every episode gets a seed of its own: a run that stopped between
    two episodes resumes exactly, and any other begins a new episode. An `instance` is used in
    place of a new environment, and stays its caller's.
    """

    settings: GymSettings
    persistent = {"rng": "rng"}

    def __init__(
        self, name: str, settings: GymSettings, rng: np.random.Generator, instance: Any = None
    ) -> None:
        self.settings, self.rng, self.episode = settings, rng, Episode()
        self._borrowed = instance is not None
        with located(name):
            self.env = instance if self._borrowed else _make(name.removeprefix("gym:"), settings)
            self.spaces = self._spaces(self._inputs())
            limit = self.env.spec and self.env.spec.max_episode_steps
            if limit and limit < settings.episode_steps:
                raise InputError(f"task.episode_steps: the environment was made to end at {limit}")

    @property
    def resumable(self) -> bool:
        return self.episode.needs_reset

    def reset(self) -> StepResult:
        self.episode.begin()
        return StepResult(self._first_observation(int(self.rng.integers(2**31))))

    def step(self, action: Floats | None, meanwhile: Work = lambda: None) -> StepResult:
        assert action is not None  # only robots have reflexes
        meanwhile()
        self.episode.count_step()
        result = checks.call(self.env, "step", self._step_result, self.spaces.encode(action))
        if result.ended:
            self.episode.end()
        return result

    def pause(self) -> None:
        if self._borrowed:  # its owner may use it meanwhile
            self.episode.abandon()

    def close(self) -> None:
        if not self._borrowed:
            self.env.close()

    def _first_observation(self, seed: int) -> Floats:
        def check(value: Any) -> Floats:
            if not (isinstance(value, tuple) and len(value) == 2):
                raise InputError("expected (observation, info)")
            return self._observation(value[0])

        return checks.call(self.env, "reset", check, seed=seed)

    def _observation(self, value: Any) -> Floats:
        count = self.env.observation_space.low.size
        return checks.numbers(value, count, f"an observation of {count} numbers")

    def _step_result(self, value: Any) -> StepResult:
        if not (isinstance(value, tuple | list) and len(value) == 5 and isinstance(value[4], dict)):
            raise InputError("expected (observation, reward, terminated, truncated, info)")
        observation, reward, terminated, truncated, info = value
        terminated = checks.flag(terminated)
        timed_out = 0 < self.settings.episode_steps <= self.episode.steps
        truncated = not terminated and (checks.flag(truncated) or timed_out)
        with located("reward"):
            reward = checks.number(reward)
        success = info.get("is_success") if terminated or truncated else None
        return StepResult(
            self._observation(observation),
            reward,
            terminated=terminated,
            truncated=truncated,
            success=None if success is None else checks.flag(success),
        )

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
            starts = [self._first_observation(seed) for seed in range(10)]
            reach = np.maximum(2 * np.abs(starts).max(axis=0), self.settings.unbounded_range)
            low, high = np.where(has_low, low, -reach), np.where(has_high, high, reach)
        high = np.where(high > low, high, low + 1)  # an input that never changes
        spec = self.env.unwrapped.spec
        known = INPUT_NAMES.get(spec.name, "").split() if spec else []
        known = self.env.metadata.get("dfql_ros.inputs", known)
        names = _names("inputs", self.settings.inputs, len(low)) or known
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
        choices = [int(space.n)] if isinstance(space, kinds.Discrete) else []
        names = _names("actions", self.settings.actions, len(low), *choices)
        labels = tuple(names) if len(names) > len(low) else ()
        if len(names) != len(low):
            names = ["action"] if len(low) == 1 else [f"action_{i}" for i in range(len(low))]
        outputs = tuple(
            Variable(name, least, most, labels=labels)
            for name, least, most in zip(names, low.tolist(), high.tolist(), strict=True)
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


def describe_instance(env: Any) -> dict[str, Any]:
    """Return the parameters that make an environment again, or else a name that makes none."""
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"expected a task's name or one gymnasium.Env, got {type(env).__name__}")
    spec = env.spec
    arguments = {k: v for k, v in spec.kwargs.items() if k != "render_mode"} if spec else {}
    plain = all(
        isinstance(value, int | float) and np.isfinite(value) for value in arguments.values()
    )
    if not (spec and plain) or spec.additional_wrappers:
        return {"behaviour": f"gym:<{type(env.unwrapped).__name__}>"}
    limit = {"task.episode_steps": spec.max_episode_steps} if spec.max_episode_steps else {}
    return limit | {
        "behaviour": f"gym:{spec.id}",
        "task.arguments": ", ".join(f"{name}={value}" for name, value in arguments.items()),
    }


def _names(kind: str, text: str, *counts: int) -> list[str]:
    names = [name.strip(" '\"") for name in text.strip(" []").split(",") if name.strip()]
    if names and len(names) not in counts:
        expected = " or ".join(map(str, counts))
        raise InputError(f"task.{kind}: expected {expected} names, got {len(names)}")
    if len({name.lower() for name in names}) < len(names):
        raise InputError(f"task.{kind}: a name is given twice")
    return names


def _make(env_id: str, settings: GymSettings) -> Any:
    if env_id.startswith("<"):
        raise InputError("it was built in Python; give the environment, or name one with --task")
    if ":" in env_id and os.curdir not in sys.path:
        sys.path.append(os.curdir)  # a user's module, as `python -m` would find it
    with located("task.arguments"):
        pairs = map(_argument, filter(str.strip, settings.arguments.split(",")))
        arguments = {"max_episode_steps": settings.episode_steps or None, **dict(pairs)}
    try:
        return gymnasium.make(env_id, disable_env_checker=True, **arguments)
    except (gymnasium.error.Error, ImportError, ValueError, TypeError) as error:
        raise InputError(str(error)) from None
    except Exception as error:
        raise InputError(f"cannot be made: {checks.describe(error)}") from error


def _argument(text: str) -> tuple[str, float]:
    """Text is no argument, as it could name a module or a port, and a rule file never does."""
    name, _, value = (part.strip() for part in text.partition("="))
    if value.lower() in ("true", "false"):
        return name, value.lower() == "true"
    with located(name):
        return name, int(value) if re.fullmatch(r"-?\d{1,18}", value) else as_number(value)


def _describe(space: Any) -> str:
    if isinstance(space, gymnasium.spaces.Box):
        return f"{'a' if space.is_bounded() else 'an unbounded'} Box of shape {space.shape}"
    return type(space).__name__
