"""The part of the world model that says what a step earns, and whether the run goes on."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dfql_ros.learners.fitting.rules import Batch, clip
from dfql_ros.learners.planning.regression import (
    distance_matrix,
    lifted,
    logistic,
    ridge,
    sample,
    sigmoid,
)
from dfql_ros.learners.planning.replay_buffer import Transitions
from dfql_ros.learners.planning.scale import ACTION_SIZE
from dfql_ros.snapshots import Stateful

Fit = Callable[[Batch, Batch], Batch]

#: A failure that the episode outlives; an end that is worse than going on; and one that is better.
FAILURE, DEFEAT, ARRIVAL = range(3)
#: A reward may have a kink at about so many places over all the inputs, and over the outputs.
STATE_KNOTS, ACTION_KNOTS = 36, 24
#: The dynamics' reward is used if its squared error is this many times smaller.
FAR_BETTER = 4
#: An arrival is expected only as near to a real one as this share of the real states are.
NEAR_ARRIVALS = 0.15
#: After a failure, steps are taken to cost this many times what they usually do.
DEBT = 1.5

# How large the weights of each kind of feature are expected to be, and 0 where it is not used:
# distances, barriers, kinks on states, kinks on actions, states, actions, and the constant.
#: A reward is smooth in the action, unless the action alone explains it better.
REWARD_PRIORS = (5, 0, 2, 0.5, 2, 1, 10), (0, 0, 0, 5, 0, 5, 10)
#: What a robot cannot see makes failures uncertain. Ends have sharp borders, hence large weights.
FAILURE_PRIOR = (35, 60, 0, 0, 17, 12, 170)
END_PRIOR = (1500, 0, 0, 0, 300, 0, 3000)


class Outcomes(Stateful):
    """A regression of an ordinary step's reward, and a logistic model of each kind of event.

    They are fitted to the next states that the dynamics predict, not the real ones, so that the
    chances allow for the errors of the dynamics.
    """

    persistent = {
        "matrix": "matrix",
        "knots": "knots",
        "knotted": "knotted",
        "weights": "weights",
        "reward_range": "reward_range",
        "mean_reward": "mean_reward",
        "event_rewards": "event_rewards",
        "seen": "seen",
        "uses_direct": "uses_direct",
        "always_ends": "always_ends",
        "arrivals": "arrivals",
        "arrival_reach": "arrival_reach",
    }

    def __init__(self, landmarks: int, discrete: bool) -> None:
        self.landmarks, self.discrete = landmarks, discrete
        self.matrix: Batch = np.zeros((0, 0), np.float32)
        #: Where a reward may have a kink, and on which row of the states and actions.
        self.knots: Batch = np.zeros((0, 1), np.float32)
        self.knotted: Batch = np.zeros(0, np.int64)
        #: A row for the reward, then one for each kind of event.
        self.weights: Batch = np.zeros((4, 0), np.float32)
        self.reward_range, self.mean_reward = (0.0, 0.0), 0.0
        self.event_rewards: Batch = np.zeros(3, np.float32)
        self.seen: Batch = np.zeros(3, bool)
        #: Whether the reward is the dynamics', and whether every episode is a single step.
        self.uses_direct = self.always_ends = False
        #: So many of the first landmarks are real arrivals.
        self.arrivals, self.arrival_reach = 0, 0.0

    def __call__(
        self, next_states: Batch, codes: Batch, direct: Batch, discount: float
    ) -> tuple[Batch, Batch]:
        """Return the expected rewards, and the chances that no event stops the run.

        `direct` are the rewards that the dynamics predict from the state and the action.
        """
        features = self._features(next_states, codes)
        outputs = self.weights @ features
        rewards = clip(direct if self.uses_direct else outputs[0], *self.reward_range)
        if not self.seen.any():
            return rewards, np.full_like(rewards, not self.always_ends)
        chances = sigmoid(outputs[1:])
        if self.arrivals:  # or the planner finds goals wherever no real step says otherwise
            chances[ARRIVAL] *= features[: self.arrivals].min(axis=0) < self.arrival_reach
        continues = (1 - chances).prod(axis=0)
        values = self.event_values(discount) @ chances / (chances.sum(axis=0) + 1e-20)
        return continues * rewards + (1 - continues) * values, continues

    def is_arrival(self, reward: Any, failed: Any, discount: float) -> Any:
        """Whether an episode's end with that reward is better than going on."""
        return np.logical_not(failed) & (reward * (1 - discount) > self.mean_reward)

    def event_values(self, discount: float) -> Batch:
        """A failure forfeits what was to be gained, but is no way out of what was to be paid."""
        values = self.event_rewards.copy()
        values[FAILURE] += DEBT * min(self.mean_reward, 0) / (1 - discount)
        return values

    def fit(
        self,
        next_states: Batch,
        codes: Batch,
        direct: Batch,
        steps: Transitions,
        discount: float,
        rng: np.random.Generator,
    ) -> None:
        ordinary, rewards = steps.ordinary, steps.rewards[steps.ordinary]
        self.always_ends = bool(steps.terminated.all())
        self.reward_range = float(rewards.min()), float(rewards.max())
        self.mean_reward = float(rewards.mean())
        arrived = steps.terminated & self.is_arrival(steps.rewards, steps.failed, discount)
        events = [steps.failed & ~steps.terminated, steps.terminated & ~arrived, arrived]
        self.seen = np.any(np.array(events) & ~ordinary, axis=1)
        usual = [np.median(steps.rewards[each]) if each.any() else 0 for each in events]
        self.event_rewards = np.array(usual, np.float32)

        counts = self._place_features(next_states, len(codes), arrived, ~ordinary & ~arrived, rng)
        features = self._features(next_states, codes)
        if self.arrivals:
            self.arrival_reach = float(
                np.quantile(features[: self.arrivals].min(axis=0), NEAR_ARRIVALS)
            )
        self.weights = np.zeros((4, len(features)), np.float32)
        self.weights[1:, -1] = -30

        def fitted(fit: Fit, prior: tuple[float, ...], columns: Any, targets: Batch) -> Batch:
            sizes = np.array([prior[0] / self.landmarks**0.5, *prior[1:]], np.float32).repeat(
                counts
            )
            used = sizes > 0
            sizes[used] *= fit(
                (features[used] * sizes[used, np.newaxis])[:, columns], targets
            ).ravel()
            return sizes

        fits = [fitted(ridge, prior, ordinary, rewards[np.newaxis]) for prior in REWARD_PRIORS]
        guesses = np.array([*(fit @ features for fit in fits), direct])
        *errors, direct_error = np.square(guesses[:, ordinary] - rewards).sum(axis=1)
        self.weights[0] = fits[np.argmin(errors)]
        # These know nothing of the state before, but place kinks better, so they get the doubt.
        self.uses_direct = bool(direct_error < min(errors) / FAR_BETTER)
        for kind in np.flatnonzero(self.seen):
            prior = FAILURE_PRIOR if kind == FAILURE else END_PRIOR
            self.weights[1 + kind] = fitted(logistic, prior, slice(None), events[kind])

    def _place_features(
        self, states: Batch, codes: int, arrived: Batch, mishaps: Batch, rng: np.random.Generator
    ) -> list[int]:
        """Draw the landmarks and the knots, and return how many features each kind has."""
        inputs, quarter = len(states), self.landmarks // 4
        rare = [
            rng.permutation(states[:, each], axis=1)[:, :quarter] for each in (arrived, mishaps)
        ]
        places = np.hstack([*rare, sample(states, self.landmarks, rng)])[:, : self.landmarks]
        self.matrix, self.arrivals = distance_matrix(places), rare[0].shape[1]
        knots = max(STATE_KNOTS // inputs, 1)
        ranks = (np.arange(knots) + rng.random()) / knots * states.shape[1]
        each = 0 if self.discrete else max(ACTION_KNOTS // codes - 1, 1)
        on_actions = np.tile(np.linspace(-ACTION_SIZE, ACTION_SIZE, each + 2)[1:-1], codes)
        on_states = np.sort(states, axis=1)[:, ranks.astype(int)].ravel()
        self.knots = np.concatenate([on_states, on_actions]).astype(np.float32)[:, np.newaxis]
        self.knotted = np.repeat(np.arange(inputs + codes), [knots] * inputs + [each] * codes)
        return [self.landmarks, 2 * inputs, len(on_states), len(on_actions), inputs, codes, 1]

    def _features(self, states: Batch, codes: Batch) -> Batch:
        """A barrier rises at one end of an input's range, where failures usually are."""
        points = np.concatenate([states, codes, np.ones((1, states.shape[1]), np.float32)])
        distances = np.sqrt(self.matrix @ lifted(states))
        barriers = np.exp(3 * np.concatenate([states, -states]) - 3)
        kinks = np.abs(points.take(self.knotted, axis=0) - self.knots)
        return np.concatenate([distances, barriers, kinks, points])
