"""What `dfql train`, `eval` and `sweep` share: their options, and the printed result."""

import argparse
import json
import math
from typing import Any

from dfql_ros.api import MAX_STEPS
from dfql_ros.cli.options import add_assignments, assignments, count
from dfql_ros.episodes import failure_rate
from dfql_ros.nodes.settings import NODE_PARAMETER_NAMES, NODE_SETTINGS
from dfql_ros.parameters import parameters_of, read_parameter_file
from dfql_ros.tables import aligned
from dfql_ros.training.config import Setup


def add_options(parser: argparse.ArgumentParser, *setup: str, episodes: int) -> None:
    """Add one for each of the named parameters of `Setup`, and the common ones."""
    for name in setup:
        parameter = parameters_of(Setup)[name]
        choices = f" One of: {parameter.allowed}." if parameter.choices else ""
        parser.add_argument(f"--{name}", help=parameter.description + choices)
    parser.add_argument("--params", metavar="FILE", help="A ROS parameter file.")
    add_assignments(parser, "Set any parameter, such as learning_rate:=0.1.")
    parser.add_argument("--steps", help="Stop after exactly so many control steps.")
    parser.add_argument("--episodes", help=f"Stop after so many; with no --steps, {episodes}.")
    parser.set_defaults(default_episodes=episodes)


def add_robot_options(parser: argparse.ArgumentParser, *setup: str, episodes: int) -> None:
    add_options(parser, *setup, "robot", "arena", "backend", "port", "seed", episodes=episodes)
    parser.add_argument("--json", action="store_true", help="Print the result as JSON.")


def given_values(arguments: argparse.Namespace, *own: str) -> dict[str, Any]:
    """Return the parameters that were given: options over `-p`, over the parameter file.

    What that file has for the nodes alone is left out, but for the command's `own` names.
    """
    values = read_parameter_file(arguments.params, NODE_SETTINGS) if arguments.params else {}
    for name in set(NODE_PARAMETER_NAMES).difference(own):
        values.pop(name, None)
    options = {name: getattr(arguments, name, None) for name in parameters_of(Setup)}
    return values | assignments(arguments.p) | {k: v for k, v in options.items() if v is not None}


def budget(arguments: argparse.Namespace) -> tuple[int | None, int | None]:
    """Return the steps and the episodes to run."""
    steps, episodes = count(arguments, "steps", MAX_STEPS), count(arguments, "episodes", MAX_STEPS)
    return steps, episodes if steps or episodes else arguments.default_episodes


def print_report(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(report))
        return
    columns = ["steps", "learner_steps", "reward", "failures", "contacts", "distance", "success"]
    rows = [[n, *map(episode.get, columns)] for n, episode in enumerate(report["episodes"], 1)]
    print(aligned(["episode", *columns], rows[-10:], ".2f"))
    summary = f"{report['steps']} steps, {report['rules']} rules"
    if not math.isnan(rate := failure_rate(report["episodes"][-10:])):
        summary += f", {rate:.1f} failures per 1000 learner steps in the episodes above"
    if report["coverage"] is not None:
        summary += f", coverage {report['coverage']:.0%}"
    print(summary)
