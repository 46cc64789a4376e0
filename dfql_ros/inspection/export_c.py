"""A controller as a C99 header that allocates nothing."""

import itertools
import re

from dfql_ros.errors import InputError
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import CURVES
from dfql_ros.fuzzy.text_names import Wording
from dfql_ros.inspection.templates import render


def export_c(rule_base: RuleBase, name: str = "dfql") -> str:
    """Return a header that defines `NAME_predict`. Users' names appear in comments only."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise InputError(f"the name {name!r} must be a letter, then letters, digits or underscores")
    spaces = rule_base.spaces
    ends = list(itertools.accumulate(map(len, rule_base.rules)))
    return render(
        "controller.h",
        name=name,
        rule_base=rule_base,
        # Wording leaves no `*` in a name, so that none can end its comment.
        wording=Wording(rule_base),
        inputs=spaces.input_range.T.tolist(),
        outputs=spaces.output_range.T.tolist(),
        actions=spaces.actions.tolist(),
        consequents=rule_base.consequents.tolist(),
        shapes=CURVES,
        ends=ends,
        index_type="unsigned short" if max(ends[-1], len(rule_base.sets)) < 1 << 16 else "long",
    )
