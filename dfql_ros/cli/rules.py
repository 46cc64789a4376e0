"""`dfql rules`: print the rules in words."""

import argparse

from dfql_ros.cli.derived import add_file, read_file
from dfql_ros.errors import InputError
from dfql_ros.fuzzy.changes import changes
from dfql_ros.fuzzy.text_writer import write_rules, write_top
from dfql_ros.training.rule_file import RuleFile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--nested", action="store_true", help="Say shared conditions once.")
    form.add_argument("--top", type=int, metavar="N", help="Print only the N most used rules.")
    form.add_argument(
        "--changes", action="store_true", help="Say what learning changed in the prior."
    )
    parser.epilog = (
        "Without --top or --changes, the output can be edited and given back as --prior FILE."
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.top is not None and arguments.top < 1:
        raise InputError(f"--top: {arguments.top} is not allowed; expected 1 or more")
    saved = read_file(arguments)
    if arguments.changes:
        print(_changes(saved))
    elif arguments.top:
        print(write_top(saved.rule_base, arguments.top), end="")
    else:
        print(write_rules(saved.rule_base, arguments.nested), end="")


def _changes(saved: RuleFile) -> str:
    if saved.prior is None:
        raise InputError(f"{saved.path}: keeps no prior to compare with; learn with --prior FILE")
    return (
        "\n".join(changes(saved.prior, saved.rule_base)) or "The rules are the prior's, unchanged."
    )
