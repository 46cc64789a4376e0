"""Whether the `default` presets reach each task's level, keep it, and are true to their words."""

from pathlib import Path

import numpy as np

from benchmarks.levels import TASKS
from benchmarks.steps import OURS, Curves, our_curves
from dfql_ros.tables import markdown

CHECKPOINT = 500
TREE_TASKS = ("l_room", "goal_seeking", "mountain_car", "cart_centering", "inverted_pendulum")
#: From this step on, every checkpoint of wall following is to score at least so much.
SETTLED, FLOOR = 3000, 80


def tables(folder: Path, jobs: int | None) -> str:
    runs = [(OURS, task) for task in TASKS] + [("rl_hnfp", task) for task in TREE_TASKS]
    curves = {run: our_curves(*run, folder, jobs) for run in runs}
    header = ["Learner", "Task", "Level", "At step", "Score", "At level", "At the end", "Held"]
    levels = markdown([*header, "Rules", "True"], (_row(*run, curves[run]) for run in runs))
    walls = (_wall_row(*run, curves[run]) for run in runs if TASKS[run[1]].arena)
    header = ["Learner", "Arena", "Up to step", "Score", f"Checkpoints at {FLOOR}", "Seeds always"]
    return f"{levels}\n\n{markdown([*header, 'Failures per 1000'], walls)}"


def spread(scores: list[float]) -> str:
    """Return the median, with the worst in brackets."""
    return f"{np.median(scores):.3g} ({min(scores):.3g})".replace("e+03", "k")


def held(curves: Curves, level: float) -> str:
    """Return the share of the checkpoints at the level, after each run's first that is."""
    later: list[bool] = []
    for curve in curves:
        marks = [point["score"] >= level for point in curve if point["steps"] % CHECKPOINT == 0]
        later += marks[marks.index(True) + 1 :] if any(marks) else []
    return f"{np.mean(later):.0%}" if later else ""


def _row(learner: str, name: str, curves: Curves) -> list[object]:
    task = TASKS[name]
    scores = [next(p["score"] for p in curve if p["steps"] == task.target) for curve in curves]
    ends = [curve[-1] for curve in curves]
    rules = [end["rules"] for end in ends]
    return [
        learner,
        task.title,
        task.level,
        f"{task.target:,}",
        spread(scores),
        f"{sum(score >= task.level for score in scores)} of {len(curves)}",
        f"{sum(end['score'] >= task.level for end in ends)} at {task.length:,}",
        held(curves, task.level),
        f"{np.median(rules):g} ({max(rules)})",
        spread([round(100 * end["truthfulness"]) for end in ends]),
    ]


def _wall_row(learner: str, arena: str, curves: Curves) -> list[object]:
    late = [
        [point for point in curve if point["steps"] >= SETTLED and not point["steps"] % CHECKPOINT]
        for curve in curves
    ]
    scores = np.array([[point["score"] for point in points] for points in late])
    return [
        learner,
        arena,
        f"{TASKS[arena].length:,}",
        spread(scores.ravel().tolist()),
        f"{np.mean(scores >= FLOOR):.0%}",
        f"{(scores >= FLOOR).all(axis=1).sum()} of {len(curves)}",
        f"{np.median([point['failure_rate'] for points in late for point in points]):.1f}",
    ]
