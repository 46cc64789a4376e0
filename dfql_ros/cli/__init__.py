"""The `dfql` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from dfql_ros.errors import InputError, UserError, check_name

COMMANDS = {
    "up": "start the bridge, the learner and the inspector, as `ros2 launch` does",
    "train": "learn without ROS",
    "eval": "run a rule file with learning off",
    "rules": "print the rules in words",
    "explain": "say which rules make an action, and how strongly",
    "report": "write a self-contained HTML page on a rule file",
    "prune": "make a rule base small enough to read",
    "export": "write the controller as FuzzyLite's FLL, a C header or an Arduino sketch",
    "check": "find out how a robot with its own ROS driver behaves, and write its profile",
    "calibrate": "measure a real robot's sensors, and write its profile",
    "emulate": "put a simulated robot behind a pseudo-terminal",
    "bench": "reproduce the experiments of the two papers",
    "sweep": "run seeds and parameter grids on all cores",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def main(arguments: Sequence[str] | None = None) -> int:
    # The matrices here are small: more threads only fight the other nodes for the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        status = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except UserError as error:
        print("dfql: error:", *str(error).splitlines(), file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `dfql rules FILE | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status


def _dispatch(arguments: list[str]) -> int:
    parser = _Parser(prog="dfql", description="Learn fuzzy rules that drive a small robot.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    parsers = {
        name: commands.add_parser(name, help=summary, description=summary)
        for name, summary in COMMANDS.items()
    }
    if not arguments or arguments[0].startswith("-"):
        parser.parse_args(arguments or ["--help"])
    # Only the chosen command is imported, so that the quick ones start quickly.
    name = check_name("command", arguments[0], COMMANDS)
    command = importlib.import_module(f"{__name__}.{name}")
    command.add_arguments(parsers[name])
    return int(command.run(parsers[name].parse_args(arguments[1:])) or 0)
