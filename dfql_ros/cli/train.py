"""`dfql train`: learn without ROS."""

import argparse
from contextlib import closing, suppress

from dfql_ros.api import Model
from dfql_ros.cli import running
from dfql_ros.cli.options import log
from dfql_ros.errors import InputError
from dfql_ros.parameters import build, parameters_of
from dfql_ros.signals import on_interruption
from dfql_ros.training.checkpoints import describe_start
from dfql_ros.training.config import resolve
from dfql_ros.training.loading import load_rules
from dfql_ros.training.saver import Saver, SaveSettings

DEFAULT_EPISODES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "behaviour", metavar="TASK", help="A task's name, gym:ENV_ID or package.module:Class."
    )
    parser.add_argument(
        "--out", metavar="FILE", help="Where to save; by default, the resumed file."
    )
    parser.add_argument("--resume", metavar="FILE", help="A rule file, or text, to go on from.")
    running.add_robot_options(parser, "learner", "preset", "prior", episodes=DEFAULT_EPISODES)


def run(arguments: argparse.Namespace) -> None:
    if not (out := arguments.out or arguments.resume):
        raise InputError("name a file for the rules with --out FILE")
    values = running.given_values(arguments, *parameters_of(SaveSettings))
    steps, episodes = running.budget(arguments)
    with closing(Saver(out, arguments.resume, build(SaveSettings, values).save_interval)) as saver:
        saved = load_rules(arguments.resume, values) if arguments.resume else None
        config = resolve(values, saved, parameters_of(SaveSettings))
        if not config.setup.learning:
            raise InputError("learning is off, so there is nothing to train; use `dfql eval`")
        with on_interruption(), closing(Model.from_config(config)) as model:
            log(describe_start(config, model.run.agent, saver.path))
            with suppress(KeyboardInterrupt):
                model.learn(steps, episodes=episodes, progress_bar=True, saver=saver)
    running.print_report(model.run.report(), arguments.json)
