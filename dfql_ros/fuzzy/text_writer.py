"""Printing a rule base as text that `text_reader` reads back."""

from collections.abc import Iterator

import numpy as np

from dfql_ros.fuzzy.boxes import is_partition
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.text_names import Wording
from dfql_ros.fuzzy.words import counted, exact, number, plain
from dfql_ros.spaces import Variable

#: A rule's index, and those of its conditions that no IF around it has said.
Branch = tuple[int, tuple[int, ...]]


def write_rules(rule_base: RuleBase, nested: bool = False) -> str:
    """Return the definitions, then the rules.

    Trapezoids that partition the inputs are always nested, and a list never is.
    """
    wording = Wording(rule_base)
    straight = any(not fuzzy_set.curved for fuzzy_set in rule_base.sets)
    partition = straight and is_partition(rule_base)
    nested |= partition and all(fuzzy_set.shape == "trapezoid" for fuzzy_set in rule_base.sets)
    lines = list(_definitions(wording))
    if nested and not rule_base.ordered:
        lines += nested_rules(wording)
    else:
        lines += (_line(wording, rule) for rule in in_order(rule_base))
    if straight and not partition and not rule_base.always_fires:
        lines.append(f"# Where no rule fires: {wording.action(rule_base.idle_action)}")
    return "\n".join([*lines, ""])


def write_top(rule_base: RuleBase, count: int) -> str:
    """Return the most used rules alone, under a line that says what is left out."""
    wording, chosen = Wording(rule_base), set(by_usage(rule_base)[:count])
    which = "first" if wording.shares is None else "most used"
    lines = [
        f"# Partial: the {which} {len(chosen)} of {counted(len(rule_base), 'rule')}, "
        "and none of their sets.",
        *[f"# {wording.method}"] * rule_base.voting,
        *(_line(wording, rule) for rule in in_order(rule_base) if rule in chosen),
    ]
    return "\n".join([*lines, ""])


def by_usage(rule_base: RuleBase) -> list[int]:
    """Return the rules' indices, the most used first."""
    if rule_base.usage is None:
        return list(range(len(rule_base)))
    return [int(rule) for rule in (-rule_base.usage).argsort(kind="stable")]


def keeps_order(rule_base: RuleBase) -> bool:
    """Whether the rules' order means something: they are a list, or a person wrote them."""
    return rule_base.ordered or any(fuzzy_set.name for fuzzy_set in rule_base.sets)


def in_order(rule_base: RuleBase) -> list[int]:
    """Return the rules' indices in the order in which they are shown."""
    return list(range(len(rule_base))) if keeps_order(rule_base) else by_usage(rule_base)


def nested_rules(wording: Wording) -> list[str]:
    """Return unordered rules as a tree, in which the conditions that they share are said once."""
    sets = wording.rule_base.sets
    firsts: dict[object, int] = {}
    same = [firsts.setdefault(fuzzy_set, index) for index, fuzzy_set in enumerate(sets)]
    rules = (tuple(same[index] for index in rule) for rule in wording.rule_base.rules)
    return list(_tree(wording, list(enumerate(rules)), ""))


def _tree(wording: Wording, branches: list[Branch], indent: str) -> Iterator[str]:
    sets = wording.rule_base.sets
    while groups := _best_split(wording.rule_base, branches):
        for index in sorted(groups, key=lambda index: sets[index].cut(0.5)):
            if len(group := groups[index]) == 1:
                yield indent + _line(wording, *group[0])
                continue
            shared = []
            for condition in (index, *group[0][1]):
                if all(condition in rest for _, rest in group):
                    shared.append(condition)
                    group = [(rule, _without(rest, condition)) for rule, rest in group]
            yield f"{indent}IF {wording.conditions(shared)}"
            yield from _tree(wording, group, indent + "  ")
            yield f"{indent}END"
        placed = {rule for group in groups.values() for rule, _ in group}
        branches = [branch for branch in branches if branch[0] not in placed]
    yield from (indent + _line(wording, *branch) for branch in branches)


def _best_split(rule_base: RuleBase, branches: list[Branch]) -> dict[int, list[Branch]]:
    """Group rules by their first set on the input for which that saves the most words."""
    splits: dict[int, dict[int, list[Branch]]] = {}
    for branch in branches:
        for position, index in {rule_base.sets[i].input: i for i in branch[1][::-1]}.items():
            splits.setdefault(position, {}).setdefault(index, []).append(branch)
    saved = {p: sum(map(len, splits[p].values())) - len(splits[p]) for p in sorted(splits)}
    return splits[max(saved, key=saved.__getitem__)] if any(saved.values()) else {}


def _without(conditions: tuple[int, ...], condition: int) -> tuple[int, ...]:
    place = conditions.index(condition)
    return conditions[:place] + conditions[place + 1 :]


def _definitions(wording: Wording) -> Iterator[str]:
    rule_base, spaces = wording.rule_base, wording.spaces
    for position, (variable, name) in enumerate(zip(spaces.inputs, wording.inputs, strict=True)):
        low, high = (_end(variable, end, rule_base.voting) for end in (variable.low, variable.high))
        unit = plain(variable.unit) if variable.unit else ""
        yield _commented(f"INPUT {name} from {low} to {high}", unit)
        for fuzzy_set, word in wording.names[position].items():
            line = f"  SET {name} is {word}: {wording.definition(fuzzy_set)}"
            yield _commented(line, wording.distances(fuzzy_set))
    yield ""
    if rule_base.voting:
        yield f"# {wording.method}"
        yield "# VOTES are in this order. To overrule a rule's, change the action after its THEN."
        yield from (f"ACTION {wording.action(action)}" for action in spaces.actions)
        yield ""


def _end(variable: Variable, end: float, rounded: bool) -> str:
    if rounded:
        return number(end, (variable.high - variable.low) / 100)
    # Gymnasium's bounds are single precision, and the reader knows a task's own by their digits.
    with np.errstate(over="ignore"):
        single = np.float32(end)
    return exact(float(str(single)) if variable.bounded and float(single) == end else end)


def _line(wording: Wording, rule: int, conditions: tuple[int, ...] | None = None) -> str:
    rule_base = wording.rule_base
    if conditions is None:
        line = f"{wording.premise(rule)} {wording.own_action(rule)}"
    else:
        line = f"IF {wording.conditions(conditions)} THEN {wording.own_action(rule)}"
    if rule_base.voting:
        # Only the differences between a rule's votes count, and they need fewer digits.
        votes = rule_base.consequents[rule]
        line += "  VOTES " + " ".join(f"{vote:.3g}" for vote in (votes - votes.max()).tolist())
    return _commented(line, "" if wording.shares is None else f"{wording.shares[rule]:.1%}")


def _commented(line: str, comment: str) -> str:
    return f"{line}  # {comment}" if comment else line
