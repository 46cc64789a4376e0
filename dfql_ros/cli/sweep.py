"""`dfql sweep`: seeds and parameter grids, on all cores or a Dask cluster."""

import argparse
import math
import re
from typing import Any

from dfql_ros.cli import running
from dfql_ros.cli.options import count, log
from dfql_ros.cli.train import DEFAULT_EPISODES
from dfql_ros.errors import InputError, located
from dfql_ros.experiments import sweep_results
from dfql_ros.experiments.results_folder import ResultsFolder
from dfql_ros.experiments.sweep import Settings, grid, run_all
from dfql_ros.experiments.trial import fingerprint, train_and_test
from dfql_ros.parameters import check_count, parameters_of
from dfql_ros.signals import on_interruption
from dfql_ros.training.config import LIST_PARAMETERS, Setup

MAX_RUNS = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("behaviour", metavar="TASK", help="A task, as for `dfql train`.")
    parser.add_argument("--out", metavar="FOLDER", required=True, help="Where results are kept.")
    parser.add_argument("--seeds", help="A count (10), a range (100-109) or a list; by default 5.")
    setup = ("learner", "preset", "prior", "robot", "arena")
    running.add_options(parser, *setup, episodes=DEFAULT_EPISODES)
    parser.add_argument("--test-episodes", default=5, help="Then test for so many; by default 5.")
    parser.add_argument("--jobs", help="Use so many processes; by default, one for each core.")
    parser.add_argument("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler.")
    parser.epilog = (
        "The task and every parameter take several values, with commas between them. "
        "The same command goes on after an interruption."
    )


def run(arguments: argparse.Namespace) -> int:
    steps, episodes = running.budget(arguments)
    tests, jobs = count(arguments, "test_episodes", MAX_RUNS), count(arguments, "jobs", MAX_RUNS)
    given = running.given_values(arguments)
    # A classic task's `task.actions` is a choice, and can be swept as any other.
    whole = LIST_PARAMETERS if "gym:" in given["behaviour"] else ()
    axes = {name: [value] if name in whole else _values(value) for name, value in given.items()}
    seeds = axes.pop("seed", range(5))
    if arguments.seeds is not None:
        seeds = _seeds(arguments.seeds)
    with located("--seeds"):
        seeds = [parameters_of(Setup)["seed"].check(seed) for seed in seeds]
    if (total := len(seeds) * math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise InputError(f"that is {total} runs; the limit is {MAX_RUNS}")

    budget = {"steps": steps, "episodes": episodes, "tests": tests}
    runs = [
        {"values": values | {"seed": seed}, "inputs": inputs, **budget}
        for values, inputs in _checked(grid(**axes))
        for seed in seeds
    ]
    folder = ResultsFolder(arguments.out, sweep_results.FILES)
    try:
        with on_interruption():  # ending as on Ctrl-C takes the workers along
            outcomes = run_all(
                train_and_test,
                runs,
                directory=folder.runs,
                jobs=jobs,
                cluster=arguments.cluster,
            )
    except KeyboardInterrupt:
        log(f"interrupted; {folder.path} has the finished runs, and the same command goes on")
        raise
    varied = [name for name, values in axes.items() if len(values) > 1]
    print(sweep_results.write(folder, outcomes, varied))
    failed = [outcome for outcome in outcomes if outcome.error]
    for error in dict.fromkeys(outcome.error for outcome in failed):
        log(f"{sum(outcome.error == error for outcome in failed)} failed: {error}")
    log(f"{folder.path}: wrote results.csv, summary.csv, sweep.png and rules/")
    return 1 if failed else 0


def _values(value: Any) -> list[str]:
    """Return the values in `a,b`, in `[a, b]`, or in a parameter file's list."""
    words = value if isinstance(value, list) else value.strip().strip("[]").split(",")
    return list(dict.fromkeys(filter(None, (str(word).strip() for word in words)))) or [""]


def _seeds(text: str) -> Any:
    with located("--seeds"):
        if span := re.fullmatch(r"\s*(\d{1,10})\s*(?:-|\.\.)\s*(\d{1,10})\s*", text):
            first, last = map(int, span.groups())
            if not 0 <= last - first < MAX_RUNS:
                raise InputError(f"expected a rising range of up to {MAX_RUNS} seeds, got {text}")
            return range(first, last + 1)
    return _values(text) if "," in text else range(check_count("--seeds", text, MAX_RUNS))


def _checked(combinations: list[Settings]) -> list[tuple[Settings, str]]:
    """Pair each combination with its fingerprint. Those that cannot run are named at once."""
    checked, errors = [], []
    for values in combinations:
        try:
            checked.append((values, fingerprint(values)))
        except InputError as error:
            checked.append((values, ""))
            errors.append(error)
    if len(errors) == len(combinations):
        raise errors[0]
    for message in dict.fromkeys(map(str, errors)):
        log(f"some runs will fail: {message}")
    return checked
