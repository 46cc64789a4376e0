"""Steps to a level: every learner on every task, and the tables that compare them."""

import math
import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dfql_ros
from benchmarks import deep, ours
from benchmarks.levels import TASKS, Point
from dfql_ros.experiments.sweep import Settings, grid, run_all
from dfql_ros.tables import markdown

OURS = "dfql"
#: The tasks with a target of their own get the most seeds, and the slow peers the fewest.
SEEDS, FEWER_SEEDS, PEER_SEEDS = range(1000, 1020), range(1000, 1010), range(1000, 1003)
MAIN_TASKS = (
    "l_room",
    "Pendulum-v1",
    "CartPole-v1",
    "MountainCar-v0",
    "Acrobot-v1",
    "optimum_path",
)
#: Tile coding has settings for these, and gets so many steps.
TILE_STEPS = {
    "l_room": 6000,
    "CartPole-v1": 20_000,
    "MountainCar-v0": 30_000,
    "Pendulum-v1": 20_000,
}
#: A peer's result does not depend on our learners' code.
PEERS_CODE = [Path(dfql_ros.__file__).parent / folder for folder in ("robots", "tasks", "training")]

Curves = list[list[Point]]


@dataclass(frozen=True)
class Comparison:
    """One task's curves, by learner and then by seed."""

    task: str
    curves: dict[str, Curves]

    @property
    def level(self) -> float:
        return TASKS[self.task].level

    def at_level(self, learner: str, measure: str = "steps") -> list[float]:
        """Return each seed's steps or failures until the level; infinite if it never got there."""
        level = self.level
        return [
            next((point[measure] for point in curve if point["score"] >= level), math.inf)
            for curve in self.curves[learner]
        ]

    def at_end(self, learner: str, measure: str = "steps") -> float:
        """Return what a run that never reached the level is known to need more than."""
        curves = zip(self.curves[learner], self.at_level(learner), strict=True)
        ends = [curve[-1][measure] for curve, steps in curves if steps == math.inf]
        return float(min(ends, default=math.inf))

    def median(self, learner: str, measure: str = "steps") -> float:
        """Return the median, or a lower bound of it where most runs never got there."""
        median = statistics.median(self.at_level(learner, measure))
        return self.at_end(learner, measure) if median == math.inf else median


def compare(task: str, folder: Path, jobs: int | None) -> Comparison:
    """Run whatever `folder` lacks of a task's comparison."""
    curves = {OURS: our_curves(OURS, task, folder, jobs)}
    for peer in (learner for learner, tuned_for in deep.SETTINGS if tuned_for == task):
        curves[peer] = peer_curves(peer, task, folder, jobs)
    if task in TILE_STEPS:
        runs = grid(learner=["tile_sarsa"], task=[task], seed=PEER_SEEDS, steps=[TILE_STEPS[task]])
        curves["tile_sarsa"] = results(ours.learn, runs, folder / "tile_sarsa", jobs)
    return Comparison(task, curves)


def our_curves(learner: str, task: str, folder: Path, jobs: int | None) -> Curves:
    seeds = SEEDS if learner == OURS and task in MAIN_TASKS else FEWER_SEEDS
    runs = grid(learner=[learner], task=[task], seed=seeds, steps=[TASKS[task].length])
    return results(ours.learn, runs, folder / learner, jobs)


def peer_curves(learner: str, task: str, folder: Path, jobs: int | None) -> Curves:
    runs = grid(learner=[learner], task=[task], seed=PEER_SEEDS)
    return results(deep.learn, runs, folder / learner, jobs, PEERS_CODE)


def steps_table(comparisons: Iterable[Comparison]) -> str:
    rows = []
    for comparison in comparisons:
        task = TASKS[comparison.task]
        for learner, curves in comparison.curves.items():
            failures = _spread(comparison, learner, "failures") if task.arena else ""
            steps = _spread(comparison, learner, "steps")
            seconds = _spread(comparison, learner, "seconds", ",.1f")
            level = f"{comparison.level:.4g}"
            rows.append([task.title, level, learner, str(len(curves)), steps, failures, seconds])
    return markdown(["Task", "Level", "Learner", "Seeds", "Steps", "Failures", "CPU, s"], rows)


def _spread(comparison: Comparison, learner: str, measure: str, form: str = ",.0f") -> str:
    values = comparison.at_level(learner, measure)
    median, worst = (
        f"{value:{form}}"
        if value < math.inf
        else f"over {comparison.at_end(learner, measure):{form}}"
        for value in (statistics.median(values), max(values))
    )
    return median if median == worst else f"{median} ({worst})"


def results(
    function: Callable[..., Any],
    runs: list[Settings],
    folder: Path,
    jobs: int | None,
    code: list[Path] | None = None,
) -> list[Any]:
    outcomes = run_all(function, runs, directory=folder, jobs=jobs, code=code)
    for outcome in outcomes:
        if outcome.error:
            raise SystemExit(f"{outcome.settings} failed: {outcome.error}")
    return [outcome.result for outcome in outcomes]
