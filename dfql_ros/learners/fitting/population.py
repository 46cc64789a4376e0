"""Many candidate controllers, run side by side."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import log_curve, trapezoid
from dfql_ros.learners.fitting.rules import Batch, Rules, clip
from dfql_ros.spaces import Floats, Spaces

#: Rules that pull further apart than this share of an output's range make the words misleading.
DISAGREEMENT = 1 / 8


def is_compromise(rule_base: RuleBase, state: Floats, action: Floats, shares: Floats) -> bool:
    """Whether an action lies far from that of the strongest rule, so that the words mislead."""
    strongest = shares.argmax()
    if rule_base.spaces.discrete or shares[strongest] > 1 - DISAGREEMENT:
        return False
    apart = np.abs(rule_base.rule_actions(state)[strongest] - action)
    return bool((apart > DISAGREEMENT * np.ptp(rule_base.spaces.output_range, axis=0)).any())


class Population:
    """Does for each candidate what `RuleBase.infer_many` would, in one pass over them all.

    States have a row for each input, and an equal block of columns for each candidate.
    """

    def __init__(self, candidates: Sequence[Rules], spaces: Spaces, ordered: bool) -> None:
        self.spaces, self.ordered, self.size = spaces, ordered, len(candidates)
        rules = max(map(len, candidates))
        inputs, outputs = len(spaces.inputs), len(spaces.outputs)
        self._actions = np.zeros((outputs, rules, self.size, 1), np.float32)
        gains = np.zeros((self.size, outputs, rules, inputs), np.float32)
        conditions: defaultdict[str, list[tuple[float, ...]]] = defaultdict(list)
        for column, candidate in enumerate(candidates):
            for row, rule in enumerate(candidate):
                self._actions[:, row, column, 0] = rule.action
                for term in rule.terms:
                    gains[column, term.output, row, term.input] = term.gain
                for place, each in enumerate(rule.conditions):
                    shape, numbers = (
                        (each.shape, each.numbers) if each.curved else ("", each.corners)
                    )
                    source = each.input * self.size + column
                    conditions[shape].append((place, row, column, source, *numbers))
        self._gains = gains.reshape(self.size, -1, inputs) if gains.any() else None
        self._output_range = spaces.output_range.astype(np.float32)
        self._index_conditions(conditions, [len(candidate) for candidate in candidates])
        if spaces.discrete:
            self._idle = spaces.nearest_action(np.clip(0.0, *spaces.output_range))
            own = self._actions[..., 0].T[:, np.newaxis]
            self._ballots = (own == spaces.actions[:, np.newaxis]).all(axis=3).astype(np.float32)

    def __call__(self, states: Batch) -> Batch:
        """Return the actions, a row for each output."""
        blocks = states.reshape(len(states), self.size, -1)
        #: Of the last call, by rule, candidate and state.
        self.shares = self._shares(blocks)
        if self.spaces.discrete:
            tally = self._ballots @ self.shares.transpose(1, 0, 2)
            tally[:, self._idle] += 1e-20  # where no rule fires
            winners: Batch = self.spaces.actions.T.take(tally.argmax(axis=1).ravel(), axis=1)
            return winners.astype(np.float32)
        low, high = self._output_range[:, :, np.newaxis, np.newaxis]
        self._own = self._actions
        if self._gains is not None:
            added = (self._gains @ blocks.transpose(1, 0, 2)).transpose(1, 0, 2)
            own = self._own + added.reshape(len(low), *self.shares.shape)
            self._own = clip(own, low[:, np.newaxis], high[:, np.newaxis])
        self._blend: Batch = (self._own * self.shares).sum(axis=1)
        if not self.ordered:
            self._blend = clip(self._blend, low, high)
        return self._blend.reshape(len(low), -1)

    def misleading(self) -> Batch:
        """Return where, in the last call, the action was a compromise that no rule asks for."""
        if self.spaces.discrete:
            return np.zeros(self.shares[0].size, bool)
        low, high = self._output_range[:, :, np.newaxis, np.newaxis]
        spread = (np.abs(self._own - self._blend[:, np.newaxis]) * self.shares).sum(axis=1)
        misleading: Batch = (spread > DISAGREEMENT * (high - low)).any(axis=0).ravel()
        return misleading

    def _index_conditions(
        self, conditions: dict[str, list[tuple[float, ...]]], lengths: list[int]
    ) -> None:
        """Give each condition a row of the memberships. Row 0 is never true, and row 1 always."""
        most = max((int(max(rows)[0]) + 1 for rows in conditions.values()), default=1)
        self._rows = np.ones((most, max(lengths), self.size), np.int64)
        self._rows[0] = np.arange(max(lengths))[:, np.newaxis] < lengths
        self._shapes, self._count = [], 2
        for shape, rows in conditions.items():
            table = np.array(rows).T
            place, row, column, sources = table[:4].astype(np.int64)
            self._rows[place, row, column] = self._count + np.arange(len(rows))
            span = slice(self._count, self._count + len(rows))
            self._shapes.append((shape, span, sources, table[4:, :, np.newaxis].astype(np.float32)))
            self._count = span.stop

    def _shares(self, blocks: Batch) -> Batch:
        values = blocks.reshape(-1, blocks.shape[2])
        memberships = np.empty((self._count, values.shape[1]), np.float32)
        memberships[0], memberships[1] = 0, 1
        for shape, span, sources, numbers in self._shapes:
            x = values.take(sources, axis=0)
            # The floor keeps a product of curves from underflowing far from every rule.
            memberships[span] = (
                np.exp(np.maximum(log_curve(x, shape, *numbers), -25))
                if shape
                else trapezoid(x, *numbers)
            )
        shares: Batch = memberships.take(self._rows, axis=0).prod(axis=0)
        if not self.ordered:
            shares /= shares.sum(axis=0) + 1e-37
            return shares
        left = 1 - shares[0]
        for share in shares[1:]:
            share *= left
            left -= share
        return shares
