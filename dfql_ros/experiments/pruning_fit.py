"""A few Gaussian rules, merged from many and refitted to do what those do."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.spaces import Floats, Integers, Spaces

#: Widths stay within these shares of an input's range, so that a set is one that people can name.
NARROWEST, WIDEST = 0.08, 1.0
#: Smaller errors than this share of an output's range count by their square, larger by their size.
SMALL_ERROR = 0.04
#: The reward for the log of the rules' summed raw strength. Without it a rule can win in states far
#: from its sets, merely because the others are farther still, and then its words mislead.
ANCHOR = 0.01
#: The label of a condition that always holds.
DROPPED = -1


class Examples(NamedTuple):
    """States and the original's actions, a column each, scaled to [0, 1] or one-hot if discrete."""

    states: Floats
    targets: Floats

    @classmethod
    def of(cls, spaces: Spaces, states: Floats, actions: Floats) -> "Examples":
        (low, high), (least, most) = spaces.input_range, spaces.output_range
        targets = (actions - least) / (most - least)
        if spaces.discrete:
            targets = np.eye(len(spaces.actions))[list(map(spaces.nearest_action, actions))]
        return cls(((states - low) / (high - low)).clip(0, 1).T.copy(), targets.T.copy())


@dataclass(frozen=True)
class Sketch:
    """Rules in the scale of `Examples`, a row each. Equal `labels` in a column share one set."""

    spaces: Spaces
    centres: Floats
    log_widths: Floats
    labels: Integers
    consequents: Floats

    @property
    def kept(self) -> NDArray[np.bool_]:
        return np.not_equal(self.labels, DROPPED)

    @classmethod
    def merged(cls, spaces: Spaces, examples: Examples, strengths: Floats, size: int) -> "Sketch":
        """Merge rules, given by their strengths in the examples, until `size` are left.

        Rules that hardly fire are removed. Then the two that are most alike in where they fire and
        what is done there become one, again and again (Ward's method).
        """
        points = np.vstack([examples.states, 2 * examples.targets])
        groups = strengths[np.argsort(-strengths.sum(axis=1))[:100]]
        groups = groups[groups.sum(axis=1) > 1e-4 * groups.sum()]
        while len(groups) > size:
            means = groups @ points.T / groups.sum(axis=1, keepdims=True)
            weights = groups.sum(axis=1) ** -0.5  # the root spares rare rules, such as for corners
            costs = ((means[:, None] - means) ** 2).sum(axis=2) / (weights[:, None] + weights)
            np.fill_diagonal(costs, np.inf)
            first, second = np.unravel_index(costs.argmin(), costs.shape)
            groups[first] += groups[second]
            groups = np.delete(groups, second, axis=0)
        groups = groups / groups.sum(axis=1, keepdims=True)
        centres = groups @ examples.states.T
        variances = groups @ examples.states.T**2 - centres**2
        widths = np.sqrt((2 * variances).clip(0.2**2, WIDEST**2))
        labels = np.indices(centres.shape)[0]
        return cls(spaces, centres, np.log(widths), labels, groups @ examples.targets.T)

    def fitted(self, examples: Examples, rounds: int) -> "Sketch":
        """Return the rules after so many steps of Adam on `loss`, less ANCHOR's reward."""
        inputs = self.centres.shape[1]
        values = np.hstack([self.centres, self.log_widths, self.consequents])
        mean, square = np.zeros_like(values), np.zeros_like(values)
        least, most = self._consequent_limits()
        lowest = np.hstack([np.zeros(inputs), np.full(inputs, np.log(NARROWEST)), least])
        highest = np.hstack([np.ones(inputs), np.full(inputs, np.log(WIDEST)), most])
        rates = np.hstack([np.full(inputs, 0.02), np.full(inputs, 0.05), 0.02 * (most - least)])
        sketch = self
        for done in range(rounds):
            gradient = sketch._gradient(examples)
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            step = mean / (np.sqrt(square / (1 - 0.99 ** (done + 1))) + 1e-9)
            values = (values - rates * (1 - done / rounds) * step).clip(lowest, highest)
            centres, log_widths, consequents = np.split(values, [inputs, 2 * inputs], axis=1)
            sketch = Sketch(self.spaces, centres, log_widths, self.labels, consequents)
        return sketch

    def loss(self, examples: Examples) -> float:
        return self._errors(self.consequents.T @ self._strengths(examples), examples.targets)[0]

    def without(self, position: int, rule: int) -> "Sketch":
        """Return the rules with one's condition on an input dropped."""
        labels = self.labels.copy()
        labels[rule, position] = DROPPED
        return replace(self, labels=labels)

    def sharing(self, position: int, rule: int) -> "Sketch":
        """Return the rules with one's set on an input merged with the set most like it."""
        centres, log_widths, labels = (
            self.centres.copy(),
            self.log_widths.copy(),
            self.labels.copy(),
        )
        centre, log_width, label = (part[:, position] for part in (centres, log_widths, labels))
        gaps = abs(centre - centre[rule]) + abs(np.exp(log_width) - np.exp(log_width[rule]))
        others = np.flatnonzero((label != label[rule]) & (label != DROPPED))
        if len(others):
            both = np.isin(label, label[[rule, others[gaps[others].argmin()]]])
            centre[both], log_width[both] = centre[both].mean(), log_width[both].mean()
            label[both] = label[rule]
        return Sketch(self.spaces, centres, log_widths, labels, self.consequents)

    def rule_base(self, examples: Examples) -> RuleBase:
        spaces, (low, high) = self.spaces, self.spaces.input_range
        centres, widths = low + self.centres * (high - low), np.exp(self.log_widths) * (high - low)
        sets = [
            FuzzySet(
                position, "gaussian", (centres.item(rule, position), widths.item(rule, position))
            )
            for rule, position in np.argwhere(self.kept).tolist()
        ]
        order = sorted(set(sets))
        indices = iter(map(order.index, sets))
        rules = tuple(tuple(next(indices) for _ in range(row.sum())) for row in self.kept)
        least, most = spaces.output_range
        consequents = self.consequents
        if not spaces.discrete:
            consequents = least + consequents * (most - least)
        usage = self._strengths(examples).sum(axis=1)
        return RuleBase(spaces, tuple(order), rules, consequents, spaces.discrete, usage)

    def _consequent_limits(self) -> tuple[Floats, Floats]:
        if self.spaces.discrete:
            most = np.full(len(self.spaces.actions), 10.0)
            return -most, most
        return np.zeros(len(self.spaces.outputs)), np.ones(len(self.spaces.outputs))

    def _strengths(self, examples: Examples) -> Floats:
        sharpness, states = self.kept * np.exp(-2 * self.log_widths), examples.states
        exponents = (2 * sharpness * self.centres) @ states - sharpness @ states**2
        return _softmax(exponents - (sharpness * self.centres**2).sum(axis=1, keepdims=True))

    def _errors(self, outputs: Floats, targets: Floats) -> tuple[float, Floats]:
        """Return the mean loss, and each example's gradient by the outputs."""
        if self.spaces.discrete:
            chances = _softmax(outputs)
            return -float((targets * np.log(chances)).sum(axis=0).mean()), chances - targets
        sizes = np.sqrt((outputs - targets) ** 2 + SMALL_ERROR**2)
        return float(sizes.mean()) - SMALL_ERROR, (outputs - targets) / sizes

    def _gradient(self, examples: Examples) -> Floats:
        states, centres, strengths = examples.states, self.centres, self._strengths(examples)
        outputs = self.consequents.T @ strengths
        by_output = self._errors(outputs, examples.targets)[1]
        by_exponent = strengths * (self.consequents @ by_output - (outputs * by_output).sum(axis=0))
        by_exponent -= ANCHOR * strengths
        total, first = by_exponent.sum(axis=1, keepdims=True), by_exponent @ states.T
        second = by_exponent @ states.T**2 - centres * (2 * first - centres * total)
        sharpness = 2 * self.kept * np.exp(-2 * self.log_widths)
        shared = self.labels[:, None] == self.labels  # so the copies of a set move as one
        by_set = [
            (shared * sharpness * own).sum(axis=1) for own in (first - centres * total, second)
        ]
        return np.hstack([*by_set, strengths @ by_output.T])


def _softmax(exponents: Floats) -> Floats:
    weights: Floats = np.exp(exponents - exponents.max(axis=0))
    weights /= weights.sum(axis=0)
    return weights
