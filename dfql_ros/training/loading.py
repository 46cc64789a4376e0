"""The one loader of rules: from a rule file, or from text."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dfql_ros.errors import InputError
from dfql_ros.files import read_text
from dfql_ros.training.rule_file import MAX_SIZE, RuleFile, is_json, parse_rule_file


def load_rules(
    path: str | Path, given: Mapping[str, Any] | None = None, instance: Any = None
) -> RuleFile:
    """Text has no actions or units of its own, so it is read for the task that `given` names."""
    text = read_text(path, MAX_SIZE)
    if is_json(text):
        return parse_rule_file(text, str(path))
    # Imported here, so that the commands that only print a rule file start quickly.
    from dfql_ros.fuzzy.text_reader import read_rules
    from dfql_ros.training.config import resolve_env
    from dfql_ros.training.make import make_task

    values = dict(given or {})
    config = resolve_env(values | {"behaviour": values.get("behaviour") or _task_of(text, path)})
    spaces = make_task(config, instance).spaces
    try:
        rules = read_rules(text, spaces)
    except InputError as error:
        gym = spaces.encoding is not None
        hint = " (names of your own are given as task.inputs and task.actions)" if gym else ""
        raise InputError(f"{path}: {error}{hint}") from None
    return RuleFile(str(path), rules, config.parameters(), config.documents())


def _task_of(text: str, path: str | Path) -> str:
    """Printed rules declare all their inputs, by which a shipped behaviour can be known."""
    from dfql_ros.tasks import BEHAVIOURS, task_class

    declared = re.findall(r"^\s*INPUT\s+(\w+)", text, re.MULTILINE | re.IGNORECASE)
    for name in BEHAVIOURS:
        if declared == [variable.name for variable in getattr(task_class(name), "inputs", ())]:
            return name
    raise InputError(f"{path}: is not a rule file; if it holds rules as text, name their --task")
