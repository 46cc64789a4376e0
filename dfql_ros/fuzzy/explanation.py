"""Which rules make an action, and how strongly."""

from typing import NamedTuple

from dfql_ros.fuzzy.text_names import Wording
from dfql_ros.fuzzy.words import counted
from dfql_ros.spaces import Floats

MOST_RULES = 8
WEAKEST = 0.005


class Firing(NamedTuple):
    """A rule in one state."""

    text: str
    share: float
    #: A number for each output: what the rule's words say in this state.
    action: Floats
    #: The rule's place in the rule base.
    rule: int


def firings(wording: Wording, state: Floats, most: int | None = None) -> list[Firing]:
    """Return the rules, or the first `most` of them, the strongest first."""
    shares = wording.rule_base.infer_plainly(state)[1]
    actions = wording.rule_base.rule_actions(state)
    return [
        Firing(wording.rule(rule), shares.item(rule), actions[rule].copy(), rule)
        for rule in (-shares).argsort(kind="stable")[:most].tolist()
    ]


def strongest(wording: Wording, state: Floats) -> list[Firing]:
    """Return the few rules that matter in a state. There are none only where no rule fires."""
    first, *rest = firings(wording, state, MOST_RULES)
    return [first, *(one for one in rest if one.share >= WEAKEST)] if first.share else []


def explain(wording: Wording, state: Floats) -> str:
    """Tell the greedy action in a state, and why."""
    rule_base, rules = wording.rule_base, strongest(wording, state)
    action, shares = rule_base.infer_plainly(state)
    readings = (
        f"{name} {wording.reading(index, state.item(index))}"
        for index, name in enumerate(wording.inputs)
    )
    lines = [
        f"Inputs: {', '.join(readings)}",
        f"Action: {wording.action(action)}, {_reason(wording, shares)}",
    ]
    for text, share, own, rule in rules:
        varies = rule_base.gains is not None and rule_base.gains[rule].any()
        lines.append(f"{share:6.1%}  {text}" + f"  # here {wording.action(own)}" * bool(varies))
    if rules and (others := len(rule_base) - len(rules)):
        rest = max(0.0, 1 - sum(rule.share for rule in rules))
        lines.append(f"{rest:6.1%}  {counted(others, 'more rule')}")
    return "\n".join(lines)


def _reason(wording: Wording, shares: Floats) -> str:
    rule_base = wording.rule_base
    if not shares.any():
        return "as no rule fires here"
    if not rule_base.voting:
        if rule_base.spaces.discrete:
            return "which has the largest summed share"
        return "the weighted mean of the rules' actions"
    reason, votes = "which has the highest weighted vote", shares @ rule_base.consequents
    if len(votes) > 1:
        first, second = (-votes).argsort(kind="stable")[:2]
        runner_up = wording.action(rule_base.spaces.actions[second])
        reason += f", {votes[first] - votes[second]:.2g} ahead of {runner_up}"
    return reason
