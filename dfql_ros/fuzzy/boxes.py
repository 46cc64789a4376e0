"""The boxes in which rules hold, by which a partition of the inputs is known and drawn."""

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.spaces import Floats

#: More rules than this are not compared with each other, and are taken for no partition.
MOST_BOXES = 1000


def boxes(rule_base: RuleBase) -> Floats:
    """Return, for each rule, the inputs' lows and highs where all its sets are above a half."""
    cuts = [fuzzy_set.cut(0.5) for fuzzy_set in rule_base.sets]
    found: Floats = np.tile(rule_base.spaces.input_range, (len(rule_base), 1, 1))
    for (lows, highs), rule in zip(found, rule_base.rules, strict=True):
        for index in rule:
            at, (start, stop) = rule_base.sets[index].input, cuts[index]
            lows[at], highs[at] = max(lows[at], start), min(highs[at], stop)
    return found


def is_partition(rule_base: RuleBase) -> bool:
    """Whether unordered rules' boxes fill the inputs' ranges, and no two overlap."""
    if rule_base.ordered or not 0 < len(rule_base) <= MOST_BOXES:
        return False
    low, high = rule_base.spaces.input_range
    lows, highs = ((boxes(rule_base) - low) / (high - low)).transpose(1, 0, 2)
    if abs((highs - lows).clip(0).prod(axis=1).sum() - 1) > 1e-9:
        return False
    overlaps = (
        np.minimum(highs[:rule], highs[rule]) - np.maximum(lows[:rule], lows[rule]) > 1e-9
        for rule in range(len(lows))
    )
    return not any(overlap.all(axis=1).any() for overlap in overlaps)
