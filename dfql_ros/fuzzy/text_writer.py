"""Printing a rule base as text that `text_reader` reads back."""

from collections.abc import Iterator, Sequence

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.text_names import Wording, number


def write_rules(rule_base: RuleBase, nested: bool = False) -> str:
    """Return the definitions, then the rules: the most used first, or nested as a tree."""
    wording = Wording(rule_base)
    if nested:
        rules = list(_branches(wording, range(len(rule_base)), 0))
    else:
        rules = [_line(wording, rule, 0) for rule in by_usage(rule_base)]
    return "\n".join([*_definitions(wording), *rules, ""])


def by_usage(rule_base: RuleBase) -> list[int]:
    """Return the rules' indices, the most used first."""
    if rule_base.usage is None:
        return list(range(len(rule_base)))
    return [int(rule) for rule in (-rule_base.usage).argsort(kind="stable")]


def _definitions(wording: Wording) -> Iterator[str]:
    rule_base, spaces = wording.rule_base, wording.spaces
    for position, (variable, name) in enumerate(zip(spaces.inputs, wording.inputs, strict=True)):
        span = variable.high - variable.low
        low, high = (number(end, span / 100) for end in (variable.low, variable.high))
        yield f"INPUT {name} from {low} to {high}"
        for (_, shape, (centre, width), _), set_name in wording.names[position].items():
            yield (
                f"  SET {name} is {set_name}: {shape}, "
                f"centre {number(centre, min(width, span))}, width {width:.3g}"
            )
    yield ""
    if rule_base.voting:
        yield "# The action with the highest weighted vote wins. VOTES are in this order."
        yield "# To overrule a rule's votes, change the action after its THEN."
        yield from (f"ACTION {wording.action(action)}" for action in spaces.actions)
        yield ""


def _line(wording: Wording, rule: int, depth: int) -> str:
    rule_base = wording.rule_base
    line = f"IF {wording.conditions(rule_base.rules[rule][depth:])} THEN {wording.conclusion(rule)}"
    if rule_base.voting:
        # Only the differences between a rule's votes count, and they need fewer digits.
        votes = rule_base.consequents[rule]
        line += "  VOTES " + " ".join(f"{vote:.3g}" for vote in (votes - votes.max()).tolist())
    if wording.shares is not None:
        line += f"  # {wording.shares[rule]:.1%}"
    return line


def _branches(wording: Wording, rules: Sequence[int], depth: int) -> Iterator[str]:
    """Group rules by their next conditions: one for each input, which is a politree's level."""
    deeper = depth + len(wording.inputs)
    groups: dict[tuple[int, ...], list[int]] = {}
    for rule in rules:
        groups.setdefault(wording.rule_base.rules[rule][depth:deeper], []).append(rule)
    for shared, group in groups.items():
        if len(group) == 1 or len(shared) < len(wording.inputs):
            yield from (_line(wording, rule, depth) for rule in group)
        else:
            yield f"IF {wording.conditions(shared)}"
            yield from (f"  {line}" for line in _branches(wording, group, deeper))
            yield "END"
