"""`dfql bench`: reproduce the experiments of the two papers."""

import argparse
import importlib

from dfql_ros.cli.options import count, log
from dfql_ros.errors import check_name
from dfql_ros.experiments.bench import Bench
from dfql_ros.experiments.results_folder import ResultsFolder
from dfql_ros.parameters import check_count

BENCHES = ("thesis", "hnfp")
MAX_COUNT = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="BENCH", help=f"One of: {', '.join(BENCHES)}.")
    parser.add_argument("--out", metavar="FOLDER", help="Where to write; results/BENCH by default.")
    parser.add_argument("--seeds", default="10", help="Run this many seeds, from 0; 10 by default.")
    parser.add_argument("--jobs", help="Use this many processes; all cores by default.")
    parser.add_argument("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler instead.")
    parser.add_argument("--full", action="store_true", help="Make no cuts in hnfp; it takes hours.")


def run(arguments: argparse.Namespace) -> None:
    name = check_name("bench", arguments.name, BENCHES)
    seeds = range(check_count("--seeds", arguments.seeds, MAX_COUNT))
    jobs = count(arguments, "jobs", MAX_COUNT)
    folder = ResultsFolder(arguments.out or f"results/{name}")
    bench = Bench(folder, seeds, jobs, arguments.cluster, arguments.full)
    claims = importlib.import_module(f"dfql_ros.experiments.{name}").run(bench)
    print(bench.write_claims(claims), end="")
    log(f"The plots and the data are in {folder.path}")
