"""What the commands share that read rules, and make something else from them."""

import argparse
import re

from dfql_ros.cli.options import add_assignments, assignments
from dfql_ros.errors import InputError, check_name
from dfql_ros.training.loading import load_rules
from dfql_ros.training.rule_file import RuleFile


def add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="A rule file, or rules as text.")
    add_task(parser)


def add_task(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--task", dest="behaviour", metavar="TASK", help="The task of the rules.")
    add_assignments(parser, "Set a parameter of the task, such as task.inputs:=x,y.")


def task_values(arguments: argparse.Namespace) -> dict[str, str]:
    task = {"behaviour": arguments.behaviour} if arguments.behaviour else {}
    return assignments(arguments.p) | task


def read_file(arguments: argparse.Namespace, needs_rules: bool = False) -> RuleFile:
    saved = load_rules(arguments.file, task_values(arguments))
    for name, value in assignments(arguments.p).items():
        kept = saved.parameters[check_name("parameter", name, saved.parameters)]
        if name in ("task.inputs", "task.actions") and _words(value) != _words(kept):
            raise InputError(f"{name}: {arguments.file} has its own names")
    if needs_rules and not saved.rule_base.rules:
        raise InputError(f"{arguments.file}: has no rules")
    return saved


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)
