"""`dfql explain`: say which rules make an action, and how strongly."""

import argparse

import numpy as np

from dfql_ros.cli.derived import add_file, add_task, read_file
from dfql_ros.documents import as_number
from dfql_ros.errors import InputError, check_name, located
from dfql_ros.experiments.records import record_of
from dfql_ros.fuzzy.explanation import explain
from dfql_ros.fuzzy.text_names import Wording
from dfql_ros.fuzzy.words import key
from dfql_ros.spaces import Floats


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file(parser)
    parser.add_argument(
        "inputs",
        nargs=argparse.REMAINDER,  # so that -1e-3 is not taken for an option
        metavar="INPUT",
        help="Every input's value: in order, or as name=value. By default, the run's last state.",
    )


def run(arguments: argparse.Namespace) -> None:
    add_task(options := argparse.ArgumentParser("dfql explain"))  # they may stand among the inputs
    _, arguments.inputs = options.parse_known_args(arguments.inputs, arguments)
    saved = read_file(arguments)
    wording = Wording(saved.rule_base)
    if arguments.inputs:
        state = _state(" ".join(arguments.inputs).replace(",", " ").split(), wording.inputs)
    else:
        record = record_of(saved)
        seen = record.decisions if len(record.decisions) else [record.spaces.input_range.mean(0)]
        state = seen[-1][: len(wording.inputs)]
    print(explain(wording, state))


def _state(words: list[str], names: list[str]) -> Floats:
    keys = list(map(key, names))
    values = {}
    for word, in_order in zip(words, keys, strict=False):
        name, named, value = word.rpartition("=")
        name = check_name("input", key(name), keys) if named else in_order
        with located(name):
            values[name] = as_number(value)
    if not len(words) == len(values) == len(keys):
        raise InputError(f"expected one value for each of: {', '.join(names)}")
    return np.array([values[name] for name in keys])
