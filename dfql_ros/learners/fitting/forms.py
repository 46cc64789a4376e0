"""The forms that rules keep while they are edited: a list, a politree, or a user's own."""

import itertools
import random
from abc import ABC, abstractmethod
from collections import Counter

from dfql_ros.fuzzy.boxes import is_partition
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.learners.fitting.rules import (
    INF,
    Batch,
    Rule,
    Rules,
    complement,
    conjoined,
    is_learned,
    replaced,
    rules_of,
)

MOST_CONDITIONS = 3
#: A user's set stays within this share of its input's range of where it was, to fit its name.
LEEWAY = 0.25


class Form(ABC):
    """Says how a rule is added or dropped, and what size the result is."""

    ordered: bool
    #: The most conditions by which a new rule is set apart.
    depth = MOST_CONDITIONS
    #: Whether the action should be the strongest rule's, rather than a compromise.
    decisive = True
    #: The real steps before a rule may be added.
    patience = 0

    def fits(self, rule_base: RuleBase) -> bool:
        """Whether a rule base has this form."""
        learned = all(map(is_learned, rule_base.sets)) and not rule_base.voting
        return learned and rule_base.ordered == self.ordered and self.allows(rules_of(rule_base))

    @abstractmethod
    def scope(self, shares: Batch, index: int) -> Batch:
        """Return how far a rule that is added at `index` could claim each state."""

    @abstractmethod
    def added(self, rules: Rules, index: int, new: Rule) -> Rules:
        """Let `new` take over from the rule at `index` where its conditions hold."""

    @abstractmethod
    def dropped(self, rules: Rules, index: int, rng: random.Random) -> Rules:
        """Let other rules take over from the one at `index`, if they can."""

    def may_reword(self, rule: Rule) -> bool:
        """Whether a rule may gain or lose conditions."""
        return self.ordered and bool(rule.conditions)

    def may_have_terms(self, rule: Rule) -> bool:
        return True

    def size(self, rules: Rules) -> float:
        """Return what there is to read, in rules."""
        return sum(1 + (len(rule.conditions) + len(rule.terms)) / 2 for rule in rules)

    def allows(self, rules: Rules) -> bool:
        return all(
            each.curved or list(each.numbers) == sorted(each.numbers)
            for rule in rules
            for each in rule.conditions
        )


class RuleList(Form):
    """IF, ELSE IF, ELSE: a rule has what those above it have left."""

    ordered = True

    def scope(self, shares: Batch, index: int) -> Batch:
        left: Batch = shares[index:].sum(axis=0)
        return left

    def added(self, rules: Rules, index: int, new: Rule) -> Rules:
        return (*rules[:index], new, *rules[index:])

    def dropped(self, rules: Rules, index: int, rng: random.Random) -> Rules:
        rest = replaced(rules, index)
        return (*rest[:-1], rest[-1]._replace(conditions=())) if rest else rules

    def allows(self, rules: Rules) -> bool:
        short = all(len(rule.conditions) <= MOST_CONDITIONS for rule in rules)
        return short and super().allows(rules)


class Tree(Form):
    """A politree's leaves: boxes that fill the input space, and share their edges.

    A cell halves up to `cell_inputs` inputs. Its parts that keep the old action stay merged.
    """

    ordered = False

    def __init__(self, cell_inputs: int) -> None:
        self.depth = cell_inputs

    def fits(self, rule_base: RuleBase) -> bool:
        return super().fits(rule_base) and is_partition(rule_base)

    def scope(self, shares: Batch, index: int) -> Batch:
        own: Batch = shares[index]
        return own

    def added(self, rules: Rules, index: int, new: Rule) -> Rules:
        leaf = rules[index]
        box, parts = leaf.conditions, []
        for side in itertools.chain(*map(_shoulders, new.conditions)):
            if conjoined(box, side) != box:
                parts.append(leaf._replace(conditions=conjoined(box, complement(side))))
                box = conjoined(box, side)
        return replaced(rules, index, *parts, new._replace(conditions=box))

    def dropped(self, rules: Rules, index: int, rng: random.Random) -> Rules:
        unions = [(other, _union(rule, rules[index])) for other, rule in enumerate(rules)]
        merges = [(other, box) for other, box in unions if box is not None]
        if not merges:
            return rules
        other, box = rng.choice(merges)
        return replaced(replaced(rules, other, rules[other]._replace(conditions=box)), index)

    def size(self, rules: Rules) -> float:
        return sum(1.5 + len(rule.terms) / 2 for rule in rules)


