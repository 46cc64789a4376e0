"""Rules as plain tuples, which are cheap to edit, compare and throw away."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.spaces import Spaces

Batch = NDArray[Any]
INF = math.inf


class Term(NamedTuple):
    """Adds `gain` times an input to an output."""

    output: int
    input: int
    gain: float


class Rule(NamedTuple):
    conditions: tuple[FuzzySet, ...]
    action: tuple[float, ...]
    terms: tuple[Term, ...] = ()


Rules = tuple[Rule, ...]
Edge = tuple[float, ...]


def rules_of(rule_base: RuleBase) -> Rules:
    """Return the rules of a rule base that does not vote."""
    gains = rule_base.gains
    return tuple(
        Rule(
            tuple(rule_base.sets[index] for index in conditions),
            tuple(action),
            () if gains is None else _terms(gains[row]),
        )
        for row, (conditions, action) in enumerate(
            zip(rule_base.rules, rule_base.rule_actions().tolist(), strict=True)
        )
    )


def rule_base_of(rules: Rules, spaces: Spaces, ordered: bool) -> RuleBase:
    sets = sorted(
        {fuzzy_set for rule in rules for fuzzy_set in rule.conditions},
        key=lambda fuzzy_set: (fuzzy_set.input, fuzzy_set.centre, fuzzy_set),
    )
    gains = np.zeros((len(rules), len(spaces.outputs), len(spaces.inputs)))
    for row, rule in enumerate(rules):
        for term in rule.terms:
            gains[row, term.output, term.input] = term.gain
    return RuleBase(
        spaces,
        tuple(sets),
        tuple(tuple(map(sets.index, rule.conditions)) for rule in rules),
        np.array([rule.action for rule in rules], dtype=float),
        ordered=ordered,
        gains=gains if gains.any() else None,
    )


def shoulder(input_: int, low: float, high: float, rising: bool) -> FuzzySet:
    """Return the set that switches on, or off, between two values."""
    return FuzzySet(
        input_, "trapezoid", (low, high, INF, INF) if rising else (-INF, -INF, low, high)
    )


def complement(fuzzy_set: FuzzySet) -> FuzzySet:
    """Return the opposite of a shoulder."""
    a, b, c, d = fuzzy_set.numbers
    return shoulder(fuzzy_set.input, *((c, d, True) if a == -INF else (a, b, False)))


def is_learned(fuzzy_set: FuzzySet) -> bool:
    return fuzzy_set.shape == "trapezoid" and not fuzzy_set.name


def edges(learned: FuzzySet) -> tuple[Edge, Edge]:
    """Return where a learned set rises, and where it falls."""
    return learned.numbers[:2], learned.numbers[2:]


def with_edge(fuzzy_set: FuzzySet, input_: int, old: Edge, new: Edge) -> FuzzySet:
    """Return a set with an edge on an input moved, if it is a learned one that has that edge."""
    if fuzzy_set.input != input_ or not is_learned(fuzzy_set):
        return fuzzy_set
    rise, fall = (new if edge == old else edge for edge in edges(fuzzy_set))
    return fuzzy_set._replace(numbers=rise + fall)


def shifted(fuzzy_set: FuzzySet, shift: float, stretch: float, scale: float) -> FuzzySet:
    """Move a set as a whole, and widen it about its centre."""
    centre, numbers = fuzzy_set.centre, fuzzy_set.numbers
    if fuzzy_set.curved:
        numbers = rounded(centre + shift, scale), significant(numbers[1] * stretch)
    else:
        numbers = tuple(rounded(centre + shift + stretch * (x - centre), scale) for x in numbers)
    return fuzzy_set._replace(numbers=numbers)


def with_sets(rules: Rules, change: Callable[[FuzzySet], FuzzySet]) -> Rules:
    return tuple(rule._replace(conditions=tuple(map(change, rule.conditions))) for rule in rules)


def conjoined(conditions: tuple[FuzzySet, ...], added: FuzzySet) -> tuple[FuzzySet, ...]:
    """Add a learned condition. One on the same input is narrowed, so each is named once."""
    for place, present in enumerate(conditions):
        if present.input == added.input and is_learned(present):
            rise = max(present.numbers[:2], added.numbers[:2])
            fall = min(present.numbers[2:], added.numbers[2:])
            narrowed = present._replace(numbers=rise + fall)
            return (*conditions[:place], narrowed, *conditions[place + 1 :])
    return (*conditions, added)


def replaced(rules: Rules, index: int, *new: Rule) -> Rules:
    return (*rules[:index], *new, *rules[index + 1 :])


def rounded(value: float, scale: float) -> float:
    """Round to between a hundredth and a thousandth of `scale`, so that the text is exact."""
    return round(value, 2 - math.floor(math.log10(scale))) + 0.0


def significant(value: float) -> float:
    return float(f"{value:.3g}")


def clip(values: Batch, low: Any, high: Any) -> Batch:
    """`np.clip`, in a third of its time on small arrays."""
    clipped: Batch = np.minimum(np.maximum(values, low), high)
    return clipped


def _terms(gains: Batch) -> tuple[Term, ...]:
    places = np.argwhere(gains).tolist()
    return tuple(Term(output, input_, gains.item(output, input_)) for output, input_ in places)
