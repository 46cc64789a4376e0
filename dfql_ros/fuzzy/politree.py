"""The politree: a hierarchy of cells, each of which halves some inputs by a pair of sigmoids."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, Integers, Spaces

#: A cell on n inputs has 2^n parts, so none takes more than this.
MAX_CELL_INPUTS = 6
MAX_DEPTH = 20
#: A branch that is weaker than this is not followed.
FAINT = 0.002


class Politree(Stateful):
    """Cells of `arity` inputs each. A part that holds no further cell is a rule.

    Bit j of a part's number says whether it is on the high side of its cell's jth input. The two
    sides are complementary, so the rules' strengths always sum to 1. Before the first split there
    is one rule, which always holds.
    """

    persistent = {"inputs": "inputs", "centres": "centres", "widths": "widths", "parts": "parts"}

    def __init__(self, arity: int) -> None:
        self.arity = arity
        self.cell_parts: int = 2**arity
        self.inputs: Integers = np.zeros((0, arity), dtype=np.int64)
        self.centres: Floats = np.zeros((0, arity))
        self.widths: Floats = np.zeros((0, arity))
        #: What is in each part: a rule's number, or minus a later cell's.
        self.parts: Integers = np.zeros((0, self.cell_parts), dtype=np.int64)
        self._index()

    def __len__(self) -> int:
        return 1 + self.cells * (self.cell_parts - 1)

    @property
    def cells(self) -> int:
        return len(self.parts)

    def path(self, rule: int) -> list[tuple[int, int]]:
        """Return the cell and the part at each level above a rule, root first."""
        steps: list[tuple[int, int]] = []
        content = rule
        while self.cells and (not steps or content):
            cell, part = divmod(int((self.parts == content).argmax()), self.cell_parts)
            steps.append((cell, part))
            content = -cell
        return steps[::-1]

    def box(self, rule: int, ranges: Floats) -> Floats:
        """Return the lows and highs of the inputs where a rule's sets are all above a half."""
        box = ranges.copy()
        for cell, part in self.path(rule):
            for bit, index, centre, _ in self._cells[cell][0]:
                box[0 if part & bit else 1, index] = centre
        return box

    def has_room(self, max_rules: int) -> bool:
        return len(self) + self.cell_parts - 1 <= max_rules

    def may_split(self, rule: int) -> bool:
        return len(self.path(rule)) < MAX_DEPTH

    def split(self, rule: int, inputs: Integers, centres: Floats, widths: Floats) -> Integers:
        """Put a cell in a rule's place, and return for every rule the one that it inherits from.

        The cell's first part keeps the rule's number, and the others are added at the end.
        """
        count, added = len(self), self.cell_parts - 1
        self.parts[self.parts == rule] = -self.cells
        self.parts = np.vstack([self.parts, [rule, *range(count, count + added)]])
        self.inputs = np.vstack([self.inputs, inputs])
        self.centres = np.vstack([self.centres, centres])
        self.widths = np.vstack([self.widths, widths])
        self._index()
        return np.append(np.arange(count), [rule] * added)

    def fire(self, state: Floats) -> tuple[Integers, Floats]:
        """Return the rules that fire and their strengths, visiting no other branch.

        A faint branch's strength goes to its complement, so the sum stays 1.
        """
        if not self.cells:
            return np.array([0]), np.ones(1)
        values = state.tolist()
        rules, strengths, pending = [], [], [(0, 1.0)]
        while pending:
            cell, strength = pending.pop()
            halvings, parts = self._cells[cell]
            shares = [(0, strength)]
            for bit, index, centre, width in halvings:
                high = 0.5 + 0.5 * math.tanh((values[index] - centre) / (2 * width))
                stronger, weaker, weak = (bit, 0, 1 - high) if high > 0.5 else (0, bit, high)
                halves = []
                for part, share in shares:
                    if (lesser := share * weak) > FAINT:
                        halves.append((part + weaker, lesser))
                        share -= lesser
                    halves.append((part + stronger, share))
                shares = halves
            for part, share in shares:
                if parts[part] < 0:
                    pending.append((-parts[part], share))
                else:
                    rules.append(parts[part])
                    strengths.append(share)
        return np.array(rules), np.array(strengths)

    def rule_base(
        self, spaces: Spaces, consequents: Floats, voting: bool, usage: Floats
    ) -> RuleBase:
        """Return the flat rules, whose conditions are the sets on their paths, root first."""
        sets = tuple(
            FuzzySet(index, shape, (centre, width))
            for halvings, _ in self._cells
            for _, index, centre, width in halvings
            for shape in ("falling", "rising")
        )
        rules: list[tuple[int, ...]] = [()] * len(self)
        above: dict[int, tuple[int, ...]] = {0: ()}
        for cell, (_, parts) in enumerate(self._cells):
            for part, content in enumerate(parts):
                own = (2 * (cell * self.arity + j) + (part >> j & 1) for j in range(self.arity))
                if content < 0:
                    above[-content] = (*above[cell], *own)
                else:
                    rules[content] = (*above[cell], *own)
        return RuleBase(spaces, sets, tuple(rules), consequents.copy(), voting, usage.copy())

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        super().restore(snapshot)
        self._index()

    def _index(self) -> None:
        """Copy the tree into plain lists, which are far quicker to walk than arrays."""
        bits = [2**j for j in range(self.arity)]
        tables = (self.inputs, self.centres, self.widths, self.parts)
        self._cells: list[tuple[list[tuple[int, int, float, float]], list[int]]] = [
            (list(zip(bits, inputs, centres, widths, strict=True)), parts)
            for inputs, centres, widths, parts in zip(*(t.tolist() for t in tables), strict=True)
        ]