class OwnRules(RuleList):
    """A user's rules, ordered or not: their words stay, and their numbers move.

    To drop one costs as much as to add one, and none is dropped to make way for another.
    """

    decisive = False
    patience = 1500  # first see what the user's own rules can do

    def __init__(self, prior: RuleBase) -> None:
        self.ordered = prior.ordered
        self._rules = Counter(map(_words, rules_of(prior)))
        self._sets = {(each.input, each.name): each for each in prior.sets if each.name}
        low, high = prior.spaces.input_range
        self._leeway = (LEEWAY * (high - low)).tolist()

    def fits(self, rule_base: RuleBase) -> bool:
        return True  # all the rules of its run come from the prior

    def scope(self, shares: Batch, index: int) -> Batch:
        return super().scope(shares, index if self.ordered else 0)

    def added(self, rules: Rules, index: int, new: Rule) -> Rules:
        return super().added(rules, index if self.ordered else len(rules), new)

    def dropped(self, rules: Rules, index: int, rng: random.Random) -> Rules:
        if self.ordered and index == len(rules) - 1:
            return rules
        return replaced(rules, index) or rules

    def may_reword(self, rule: Rule) -> bool:
        return super().may_reword(rule) and _words(rule) not in self._rules

    def may_have_terms(self, rule: Rule) -> bool:
        return bool(rule.terms) or _words(rule) not in self._rules

    def size(self, rules: Rules) -> float:
        missing = self._rules - Counter(map(_words, rules))
        added = tuple(rule for rule in rules if _words(rule) not in self._rules)
        return 2 * (super().size(added) + 2 * missing.total())

    def allows(self, rules: Rules) -> bool:
        added = tuple(rule for rule in rules if _words(rule) not in self._rules)
        named = {each for rule in rules for each in rule.conditions if each.name}
        places = [
            (each.input, each.centre, self._sets[each.input, each.name].centre) for each in named
        ]
        return (
            not (added and self._rules - Counter(map(_words, rules)))
            and super().allows(added)
            and Form.allows(self, rules)
            and all(abs(now - was) <= self._leeway[input_] for input_, now, was in places)
            and not any(
                one[0] == other[0] and (one[1] - other[1]) * (one[2] - other[2]) < 0
                for one, other in itertools.combinations(places, 2)
            )
        )


def _words(rule: Rule) -> tuple[tuple[int, str], ...]:
    return tuple((each.input, each.name) for each in rule.conditions)


def _shoulders(band: FuzzySet) -> list[FuzzySet]:
    a, b, c, d = band.numbers
    sides = [(a, b, INF, INF)] * (a > -INF) + [(-INF, -INF, c, d)] * (d < INF)
    return [band._replace(numbers=numbers) for numbers in sides]


def _union(one: Rule, other: Rule) -> tuple[FuzzySet, ...] | None:
    """Return the conditions of two leaves as one, if they are neighbours that make a box."""
    differing = set(one.conditions) ^ set(other.conditions)
    if len(differing) != 2:
        return None
    lower, upper = sorted(differing)
    if lower.input != upper.input or lower.numbers[2:] != upper.numbers[:2]:
        return None
    both = lower._replace(numbers=lower.numbers[:2] + upper.numbers[2:])
    box = (both if each in differing else each for each in one.conditions)
    return tuple(each for each in box if each.numbers != (-INF, -INF, INF, INF))
