"""Stable-Baselines3 and SBX on the tasks of the comparison."""

# ruff: noqa: C408  (the settings are keyword arguments, and read best as such)

from typing import Any

import gymnasium
import stable_baselines3
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from benchmarks.levels import TASKS, Curve, Point, Task

_DQN = {"policy_kwargs": {"net_arch": [256, 256]}}

# The values of RL Baselines3 Zoo (hyperparams/*.yml). Schedules run over `steps`, so it is kept
# at the Zoo's value even though a run stops at the level.
SETTINGS: dict[tuple[str, str], dict[str, Any]] = {
    ("PPO", "CartPole-v1"): dict(
        steps=100_000, envs=8, n_steps=32, batch_size=256, gae_lambda=0.8, gamma=0.98, n_epochs=20,
        learning_rate=LinearSchedule(1e-3, 0, 1), clip_range=LinearSchedule(0.2, 0, 1),
    ),
    ("PPO", "Acrobot-v1"): dict(
        steps=1_000_000, envs=16, normalize=True, n_steps=256, gae_lambda=0.94, n_epochs=4,
    ),
    ("DQN", "CartPole-v1"): dict(
        _DQN, steps=50_000, learning_rate=2.3e-3, batch_size=64, buffer_size=100_000,
        learning_starts=1000, target_update_interval=10, train_freq=256, gradient_steps=128,
        exploration_fraction=0.16, exploration_final_eps=0.04,
    ),
    ("DQN", "MountainCar-v0"): dict(
        _DQN, steps=120_000, learning_rate=4e-3, batch_size=128, buffer_size=10_000,
        learning_starts=1000, gamma=0.98, target_update_interval=600, train_freq=16,
        gradient_steps=8, exploration_fraction=0.2, exploration_final_eps=0.07,
    ),
    ("DQN", "Acrobot-v1"): dict(
        _DQN, steps=100_000, learning_rate=6.3e-4, batch_size=128, buffer_size=50_000,
        learning_starts=0, target_update_interval=250, train_freq=4, gradient_steps=-1,
        exploration_fraction=0.12, exploration_final_eps=0.1,
    ),
    ("SAC", "Pendulum-v1"): dict(steps=20_000, learning_rate=1e-3),
}  # fmt: skip

# The Zoo has nothing for wall following. These won the search of `python -m benchmarks search`.
SETTINGS["SAC", "l_room"] = dict(steps=3000, learning_rate=1e-2, gamma=0.9)
SETTINGS["PPO", "l_room"] = dict(
    steps=20_000, normalize=True, learning_rate=1e-2, gamma=0.9, n_steps=1024
)

# DroQ (Hiraoka and others, 2022) is SBX's SAC with 20 updates a step, dropout and layer norm.
_DROQ = dict(
    gradient_steps=20, policy_delay=20, learning_rate=1e-3, gamma=0.98,
    policy_kwargs=dict(dropout_rate=0.01, layer_norm=True, net_arch=[64, 64]),
)  # fmt: skip
for _task in ("Pendulum-v1", "MountainCarContinuous-v0", "InvertedPendulum-v5"):
    SETTINGS["DroQ", _task] = dict(_DROQ, steps=4000)
SETTINGS["DroQ", "l_room"] = dict(_DROQ, steps=2000, learning_rate=1e-2, gamma=0.9)


def make_model(learner: str, task: str, seed: int, settings: dict[str, Any]) -> BaseAlgorithm:
    torch.set_num_threads(1)
    settings = {name: value for name, value in settings.items() if name != "steps"}
    env_id, arguments = TASKS[task].env
    env: VecEnv = make_vec_env(
        lambda: gymnasium.make(env_id, **arguments), settings.pop("envs", 1), seed=seed
    )
    if settings.pop("normalize", False):
        env = VecNormalize(env)
    if learner == "DroQ":
        import sbx  # only here, as JAX takes seconds to start

        return sbx.SAC("MlpPolicy", env, seed=seed, device="cpu", **settings)
    algorithm: type[BaseAlgorithm] = getattr(stable_baselines3, learner)
    return algorithm("MlpPolicy", env, seed=seed, device="cpu", **settings)


def progress(model: BaseAlgorithm, task: Task) -> tuple[int, int]:
    """Return the steps and the failures so far. A robot's steps include its recovery moves."""
    if not task.arena:
        return model.num_timesteps, 0
    (journal,) = model.env.get_attr("journal")
    return journal.steps, sum(episode["failures"] for episode in journal.episodes)


class Until(BaseCallback):
    """Stops at a number of steps, or at the level if there is a curve to fill.

    It scores straight after an update, so that no step counts which the policy has not used.
    """

    def __init__(self, task: Task, limit: int, curve: Curve | None = None) -> None:
        super().__init__()
        self.task, self.limit, self.curve = task, limit, curve
        self.finished = False

    def _on_rollout_start(self) -> None:
        steps, failures = progress(self.model, self.task)
        self.finished = steps >= self.limit
        if self.curve and self.curve.due(steps):
            self.curve.add(steps, failures, self._policy)
            self.finished |= self.curve.reached

    def _on_step(self) -> bool:
        return not self.finished

    def _policy(self, observations: Any) -> Any:
        normalizer = self.model.get_vec_normalize_env()
        if normalizer is not None:
            observations = normalizer.normalize_obs(observations)
        return self.model.predict(observations, deterministic=True)[0]


def learn(learner: str, task: str, seed: int, **changes: Any) -> list[Point]:
    """Train until the level or the limit, and return the curve."""
    settings = SETTINGS[learner, task] | changes
    model = make_model(learner, task, seed, settings)
    curve = Curve(TASKS[task])
    limit = min(settings["steps"], curve.task.limit)
    model.learn(settings["steps"], Until(curve.task, limit, curve))
    return curve.points
