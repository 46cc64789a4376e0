"""Prior rules: a shipped name, a text file, or the controller in a rule file."""

from dfql_ros.errors import InputError, located
from dfql_ros.files import find_file, read_text
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.text_reader import adapt_rules, read_rules
from dfql_ros.spaces import Spaces
from dfql_ros.training.rule_file import MAX_SIZE, is_json, parse_rule_file


def load_prior(name_or_path: str, spaces: Spaces) -> RuleBase:
    text = read_text(find_file("prior", name_or_path), MAX_SIZE)
    if not (text.strip() and is_json(text)):
        with located(name_or_path):
            return read_rules(text, spaces)
    saved = parse_rule_file(text, name_or_path)
    try:
        return adapt_rules(saved.rule_base, spaces)
    except InputError as error:
        cause = str(error).split(": ", 1)[-1]
        raise InputError(f"{name_or_path}: its rules are for {saved.task}: {cause}") from None
