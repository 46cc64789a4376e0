"""A small robot learns to drive in minutes, as fuzzy rules that a person can read."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from dfql_ros.errors import InputError

if TYPE_CHECKING:
    from pathlib import Path

    from dfql_ros.api import DFQL, RLHNFP
    from dfql_ros.fuzzy.rule_base import RuleBase

__all__ = ["DFQL", "RLHNFP", "InputError", "load"]

# The rest is imported when it is asked for, so that `dfql --help` does not wait for numpy.


def load(path: str | Path, task: str | None = None) -> RuleBase:
    """Return the controller in a rule file, or in rules as text, which may need their `task`."""
    from dfql_ros.training.loading import load_rules

    return load_rules(path, {"behaviour": task}).rule_base


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("dfql_ros.api"), name)


def __dir__() -> list[str]:
    return __all__
