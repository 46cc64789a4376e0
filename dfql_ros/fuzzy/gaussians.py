"""Partitions of the input space into Gaussian rules: a fixed grid, and two that grow."""

import itertools
import math

import numpy as np

from dfql_ros.errors import InputError
from dfql_ros.fuzzy.rule_base import MAX_RULES, RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.kernels import kernel, row_max
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, Spaces


class Gaussians(Stateful):
    """Rules with one Gaussian set an input. Centres and widths are on inputs scaled to [0, 1]."""

    persistent = {"centres": "centres", "widths": "widths"}

    def __init__(self, spaces: Spaces) -> None:
        self.spaces = spaces
        self.centres: Floats = np.empty((0, len(spaces.inputs)))
        self.widths: Floats = np.empty((0, len(spaces.inputs)))

    def __len__(self) -> int:
        return len(self.centres)

    def scale(self, state: Floats) -> Floats:
        low, high = self.spaces.input_range
        scaled: Floats = np.clip((state - low) / (high - low), 0.0, 1.0)
        return scaled

    def fire(self, state: Floats) -> tuple[Floats, int, float]:
        """Return the normalised strengths, the strongest rule, and that rule's raw strength."""
        return _fire(state, self.spaces.input_range, self.centres, self.widths)

    def rule_base(self, consequents: Floats, voting: bool, usage: Floats) -> RuleBase:
        """Describe the rules in the task's units; equal sets become one."""
        low, high = self.spaces.input_range
        centres = (low + self.centres * (high - low)).tolist()
        widths = (self.widths * (high - low)).tolist()
        rules = [
            [FuzzySet(i, "gaussian", pair) for i, pair in enumerate(zip(*rule, strict=True))]
            for rule in zip(centres, widths, strict=True)
        ]
        sets = sorted(set(itertools.chain(*rules)))
        index = {fuzzy_set: position for position, fuzzy_set in enumerate(sets)}
        conditions = tuple(tuple(index[fuzzy_set] for fuzzy_set in rule) for rule in rules)
        return RuleBase(
            self.spaces, tuple(sets), conditions, consequents.copy(), voting, usage.copy()
        )


class Grid(Gaussians):
    """Every combination of `sets` evenly spaced sets an input.

    A set falls to 0.5 at `spread` times the gap to its neighbour.
    """

    def __init__(self, spaces: Spaces, sets: int, spread: float = 0.5) -> None:
        super().__init__(spaces)
        inputs = len(spaces.inputs)
        if sets**inputs > MAX_RULES:
            raise InputError(f"{sets} sets on {inputs} inputs make more than {MAX_RULES} rules")
        self.centres = np.array(list(itertools.product(np.linspace(0, 1, sets), repeat=inputs)))
        self.widths = np.full_like(self.centres, spread / (sets - 1) / math.sqrt(math.log(2)))


class GrowingGaussians(Gaussians):
    """Rules that are added where needed, and share similar sets (thesis section 4.4.6).

    A set falls to `completeness` at `spread` times the gap to its farther neighbour.
    """

    def __init__(
        self, spaces: Spaces, completeness: float, similarity: float, spread: float
    ) -> None:
        super().__init__(spaces)
        self.similarity = similarity
        self.width_per_gap = spread / math.sqrt(math.log(1 / completeness))

    def add(self, state: Floats) -> bool:
        """Add a rule at `state`, unless snapping it to existing sets gives an existing rule."""
        input_range = self.spaces.input_range
        if len(self) and _snaps_to_rule(state, input_range, self.centres, self.similarity):
            return False
        point = self.scale(state)
        anchors = np.vstack([self.centres, np.zeros_like(point), np.ones_like(point)])
        nearest = anchors[np.abs(anchors - point).argmin(axis=0), np.arange(len(point))]
        centre = np.where(np.abs(nearest - point) <= self.similarity, nearest, point)
        self.centres = np.vstack([self.centres, centre])
        self.widths = np.column_stack([self._widths(column) for column in self.centres.T])
        return True

    def _widths(self, centres: Floats) -> Floats:
        """Equation 4.26, with the ends of the range as the outermost neighbours."""
        distinct, position = np.unique(centres, return_inverse=True)
        gaps = np.diff(distinct, prepend=0.0, append=1.0)
        widths: Floats = np.maximum(gaps[:-1], gaps[1:])[position] * self.width_per_gap
        return widths


class RadialUnits(Gaussians):
    """Rules of one fixed width, each centred on the state that called for it (section 6.2.2)."""

    def __init__(self, spaces: Spaces, width: float, similarity: float) -> None:
        super().__init__(spaces)
        self.width = width
        self.similarity = similarity

    def add(self, state: Floats) -> bool:
        """Add a rule at `state`, unless one is similar to it on every input."""
        centre = self.scale(state)
        if (np.abs(self.centres - centre) <= self.similarity).all(axis=1).any():
            return False
        self.centres = np.vstack([self.centres, centre])
        self.widths = np.full_like(self.centres, self.width)
        return True


@kernel
def _snaps_to_rule(state: Floats, input_range: Floats, centres: Floats, similarity: float) -> bool:
    """Whether one rule has, on every input, the similar set that is nearest to the state."""
    low, high = input_range[0], input_range[1]
    point = (np.minimum(np.maximum(state, low), high) - low) / (high - low)
    gaps = np.abs(centres - point)
    to_an_end = np.minimum(np.minimum(point, 1 - point), similarity)
    least = np.minimum(-row_max(-gaps.T), to_an_end)
    return bool(row_max(gaps - least).min() <= 0)


@kernel
def _fire(
    state: Floats, input_range: Floats, centres: Floats, widths: Floats
) -> tuple[Floats, int, float]:
    low, high = input_range[0], input_range[1]
    z = ((np.minimum(np.maximum(state, low), high) - low) / (high - low) - centres) / widths
    distance = (z * z).sum(axis=1)
    nearest = int(distance.argmin())
    strengths = np.exp(distance[nearest] - distance)  # relative to the nearest: no underflow
    return strengths / strengths.sum(), nearest, math.exp(-distance[nearest])
