"""What the learner believes that its actions do."""

import math
from typing import NamedTuple

import numpy as np

from dfql_ros.learners.fitting.rules import Batch, clip
from dfql_ros.learners.planning.dynamics import Dynamics
from dfql_ros.learners.planning.outcomes import Outcomes
from dfql_ros.learners.planning.replay_buffer import Transitions
from dfql_ros.learners.planning.scale import BUCKETS, Scale
from dfql_ros.learners.planning.settings import PlannerSettings
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Spaces

#: Rollouts start up to so many steps before one of so many of the latest failures.
STEPS_BEFORE, LATEST_FAILURES = 8, 12
#: The median error counts as at least this share of the mean. Or a robot that rests in one place
#: makes it so small that every other step is an outlier.
LEAST_MEDIAN = 0.03


class Prediction(NamedTuple):
    states: Batch
    rewards: Batch
    #: The chance that there is neither a failure nor an end.
    continues: Batch


class WorldModel(Stateful):
    """Predicts a step. While `seeking`, its reward is the novelty of the next state."""

    persistent = {
        "scale": "scale",
        "dynamics": "dynamics",
        "outcomes": "outcomes",
        "states": "states",
        "codes": "codes",
        "residuals": "residuals",
        "failures": "failures",
        "error": "error",
        "novelty": "novelty",
    }

    def __init__(self, spaces: Spaces, settings: PlannerSettings) -> None:
        self.spaces, self.settings = spaces, settings
        self.scale = Scale(spaces)
        self.dynamics = Dynamics(settings.fourier_features, settings.model_landmarks)
        self.outcomes = Outcomes(settings.model_landmarks, spaces.discrete)
        #: The steps of the last fit, by how much it misses them, and which of them failed.
        self.states: Batch = np.zeros((len(spaces.inputs), 0), np.float32)
        self.codes, self.residuals = self.states.copy(), self.states.copy()
        self.failures: Batch = np.zeros(0, np.int64)
        #: The median squared residual, as a share of the states' variance.
        self.error = 0.0
        #: The reward in each of the scale's buckets while seeking, and otherwise empty.
        self.novelty: Batch = np.zeros(0, np.float32)

    @property
    def seeking(self) -> bool:
        """Whether nothing has yet told good states from bad, so that only novelty can guide."""
        return bool(len(self.novelty))

    @property
    def discount(self) -> float:
        """It is no use to plan further ahead than the model can see."""
        settings = self.settings
        sight = max(1 - settings.error_discount * self.error, settings.least_discount)
        return min(settings.discount, sight)

    def value_range(self) -> tuple[float, float]:
        outcomes, discount = self.outcomes, self.discount
        if self.seeking:
            return -1 / (1 - discount), 0.0
        horizon = 1 if outcomes.always_ends else 1 / (1 - discount)
        values = [reward * horizon for reward in outcomes.reward_range]
        values += outcomes.event_values(discount)[outcomes.seen].tolist()
        return min(values), max(values)

    def step(self, states: Batch, codes: Batch) -> Prediction:
        next_states, direct = self._predict(states, codes)
        if self.seeking:
            rewards = self.novelty[self.scale.buckets(next_states)]
            return Prediction(next_states, rewards, np.ones_like(rewards))
        return Prediction(next_states, *self.outcomes(next_states, codes, direct, self.discount))

    def draw(self, count: int, rng: np.random.Generator) -> Batch:
        """Draw columns of `states`, with more of the rare ones and of those before failures."""
        buckets = self.scale.buckets(self.states)
        weights = np.bincount(buckets)[buckets] ** -0.5
        steps = rng.choice(len(weights), count, p=weights / weights.sum())
        if len(self.failures):
            some = round(self.settings.failure_share * count)
            failures = rng.choice(self.failures[-LATEST_FAILURES:], some)
            steps[count - some :] = np.maximum(failures - rng.integers(STEPS_BEFORE, size=some), 0)
        return steps

    def fit_dynamics(self, steps: Transitions, rng: np.random.Generator) -> None:
        # A refused move tells nothing of how the robot moves.
        moved = ~steps.failed | steps.terminated | steps.failed.all()
        trust = self._trust(steps) * moved
        self.scale.fit(np.hstack([steps.observations, steps.next_observations]))
        self.states, self.codes = self.scale(steps.observations), self.scale.codes(steps.actions)
        next_states = self.scale(steps.next_observations)
        # The noise teaches it to draw states back to where real ones lie, such as the circle of a
        # sine and a cosine. Off it, rollouts find shortcuts that do not exist.
        noise = min(self.settings.input_noise, math.sqrt(self.error))
        noisy = self.states + noise * rng.standard_normal(self.states.shape, np.float32)
        rewards = np.where(steps.ordinary, steps.rewards, steps.rewards[steps.ordinary].mean())
        self.dynamics.fit(noisy, self.codes, np.vstack([next_states - noisy, rewards]), trust, rng)
        self.residuals = (next_states - self._predict(self.states, self.codes)[0]) * moved
        variance = float(np.hstack([self.states, next_states]).var(axis=1).sum()) + 1e-20
        self.error = float(np.median(np.square(self.residuals).sum(axis=0))) / variance
        self.failures = np.flatnonzero(steps.failed)

    def fit_outcomes(self, steps: Transitions, rng: np.random.Generator) -> None:
        codes = self.scale.codes(steps.actions)
        if self.settings.novelty and self._is_uninformative(steps, codes):
            visits = np.bincount(self.scale.buckets(self.states), minlength=BUCKETS)
            self.novelty = (1 / np.sqrt(1 + visits) - 1).astype(np.float32)
        else:
            self.novelty = self.novelty[:0]
            next_states, direct = self._predict(self.scale(steps.observations), codes)
            self.outcomes.fit(next_states, codes, direct, steps, self.discount, rng)

    def _predict(self, states: Batch, codes: Batch) -> tuple[Batch, Batch]:
        next_states, rewards = self.dynamics(states, codes)
        return clip(next_states, *self.scale.limits), rewards

    def _trust(self, steps: Transitions) -> Batch:
        """Weigh steps by the last fit's errors, so that bumps and wraps do not bend the next."""
        if not self.states.size:
            return np.ones_like(steps.rewards)
        predicted, _ = self.dynamics(
            self.scale(steps.observations), self.scale.codes(steps.actions)
        )
        errors = np.square(self.scale(steps.next_observations) - predicted)
        errors = (errors / (errors.mean(axis=1, keepdims=True) + 1e-20)).mean(axis=0)
        usual = max(float(np.median(errors)), LEAST_MEDIAN)
        trust: Batch = (1 + errors / (self.settings.outlier_error * usual)) ** -0.5
        return trust

    def _is_uninformative(self, steps: Transitions, codes: Batch) -> bool:
        """Whether nothing has ended or failed, and the action alone explains the reward."""
        if (steps.failed | steps.terminated).any():
            return False
        rewards = steps.rewards.astype(float)
        if np.ptp(rewards) and len(rewards) > 0.9 * self.settings.memory:
            return False  # nothing more is found, so what the actions earn is all there is
        terms = np.vstack([codes, codes**2, np.ones_like(rewards)]).T
        unexplained = rewards - terms @ np.linalg.lstsq(terms, rewards, rcond=None)[0]
        return bool(unexplained.var() <= 1e-4 * rewards.var() + 1e-12 * np.mean(rewards**2))
