"""`dfql prune`: make a rule base small enough to read."""

import argparse

from dfql_ros.cli.derived import add_file, read_file, task_values
from dfql_ros.cli.options import log
from dfql_ros.errors import located
from dfql_ros.experiments.pruning import prune
from dfql_ros.files import check_generated, write_generated
from dfql_ros.parameters import Parameter

TOLERANCE = Parameter(0.05, "The share of the score that may be lost.", 0, 1, (), False)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file(parser)
    parser.add_argument("--out", metavar="FILE", required=True, help="A new file for the result.")
    parser.add_argument(
        "--tolerance",
        default=TOLERANCE.default,
        help=f"{TOLERANCE.description} By default, {TOLERANCE.default}.",
    )
    parser.add_argument("--arena", help="Where to simulate; by default, where it learned.")
    parser.add_argument("--seed", help="Another seed makes another search.")


def run(arguments: argparse.Namespace) -> None:
    with located("--tolerance"):
        tolerance = TOLERANCE.check(arguments.tolerance)
    saved = read_file(arguments, needs_rules=True)
    check_generated(arguments.out)
    given = {name: getattr(arguments, name) for name in ("arena", "seed")}
    values = task_values(arguments) | {
        name: value for name, value in given.items() if value is not None
    }
    pruned = prune(saved, values, tolerance, log)
    write_generated(arguments.out, pruned.controller.to_text())
    print("        rules  conditions     score")
    for name, controller, score in (
        ("before", saved, pruned.before),
        ("after", pruned.controller, pruned.after),
    ):
        rules = controller.rule_base.rules
        print(f"{name:6} {len(rules):6} {sum(map(len, rules)):11} {score:9.4g}")
    print(f"The score is the mean reward of {pruned.episodes} simulated episodes, learning off.")
    if pruned.controller.rule_base is saved.rule_base:
        print("Nothing smaller scored as well, so the rules are unchanged; raise --tolerance.")
