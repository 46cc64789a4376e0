"""Steps to a level: every learner on every task, and the tables that compare them."""

import math
import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import deep, ours
from benchmarks.levels import TASKS, Point
from dfql_ros.experiments.sweep import Settings, grid, run_all
from dfql_ros.tables import markdown

OURS = "dfql"
SEEDS, SLOW_SEEDS = range(10), range(3)
#: The peers that reach the level in seconds, and so get as many seeds as we do.
QUICK = {
    ("PPO", "CartPole-v1"),
    ("PPO", "Acrobot-v1"),
    ("tile_sarsa", "CartPole-v1"),
    ("tile_sarsa", "MountainCar-v0"),
}
#: Wall following's level is this far below the best score of any run.
WALL_MARGIN = 10
#: Where our learners' runs end, if that is before the task's limit.
LIMITS = {OURS: 20_000, "tile_sarsa": 50_000}
WALL_LIMITS = {OURS: 1500, "tile_sarsa": 6000}

Curves = list[list[Point]]


@dataclass(frozen=True)
class Comparison:
    """One task's curves, by learner and then by seed."""

    task: str
    curves: dict[str, Curves]

    @property
    def level(self) -> float:
        if not TASKS[self.task].arena:
            return TASKS[self.task].level
        scores = (p["score"] for curves in self.curves.values() for curve in curves for p in curve)
        return float(max(scores)) - WALL_MARGIN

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

    @property
    def target(self) -> int:
        task = TASKS[self.task]
        limits = [self.median(learner) / 2 for learner in self.curves if learner != OURS]
        if task.arena:
            limits.append(self.median("SAC") / 3)
        return int(min([task.target, *limits]))


def compare(task: str, folder: Path, jobs: int | None) -> Comparison:
    """Run whatever `folder` lacks of a task's comparison."""
    peers = [learner for learner, tuned_for in deep.SETTINGS if tuned_for == task]
    curves = {}
    for learner in [OURS, *peers, "tile_sarsa"] if peers else [OURS]:
        curves[learner] = learning_curves(learner, task, folder, jobs)
    return Comparison(task, curves)


def learning_curves(learner: str, task: str, folder: Path, jobs: int | None) -> Curves:
    seeds = SEEDS if learner == OURS or (learner, task) in QUICK else SLOW_SEEDS
    runs = grid(learner=[learner], task=[task], seed=seeds)
    if learner not in LIMITS:
        return _results(deep.learn, runs, folder / learner, jobs)
    limit = min(TASKS[task].limit, (WALL_LIMITS if TASKS[task].arena else LIMITS)[learner])
    return _results(ours.learn, [run | {"limit": limit} for run in runs], folder / learner, jobs)


def steps_table(comparisons: Iterable[Comparison]) -> str:
    rows = []
    for comparison in comparisons:
        task = TASKS[comparison.task]
        for learner, curves in comparison.curves.items():
            failures = _spread(comparison, learner, "failures") if task.arena else ""
            steps = _spread(comparison, learner, "steps")
            level = f"{comparison.level:.4g}"
            rows.append([task.title, level, learner, str(len(curves)), steps, failures])
    return markdown(["Task", "Level", "Learner", "Seeds", "Steps", "Failures"], rows)


def targets_table(comparisons: Iterable[Comparison], folder: Path, jobs: int | None) -> str:
    """Test the rule base as it is at each task's target, over 100 episodes."""
    rows = []
    for comparison in comparisons:
        task, level, target = TASKS[comparison.task], comparison.level, comparison.target
        runs = grid(task=[comparison.task], seed=SEEDS, steps=[target])
        tests = _results(ours.test_at, runs, folder / OURS, jobs)
        scores = [test["score"] for test in tests]
        met, failures = statistics.median(scores) >= level, ""
        if task.arena:
            counts = [test["failures"] for test in tests]
            allowed = comparison.median("SAC", "failures") / 5
            failures = f"{statistics.median(counts):g} ({max(counts)}) of {allowed:.3g}"
            met &= statistics.median(counts) <= allowed
        rows.append(
            [
                task.title,
                f"{target:,}",
                f"{level:.4g}",
                f"{statistics.median(scores):.1f} ({min(scores):.1f})",
                f"{sum(score >= level for score in scores)} of {len(scores)}",
                failures,
                f"{statistics.median(test['rules'] for test in tests):.0f}",
                "yes" if met else "no",
            ]
        )
    header = [
        "Task",
        "Target steps",
        "Level",
        "Score",
        "Seeds at level",
        "Failures",
        "Rules",
        "Met",
    ]
    return markdown(header, rows)


def _spread(comparison: Comparison, learner: str, measure: str) -> str:
    values = comparison.at_level(learner, measure)
    median, worst = (
        f"{value:,.0f}" if value < math.inf else f"over {comparison.at_end(learner, measure):,.0f}"
        for value in (statistics.median(values), max(values))
    )
    return median if median == worst else f"{median} ({worst})"


def _results(
    function: Callable[..., Any], runs: list[Settings], folder: Path, jobs: int | None
) -> list[Any]:
    outcomes = run_all(function, runs, directory=folder, jobs=jobs)
    for outcome in outcomes:
        if outcome.error:
            raise SystemExit(f"{outcome.settings} failed: {outcome.error}")
    return [outcome.result for outcome in outcomes]
