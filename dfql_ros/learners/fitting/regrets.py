"""What each action loses in each of some states, and the conditions and actions that lose least."""

import random

import numpy as np

from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.learners.fitting.rules import (
    Batch,
    Rule,
    Term,
    complement,
    rounded,
    shoulder,
    significant,
)
from dfql_ros.spaces import Spaces

#: New conditions are chosen among so many thresholds an input, at quantiles of the states.
THRESHOLDS = 14
#: Actions within about this share of a state's mean regret make up its target.
NEAR_BEST = 0.15
#: A fit to targets that lie at the ends of their range is too flat, by up to the last of these.
STEEPENINGS = (1.0, 1.5, 2.5, 4.0)


class RegretTable:
    """`regrets` has a row for each of `actions`, and a column for each of `states`.

    Any other action has the regret of the nearest of them. `spans` are the inputs' seen ranges,
    and a new set switches within the share `ramp` of its input's. `actions` are in sorted order.
    """

    def __init__(
        self,
        spaces: Spaces,
        states: Batch,
        actions: Batch,
        regrets: Batch,
        spans: Batch,
        ramp: float,
        rng: random.Random,
    ) -> None:
        self.spaces, self.states, self.regrets, self.rng = spaces, states, regrets, rng
        self.actions, self.ramp = actions, ramp
        self.spans: list[float] = spans.ravel().tolist()
        self.output_spans: list[float] = np.ptp(spaces.output_range, axis=0).tolist()
        self._columns = np.arange(states.shape[1])
        self._places = (actions / self.output_spans).astype(np.float32)
        self._stakes = regrets.mean(axis=0) + 1e-9
        nearness = np.exp(-regrets / (NEAR_BEST * self._stakes))
        self._targets = actions.T @ nearness / nearness.sum(axis=0)
        ranks = [rng.randrange(states.shape[1]) for _ in range(THRESHOLDS // 2)]
        ordered = np.sort(states, axis=1)
        #: The least and the greatest of each input.
        self.extents: list[list[float]] = ordered[:, [0, -1]].tolist()
        # Rare states near the ends of a range often matter most, so some are spread evenly.
        places = np.array([rng.random() for _ in range(THRESHOLDS - len(ranks))], np.float32)
        even = ordered[:, :1] + places * (ordered[:, -1:] - ordered[:, :1])
        self._thresholds = np.hstack([ordered[:, ranks] + spans.reshape(-1, 1) * ramp / 2, even])
        above = (states[:, np.newaxis] > self._thresholds[..., np.newaxis]).reshape(
            -1, len(self._columns)
        )
        #: Where each condition that can be chosen holds.
        self.holds: Batch = np.vstack([above, ~above]).astype(np.float32)

    def of(self, actions: Batch) -> Batch:
        """Return the regrets of a population's actions in all the states, a row a candidate."""
        if len(actions) == 1:  # with one output, a search in the sorted actions is far quicker
            borders = (self.actions[1:, 0] + self.actions[:-1, 0]) / 2
            nearest = borders.astype(np.float32).searchsorted(actions[0])
        else:
            places = actions.T / np.array(self.output_spans, np.float32)
            nearest = (places @ self._places.T - (self._places**2).sum(axis=1) / 2).argmax(axis=1)
        count = len(self._columns)
        regrets: Batch = self.regrets.take(nearest.reshape(-1, count) * count + self._columns)
        return regrets

    def condition(self, row: int) -> FuzzySet:
        """Return the set for a row of `holds`."""
        falling, place = divmod(row, self._thresholds.size)
        span = self.spans[input_ := place // THRESHOLDS]
        middle, half = self._thresholds.item(place), span * self.ramp / 2
        rising = shoulder(input_, rounded(middle - half, span), rounded(middle + half, span), True)
        return complement(rising) if falling else rising

    def best_rule(self, conditions: tuple[FuzzySet, ...], weights: Batch, terms: int) -> Rule:
        """Return the rule for the weighted states: a listed action, or one with so many terms."""
        if not terms or self.spaces.discrete or weights.sum() < 2 * (terms + 1):
            best = self.actions[(self.regrets @ weights).argmin()]
            return Rule(conditions, tuple(best.tolist()))
        weights = weights * self._stakes
        weights /= weights.sum()
        middle, mean = self.states @ weights, self._targets @ weights
        centred = (self.states - middle[:, np.newaxis]).astype(float)
        covariance = (centred * weights) @ centred.T + 1e-5 * np.diag(self.spans) ** 2
        steepening, centres = self.rng.choice(STEEPENINGS), self.spaces.output_range.mean(axis=0)
        action, fitted = [], []
        for output, moments in enumerate((self._targets * weights) @ centred.T):
            inputs = _stepwise(covariance, moments, terms)
            slopes = np.linalg.solve(covariance[np.ix_(inputs, inputs)], moments[inputs])
            gains = [significant(steepening * slope) for slope in slopes]
            level = centres[output] + steepening * (mean[output] - centres[output])
            action.append(rounded(float(level - middle[inputs] @ gains), self.output_spans[output]))
            fitted += [Term(output, *pair) for pair in zip(inputs, gains, strict=True) if pair[1]]
        return Rule(conditions, tuple(action), tuple(fitted))


def imitation_regrets(spaces: Spaces, actions: Batch, shown: Batch) -> Batch:
    """Return how far each row of `actions` is from each column of the actions that were `shown`."""
    gaps = np.abs(actions[:, :, np.newaxis] - shown)
    gaps = (
        gaps > 1e-6
        if spaces.discrete
        else gaps / np.ptp(spaces.output_range, axis=0)[:, np.newaxis]
    )
    regrets: Batch = gaps.sum(axis=1, dtype=np.float32)
    regrets -= regrets.min(axis=0)
    return regrets


def _stepwise(covariance: Batch, moments: Batch, count: int) -> list[int]:
    """Return the inputs that explain most of a target, by forward selection."""
    chosen: list[int] = []
    for _ in range(min(count, len(moments))):
        explained = moments**2 / (covariance.diagonal() + 1e-30)
        explained[chosen] = -1
        chosen.append(best := int(explained.argmax()))
        share = covariance[best] / covariance[best, best]
        moments = moments - share * moments[best]
        covariance = covariance - np.outer(share, covariance[best])
    return sorted(chosen)
