"""The words by which people know a rule base's variables, sets and actions."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.spaces import Spaces, Variable

KEYWORDS = frozenset({"if", "is", "and", "then", "votes", "anything"})
_LADDERS = (
    ("{low}", "{middle}", "{high}"),
    ("very {low}", "{low}", "{middle}", "{high}", "very {high}"),
    (
        "very {low}",
        "{low}",
        "fairly {low}",
        "{middle}",
        "fairly {high}",
        "{high}",
        "very {high}",
    ),
)


def tokens(text: str) -> list[str]:
    """Split text into its words and numbers. Punctuation is only for the eye."""
    return re.findall(r"[^\s,:;=()\[\]]+", text.replace("\N{MINUS SIGN}", "-"))


def key(name: str) -> str:
    """Return what is left of a name when case, spacing and underscores do not matter."""
    return "_".join(tokens(name.replace("_", " "))).casefold()


def number(value: float, scale: float) -> str:
    """Write a number to about a thousandth of `scale`."""
    return f"{round(value, 2 - math.floor(math.log10(scale))) + 0.0:.12g}"


def distinct(names: Iterable[str], pattern: str = "{}_{}") -> list[str]:
    """Number the repeats among names."""
    taken: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for name in names:
        candidate = name
        while key(candidate) in taken:
            repeats[key(name)] += 1
            candidate = pattern.format(name, repeats[key(name)] + 1)
        taken[key(candidate)] = candidate
    return list(taken.values())


def _plain(name: str, gap: str = "_") -> str:
    """Return a user's name without whatever the rule language would take for its own."""
    words = re.sub(r"[^\w.+/%°^-]+", " ", name).split()
    plain = gap.join(f"{word}_" if word.casefold() in KEYWORDS else word for word in words)
    return plain if key(plain) else "unnamed"


class Terms:
    """The names of a task's variables, and its actions in words."""

    def __init__(self, spaces: Spaces) -> None:
        self.spaces = spaces
        names = distinct(_plain(v.name) for v in (*spaces.inputs, *spaces.outputs))
        self.inputs, self.outputs = names[: len(spaces.inputs)], names[len(spaces.inputs) :]
        self.units = [_plain(v.unit) if v.unit else "" for v in spaces.outputs]
        #: For each output, the words that stand for a minus and a plus, if it has any.
        self.directions = [
            distinct(map(_plain, v.words)) if v.words and v.low < 0 < v.high else []
            for v in spaces.outputs
        ]

    def action(self, action: Iterable[float]) -> str:
        return " AND ".join(self.output(*pair) for pair in enumerate(action))

    def output(self, index: int, value: float) -> str:
        variable, directions = self.spaces.outputs[index], self.directions[index]
        amount = number(float(value), (variable.high - variable.low) / 2)
        if directions and amount != "0":
            amount = f"{directions[int(value > 0)]} {amount.lstrip('-')}"
        return f"{self.outputs[index]} {amount} {self.units[index]}".rstrip()


class Wording(Terms):
    """A rule base in words."""

    def __init__(self, rule_base: RuleBase) -> None:
        super().__init__(rule_base.spaces)
        self.rule_base = rule_base
        #: For each input, its sets' names. Equal sets, as in a politree's cells, are one.
        self.names: list[dict[FuzzySet, str]] = []
        for position, variable in enumerate(self.spaces.inputs):
            own = list(dict.fromkeys(s for s in rule_base.sets if s.input == position))
            self.names.append(dict(zip(own, _set_names(variable, own), strict=True)))
        self.sets = [self.names[fuzzy_set.input][fuzzy_set] for fuzzy_set in rule_base.sets]
        self.clauses = [
            f"{self.inputs[fuzzy_set.input]} is {name}"
            for fuzzy_set, name in zip(rule_base.sets, self.sets, strict=True)
        ]
        usage = rule_base.usage
        #: Each rule's share of the strength in the steps that were learned from, if known.
        self.shares = usage / usage.sum() if usage is not None and usage.sum() > 0 else None
        self._actions = rule_base.rule_actions() if len(rule_base) else rule_base.consequents

    def conditions(self, sets: Sequence[int]) -> str:
        return " AND ".join(self.clauses[index] for index in sets) or "anything"

    def conclusion(self, rule: int) -> str:
        return self.action(self._actions[rule])

    def rule(self, rule: int) -> str:
        return f"IF {self.conditions(self.rule_base.rules[rule])} THEN {self.conclusion(rule)}"


def _set_names(variable: Variable, sets: list[FuzzySet]) -> list[str]:
    """Name one input's sets by their places, in the simplest words that tell them apart."""
    span = variable.high - variable.low
    signed = abs(variable.low + variable.high) < span / 100
    low, high = variable.words or (("negative", "positive") if signed else ("low", "high"))
    words = {"low": _plain(low), "middle": "zero" if signed else "medium", "high": _plain(high)}
    thresholds = {s.centre for s in sets if s.shape != "gaussian"}

    def by_place(fuzzy_set: FuzzySet, ladder: Sequence[str]) -> str:
        if fuzzy_set.name:
            return _plain(fuzzy_set.name, " ")
        rising = fuzzy_set.shape == "rising"
        if fuzzy_set.shape == "gaussian":
            place = min(max((fuzzy_set.centre - variable.low) / span, 0), 0.999)
            return ladder[int(place * len(ladder))].format(**words)
        if len(thresholds) == 1 and (variable.words or not signed):
            return words["high" if rising else "low"]
        threshold = number(fuzzy_set.centre, min(span, max(span / 10, 10 * fuzzy_set.numbers[1])))
        return f"{'above' if rising else 'below'} {threshold}"

    for ladder in _LADDERS:
        names = [by_place(fuzzy_set, ladder) for fuzzy_set in sets]
        counts = Counter(names)
        if len(counts) == len(names):
            break
    placed = (
        f"{name} ({number(s.centre, span)})"
        if counts[name] > 1 and s.shape == "gaussian" and not s.name
        else name
        for name, s in zip(names, sets, strict=True)
    )
    return distinct(placed, "{} v{}")
