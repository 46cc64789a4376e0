"""The fuzzy rules, in the form in which they are tuned and run on batches."""

import dataclasses
import math

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.learners.planning.features import Batch, clip, softmax
from dfql_ros.learners.planning.memory import Scale
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Spaces

SETS = 5
FIRST_WIDTH = 0.45


class Rules(Stateful):
    """Each input has a few Gaussian sets. A rule names one for each, and votes on every action."""

    persistent = ("sets", "premises", "votes", "usage", "exponents")

    def __init__(self, inputs: int, actions: int) -> None:
        #: The centres and the logarithms of the widths, each with a row for an input.
        self.sets = np.empty((2, inputs, SETS), np.float32)
        self.sets[0], self.sets[1] = (2 * np.arange(SETS) + 1) / SETS - 1, math.log(FIRST_WIDTH)
        self.premises = np.full((1, inputs), SETS // 2)
        self.votes = np.zeros((1, actions), np.float32)
        self.usage = np.zeros(1)
        self.compile()

    def __len__(self) -> int:
        return len(self.premises)

    def strengths(self, states: Batch) -> Batch:
        return softmax(self.exponents @ powers(states))

    def tally(self, states: Batch) -> Batch:
        """Return the weighted vote for each action."""
        return self.votes.T @ self.strengths(states)

    def rule_base(self, spaces: Spaces, scale: Scale) -> RuleBase:
        """Describe the rules in the task's units, with each input's range as it was seen."""
        middles, halves = scale.middle.ravel().tolist(), scale.half.ravel().tolist()
        inputs = tuple(
            dataclasses.replace(variable, low=middle - half, high=middle + half)
            for variable, middle, half in zip(spaces.inputs, middles, halves, strict=True)
        )
        centres = scale.middle + scale.half * self.sets[0]
        widths = scale.half * np.exp(self.sets[1])
        used, rules = np.unique(self.premises + SETS * np.arange(len(inputs)), return_inverse=True)
        sets = tuple(
            FuzzySet(index // SETS, "gaussian", (centres.item(index), widths.item(index)))
            for index in used.tolist()
        )
        return RuleBase(
            dataclasses.replace(spaces, inputs=inputs),
            sets,
            tuple(map(tuple, rules.reshape(self.premises.shape).tolist())),
            self.votes.astype(float),
            voting=True,
            usage=self.usage.copy(),
        )

    def conditions(self) -> tuple[Batch, Batch]:
        """Return the centre and 1 / width^2 of every rule's set on every input."""
        centres, log_widths = self.sets[:, np.arange(self.sets.shape[1]), self.premises]
        return centres, np.exp(-2 * log_widths)

    def compile(self) -> None:
        """Write each rule's log strength as a polynomial, so a batch takes one matrix product."""
        centres, sharpness = self.conditions()
        constant = (sharpness * centres**2).sum(axis=1, keepdims=True)
        terms = np.concatenate([-sharpness, 2 * sharpness * centres, -constant], axis=1)
        self.exponents = np.ascontiguousarray(terms)


def powers(states: Batch) -> Batch:
    clipped = clip(states, -1, 1)
    return np.concatenate([clipped * clipped, clipped, np.ones((1, states.shape[1]), np.float32)])
