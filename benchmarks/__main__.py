"""Runs the peers beside the package, and prints the tables of docs/benchmarks.md."""

import argparse
import os
from pathlib import Path

PARTS = ("settling", "steps", "ablation", "speed", "endurance")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("part", nargs="?", choices=[*PARTS, "search"], help="Run this part only.")
    parser.add_argument(
        "--out", type=Path, default="runs/benchmarks", help="Finished runs are kept here."
    )
    parser.add_argument("--jobs", type=int, help="Processes; by default, all cores.")
    arguments = parser.parse_args()
    parts, folder, jobs = (
        [arguments.part] if arguments.part else PARTS,
        arguments.out,
        arguments.jobs,
    )

    # One core for everyone. numpy and torch read these when they are imported.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    os.environ.update(XLA_FLAGS="--xla_cpu_multi_thread_eigen=false")
    from benchmarks import ablation, deep, endurance, plot, search, settling, speed, steps

    if "search" in parts:
        print(search.table(folder, jobs), end="\n\n")
    if "settling" in parts:
        print(settling.tables(folder, jobs), end="\n\n")
    if "steps" in parts:
        with_peers = dict.fromkeys(task for _, task in deep.SETTINGS)
        comparisons = [steps.compare(task, folder, jobs) for task in with_peers]
        print(steps.steps_table(comparisons), end="\n\n")
        plot.draw(comparisons, folder / "steps.png")
    if "ablation" in parts:
        print(ablation.table(folder, jobs), end="\n\n")
    if "speed" in parts:
        print(speed.table(), end="\n\n")
    if "endurance" in parts:
        print(endurance.table(folder))


if __name__ == "__main__":
    main()
