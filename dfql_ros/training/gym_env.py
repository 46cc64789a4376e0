"""Our behaviours as Gymnasium environments. Importing this module registers them."""

import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from dfql_ros.errors import InputError
from dfql_ros.parameters import flatten
from dfql_ros.spaces import Floats, StepResult
from dfql_ros.tasks import BEHAVIOURS
from dfql_ros.tasks.env import Env
from dfql_ros.training.config import resolve_env
from dfql_ros.training.episode_log import EpisodeLog
from dfql_ros.training.make import make_behaviour, make_env

Singles = NDArray[np.float32]


class BehaviourEnv(gymnasium.Env[Singles, Singles]):
    """A behaviour on any robot and back end, behind the safety filter.

    The observation and the reward are the behaviour's, whose docstring specifies them. An action
    has one number for each of its outputs, from -1 for the low end to 1 for the high end.

    A step is one move of the agent's, then whatever the reflexes do before it is the agent's turn
    again. The behaviour's episode limit counts those moves too, as `info["steps"]` does from the
    last seeded reset. `info["failed"]` says whether the agent's move was a failure.

    `setup` takes `robot`, `arena`, `backend` and `port`, and `parameters` takes any other by its
    name, such as `task.episode_steps` or `sim.delay`.
    """

    def __init__(
        self,
        behaviour: str,
        parameters: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        **setup: Any,
    ) -> None:
        if render_mode is not None:
            raise TypeError("there is no render_mode")  # as gymnasium.make expects to be told
        given = {**flatten(parameters or {}), **setup, "behaviour": behaviour, "prior": "none"}
        self._config = resolve_env(given)
        self._config.check_names(given)
        self._spaces = make_behaviour(self._config).spaces
        names = [variable.name for variable in self._spaces.inputs]
        self.metadata = self.metadata | {"dfql_ros.inputs": names}
        low, high = self._spaces.input_range.astype(np.float32)
        self.observation_space = gymnasium.spaces.Box(low, high)
        self.action_space = gymnasium.spaces.Box(-1, 1, (len(self._spaces.outputs),))
        #: The episodes since the last seeded reset, as `dfql train` records them.
        self.journal = EpisodeLog(self._spaces)
        self._env: Env | None = None
        self._latest = StepResult(np.empty(0))
        self._close_env: Callable[[], object] = lambda: None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        """Begin an episode. Without a seed, a behaviour that needs no resets drives on."""
        super().reset(seed=seed)
        if self._env is None or (seed is not None and self._config.setup.backend == "sim"):
            self._open(int(self.np_random.integers(2**32)) if seed is None else seed)
        self.journal.end_episode(rules=0)
        episode = self._opened.episode
        if episode.running and not self._config.task_class.episodic:
            episode.begin()
            self._latest = self._latest._replace(terminated=False, truncated=False)
        else:
            self._latest = self._opened.reset()
        self._follow_reflexes()
        return self._observation(), {"steps": self.journal.steps}

    def step(self, action: Singles) -> tuple[Singles, float, bool, bool, dict[str, Any]]:
        low, high = self._spaces.output_range
        wanted = np.asarray(action, dtype=float).ravel()
        if wanted.shape != low.shape or not np.isfinite(wanted).all():
            raise InputError(f"expected an action of {len(low)} finite numbers, got {action}")
        wanted = low + (np.clip(wanted, -1, 1) + 1) / 2 * (high - low)
        # A move that the robot did not make is made again, so that no reward is given in error.
        result = self._move(wanted)
        while not (result.credited or result.ended):
            result = self._move(wanted)
        self._follow_reflexes()
        last = self._latest
        info = {"steps": self.journal.steps, "failed": bool(result.failed)}
        if last.ended and last.success is not None:
            info["is_success"] = last.success
        return self._observation(), result.reward, last.terminated, last.truncated, info

    def close(self) -> None:
        self._close_env()
        self._env = None

    @property
    def _opened(self) -> Env:
        if self._env is None:
            raise gymnasium.error.ResetNeeded("call reset() first")
        return self._env

    def _open(self, seed: int) -> None:
        self.close()
        config = replace(self._config, setup=replace(self._config.setup, seed=seed % 2**32))
        self._env = make_env(config, make_behaviour(config))
        self.journal = EpisodeLog(self._spaces)
        # Few training scripts close their environment, and the robot must stop all the same.
        self._close_env = weakref.finalize(self, self._env.close)

    def _move(self, action: Floats | None) -> StepResult:
        observation, result = self._latest.observation, self._opened.step(action)
        self.journal.note_step(result)
        if result.credited and action is not None:
            self.journal.note_decision(observation, action, False, result)
        self._latest = result
        return result

    def _follow_reflexes(self) -> None:
        while self._latest.reflex and not self._latest.ended:
            self._move(None)

    def _observation(self) -> Singles:
        return np.clip(self._latest.observation, *self._spaces.input_range).astype(np.float32)


def _register(name: str, **defaults: str) -> None:
    gymnasium.register(f"dfql_ros/{name}-v0", f"{__name__}:BehaviourEnv", kwargs=defaults)


_register("Behaviour")
for _behaviour in BEHAVIOURS:
    _register(_behaviour.title().replace("_", ""), behaviour=_behaviour)
