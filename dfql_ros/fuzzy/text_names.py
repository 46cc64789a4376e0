"""The words by which people know a rule base's variables, sets, actions and rules."""

import math
from collections.abc import Iterable, Sequence

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.set_names import as_distances, distance, set_names
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.fuzzy.words import distinct, exact, number, plain
from dfql_ros.spaces import Spaces


class Terms:
    """The names of a task's variables, and its actions in words."""

    def __init__(self, spaces: Spaces) -> None:
        self.spaces = spaces
        names = distinct(plain(v.name) for v in (*spaces.inputs, *spaces.outputs))
        self.inputs, self.outputs = names[: len(spaces.inputs)], names[len(spaces.inputs) :]
        self.units = [plain(v.unit) if v.unit else "" for v in spaces.outputs]
        #: For each output, the words that stand for a minus and a plus, if it has any.
        self.directions = [
            distinct(map(plain, v.words)) if v.words and v.low < 0 < v.high else []
            for v in spaces.outputs
        ]
        #: For each output, the names of its values, if it has any.
        self.labels = [
            {v.low + step: label for step, label in enumerate(distinct(map(plain, v.labels)))}
            for v in spaces.outputs
        ]

    def reading(self, index: int, value: float) -> str:
        """Tell an input's value, and the distance that a proximity stands for."""
        variable = self.spaces.inputs[index]
        told = number(value, variable.high - variable.low)
        if variable.reach:
            return f"{told} ({distance(variable.reach, value)})"
        return f"{told} {plain(variable.unit)}" if variable.unit else told

    def action(self, action: Iterable[float]) -> str:
        """Tell an action, rounded."""
        return " AND ".join(self.output(*pair) for pair in enumerate(action))

    def output(self, index: int, value: float) -> str:
        variable = self.spaces.outputs[index]
        return self.formula(index, float(number(float(value), (variable.high - variable.low) / 2)))

    def formula(self, index: int, constant: float, gains: Sequence[float] = ()) -> str:
        """Tell exactly what an output is: a constant, plus a gain times each input."""
        name, directions = self.outputs[index], self.directions[index]
        if label := self.labels[index].get(constant):
            return label if len(self.outputs) == 1 else f"{name} {label}"
        parts = [(g, f" * {input_}") for g, input_ in zip(gains, self.inputs, strict=False) if g]
        if constant or not parts:
            parts.insert(0, (constant, ""))
        direction = ""
        if directions and (first := parts[0][0]):
            direction = f"{directions[int(first > 0)]} "
            parts = [(value if first > 0 else -value, times) for value, times in parts]
        amount = exact(parts[0][0]) + parts[0][1]
        amount += "".join(f" {'+-'[v < 0]} {exact(abs(v))}{times}" for v, times in parts[1:])
        # A direction or a unit is of the whole sum.
        if parts[-1][1] and (direction or self.units[index]):
            amount = f"({amount})"
        return f"{name} {direction}{amount} {self.units[index]}".rstrip()


class Wording(Terms):
    """A rule base in words."""

    def __init__(self, rule_base: RuleBase) -> None:
        super().__init__(rule_base.spaces)
        self.rule_base = rule_base
        #: For each input, its sets' names, from low to high. Equal sets are one.
        self.names: list[dict[FuzzySet, str]] = []
        for position, variable in enumerate(self.spaces.inputs):
            own = list(dict.fromkeys(s for s in rule_base.sets if s.input == position))
            own.sort(key=lambda fuzzy_set: fuzzy_set.cut(0.5))
            self.names.append(dict(zip(own, set_names(variable, own), strict=True)))
        self.sets = [self.names[fuzzy_set.input][fuzzy_set] for fuzzy_set in rule_base.sets]
        self.clauses = [
            f"{self.inputs[fuzzy_set.input]} is {name}"
            for fuzzy_set, name in zip(rule_base.sets, self.sets, strict=True)
        ]
        usage = rule_base.usage
        #: Each rule's share of the steps that were learned from, if known.
        self.shares = usage / usage.sum() if usage is not None and usage.sum() > 0 else None
        self._actions = rule_base.rule_actions().tolist() if len(rule_base) else []

    def definition(self, fuzzy_set: FuzzySet) -> str:
        """Tell a set's shape and numbers: exactly, unless the rules vote."""
        if fuzzy_set.curved:
            centre, width = fuzzy_set.numbers
            if self.rule_base.voting:
                variable = self.spaces.inputs[fuzzy_set.input]
                centre = float(number(centre, min(width, variable.high - variable.low)))
                width = float(f"{width:.3g}")
            return f"{fuzzy_set.shape}, centre {exact(centre)}, width {exact(width)}"
        a, b, c, d = fuzzy_set.corners
        if math.isinf(d):
            return f"rising from {exact(a)} to {exact(b)}"
        if math.isinf(a):
            return f"falling from {exact(c)} to {exact(d)}"
        return f"{fuzzy_set.shape} {', '.join(map(exact, fuzzy_set.numbers))}"

    def distances(self, fuzzy_set: FuzzySet) -> str:
        return as_distances(self.spaces.inputs[fuzzy_set.input], fuzzy_set)

    def conditions(self, sets: Sequence[int]) -> str:
        return " AND ".join(self.clauses[index] for index in sets) or "anything"

    def premise(self, rule: int) -> str:
        """Return a rule's words up to its action."""
        rule_base = self.rule_base
        if rule_base.ordered and rule == len(rule_base) - 1:
            return "ELSE"
        opening = "ELSE IF" if rule_base.ordered and rule else "IF"
        return f"{opening} {self.conditions(rule_base.rules[rule])} THEN"

    def own_action(self, rule: int) -> str:
        """Tell a rule's action exactly, or the one that it gives its highest vote."""
        action, gains = self._actions[rule], self.rule_base.gains
        if self.rule_base.voting:
            return self.action(action)
        return " AND ".join(
            self.formula(index, constant, () if gains is None else gains[rule, index].tolist())
            for index, constant in enumerate(action)
        )

    def conclusion(self, rule: int) -> str:
        """Return a rule's words after its premise, where no votes are printed beside them."""
        return "vote for " * self.rule_base.voting + self.own_action(rule)

    def rule(self, rule: int) -> str:
        return f"{self.premise(rule)} {self.conclusion(rule)}"

    @property
    def method(self) -> str:
        """How the rules' conclusions become the action."""
        if self.rule_base.voting:
            return "These rules vote: each rates every action, and the highest weighted vote wins."
        result = "The action is the mean of theirs, weighted by share."
        if self.spaces.discrete:
            result = "The action with the largest summed share wins."
        if self.rule_base.ordered:
            return f"A rule takes its strength's share of what those above it leave. {result}"
        return f"The rules share in proportion to their strengths. {result}"
