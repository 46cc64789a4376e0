"""A controller as a header for C99 and C++ that allocates nothing and keeps its tables in flash."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from dfql_ros.errors import InputError
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.fuzzy.text_names import Wording
from dfql_ros.fuzzy.words import counted, distinct, exact
from dfql_ros.inspection.templates import render


def export_c(rule_base: RuleBase, name: str = "dfql") -> str:
    """Return a header that defines `NAME_predict`."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise InputError(f"the name {name!r} must be a letter, then letters, digits or underscores")
    spaces, wording = rule_base.spaces, Wording(rule_base)
    clauses = dict(zip(rule_base.sets, wording.clauses, strict=True))
    sets = [fuzzy_set for names in wording.names for fuzzy_set in names]
    # With `_is_` in it, a name can be no keyword, and hardly anyone's macro.
    symbols = dict(zip(sets, distinct(_identifier(clauses[s]) for s in sets), strict=True))
    gains = rule_base.gains if rule_base.gains is not None and rule_base.gains.any() else None
    chooses = spaces.discrete and not rule_base.voting
    consequents: list[Any] = rule_base.rule_actions().tolist()
    actions = spaces.actions.tolist()
    if rule_base.voting:
        consequents = rule_base.consequents.tolist()
    elif chooses:
        actions = [action for action in actions if action in consequents]
        consequents = list(map(actions.index, consequents))
    rules = [
        [
            [symbols[rule_base.sets[index]] for index in rule] or ["anything"],
            consequents[row],
            *([] if gains is None else [gains[row].tolist()]),
        ]
        for row, rule in enumerate(rule_base.rules)
    ]
    return render(
        "controller.h",
        name=name,
        rule_base=rule_base,
        wording=wording,
        comment=comment,
        literal=literal,
        counted=counted,
        exact=exact,
        inputs=spaces.input_range.T.tolist(),
        outputs=spaces.output_range.T.tolist(),
        sets={fuzzy_set: (symbols[fuzzy_set], _row(fuzzy_set)) for fuzzy_set in sets},
        curves=any(fuzzy_set.curved for fuzzy_set in sets),
        trapezoids=not all(fuzzy_set.curved for fuzzy_set in sets),
        rules=rules,
        most_conditions=max(len(rule[0]) for rule in rules),
        gains=gains is not None,
        chooses=chooses,
        actions=actions if chooses or rule_base.voting else [],
    )


def comment(text: str) -> str:
    """Return text that can neither end its comment nor open another, even through a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text)


def literal(value: Any) -> str:
    """Return a number, a symbol, or nested lists of them as an initialiser."""
    if isinstance(value, str | int):
        return str(value)
    if isinstance(value, Iterable):
        return f"{{{', '.join(map(literal, value))}}}"
    return repr(float(value)) if np.isfinite(value) else "-" * (value < 0) + "INFINITY"


def _identifier(clause: str) -> str:
    letters = unicodedata.normalize("NFKD", clause.replace(" -", " minus_"))
    word = re.sub(r"[\W_]+", "_", f"_{letters}_".encode("ascii", "ignore").decode()).strip("_")
    return word if re.match("[A-Za-z].*_is_", word) else f"set_{word}_is_on"


def _row(fuzzy_set: FuzzySet) -> list[Any]:
    shape = fuzzy_set.shape if fuzzy_set.curved else "trapezoid"
    numbers = fuzzy_set.numbers if fuzzy_set.curved else fuzzy_set.corners
    return [int(fuzzy_set.input), shape, list(map(float, numbers))]
