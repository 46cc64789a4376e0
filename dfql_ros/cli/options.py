"""The options that the commands share."""

import argparse
import sys

from dfql_ros.errors import InputError
from dfql_ros.parameters import check_count


def add_assignments(parser: argparse.ArgumentParser, purpose: str) -> None:
    purpose += " May be repeated."
    parser.add_argument("-p", action="append", default=[], metavar="NAME:=VALUE", help=purpose)


def assignments(words: list[str]) -> dict[str, str]:
    """Return the values of `name:=value` arguments."""
    values = {}
    for word in words:
        name, found, value = word.partition(":=")
        if not found:
            raise InputError(f"expected name:=value, got '{word}'")
        values[name.strip()] = value.strip()
    return values


def count(arguments: argparse.Namespace, name: str, most: int) -> int | None:
    """Return an option that counts something, if it was given."""
    value = getattr(arguments, name)
    return None if value is None else check_count(f"--{name.replace('_', '-')}", value, most)


def log(message: str) -> None:
    print(message, file=sys.stderr)
