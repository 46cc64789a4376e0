"""Which rules make an action, and how strongly."""

from typing import Any, NamedTuple

import numpy as np

from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.fuzzy.text_names import Wording, number
from dfql_ros.spaces import Floats

MOST_RULES = 8
WEAKEST = 0.005


class Firing(NamedTuple):
    strength: float
    conditions: str
    conclusion: str


class Explanation(NamedTuple):
    inputs: str
    action: str
    #: How the rules' conclusions become the action.
    method: str
    #: The strongest rules, strongest first.
    rules: list[Firing]
    #: How many more rules there are.
    others: int

    def __str__(self) -> str:
        lines = [f"Inputs: {self.inputs}", f"Action: {self.action}, {self.method}"]
        lines += [f"{rule[0]:6.1%}  IF {rule[1]} THEN {rule[2]}" for rule in self.rules]
        if self.others:
            rest = max(0.0, 1 - sum(rule.strength for rule in self.rules))
            lines.append(f"{rest:6.1%}  {self.others} more rule{'s' * (self.others > 1)}")
        return "\n".join(lines)


def explain(wording: Wording, state: Floats) -> Explanation:
    """Explain the greedy action in a state."""
    rule_base = wording.rule_base
    action, strengths = rule_base.infer_plainly(state)
    strongest = (-strengths).argsort(kind="stable")[:MOST_RULES].tolist()
    rules = [
        Firing(
            strengths.item(rule),
            wording.conditions(rule_base.rules[rule]),
            wording.conclusion(rule),
        )
        for rule in strongest
        if strengths[rule] >= WEAKEST or rule == strongest[0]
    ]
    method = "the weighted mean of the rules' actions"
    if rule_base.voting:
        method = "which has the highest weighted vote"
        votes = strengths @ rule_base.consequents
        if len(votes) > 1:
            first, second = (-votes).argsort(kind="stable")[:2]
            runner_up = wording.action(rule_base.spaces.actions[second])
            method += f", {votes[first] - votes[second]:.2g} ahead of {runner_up}"
    inputs = ", ".join(
        f"{name} {number(value, variable.high - variable.low)}"
        for name, value, variable in zip(
            wording.inputs, state.tolist(), rule_base.spaces.inputs, strict=True
        )
    )
    return Explanation(inputs, wording.action(action), method, rules, len(rule_base) - len(rules))


def log_membership(fuzzy_set: FuzzySet, values: Floats | float) -> Any:
    z = (values - fuzzy_set.centre) / fuzzy_set.numbers[1]
    if fuzzy_set.shape == "gaussian":
        return -z * z
    return -np.logaddexp(0.0, -z if fuzzy_set.shape == "rising" else z)
