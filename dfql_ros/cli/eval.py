"""`dfql eval`: run a rule file with learning off."""

import argparse
from contextlib import closing, suppress

from dfql_ros.api import Model
from dfql_ros.cli import running
from dfql_ros.signals import on_interruption
from dfql_ros.training.config import resolve
from dfql_ros.training.loading import load_rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="A rule file, or rules as text.")
    parser.add_argument(
        "--task",
        dest="behaviour",
        metavar="TASK",
        help="Any task with the same inputs and actions. Text needs it, as does a user's module.",
    )
    running.add_robot_options(parser, episodes=10)


def run(arguments: argparse.Namespace) -> None:
    values = running.given_values(arguments) | {"learning": False}
    steps, episodes = running.budget(arguments)
    config = resolve(values, load_rules(arguments.file, values))
    with (
        on_interruption(),
        closing(Model.from_config(config)) as model,
        suppress(KeyboardInterrupt),
    ):
        # With learning off, this only drives.
        model.learn(steps, episodes=episodes, progress_bar=True)
    running.print_report(model.run.report(), arguments.json)
