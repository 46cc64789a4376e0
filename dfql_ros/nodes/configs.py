"""From a node's parameters to its configuration, so that the bridge and the learner agree."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dfql_ros.files import user_path
from dfql_ros.learners import LEARNERS, PRESETS, learner_class
from dfql_ros.nodes.settings import NODE_PARAMETER_NAMES, SharedSettings
from dfql_ros.parameters import build, parameters_of, settings_class
from dfql_ros.training.config import EnvConfig, resolve_env
from dfql_ros.training.loading import load_rules
from dfql_ros.training.rule_file import RuleFile


def bridge_config(given: Mapping[str, Any]) -> EnvConfig:
    """Return the robot and the arena, which a rule file may supply."""
    rules = build(SharedSettings, given).rules
    config = resolve_env(given, load_if_there(user_path(rules), given) if rules else None)
    # One parameter file may serve every node.
    config.check_names(given, [*NODE_PARAMETER_NAMES, *learner_parameter_names()])
    return config


def load_if_there(path: Path, given: Mapping[str, Any]) -> RuleFile | None:
    return load_rules(path, given) if path.exists() else None


def learner_parameter_names() -> list[str]:
    kinds = {learner_class(learner, preset) for learner in LEARNERS for preset in PRESETS}
    return sorted(parameters_of(*map(settings_class, kinds)))
