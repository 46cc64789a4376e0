"""What each idea of the `default` preset is worth, and whether every seed keeps moving.

python -m benchmarks.ablation ideas [--seeds N]
python -m benchmarks.ablation roaming [--seeds N]
"""

import argparse
import contextlib
import math
from typing import Any
from unittest import mock

import numpy as np

from dfql_ros.experiments.sweep import grid, run_all
from dfql_ros.tables import markdown
from dfql_ros.training.run import evaluate, train

#: The constants, in dfql_ros.learners.planning, that switch each idea off.
WITHOUT: dict[str, dict[str, Any]] = {
    "nothing": {},
    "the discount that follows the model": {"imagination.DOUBT": 0.0},
    "the trial": {"imagination.Imagination.trial": lambda *_: 0.0},
    "shaken fitting": {"model.JITTER": 0.0},
    "robust fitting": {"model.OUTLIER": 1e9},
    "dropping idle rules": {"tuner.IDLE": 0.0},
    "averaging": {"tuner.RECENCY": 1.0},
    "the pull to the best action": {"tuner.PULL": 0.0},
    "novelty and held actions": {"imagination.Imagination.seeking": False},
}
#: Each task's steps of training, and its episodes of scoring.
TASKS = {
    "wall_following": (1000, 1),
    "gym:Pendulum-v1": (1000, 10),
    "gym:MountainCar-v0": (2000, 10),
    "gym:Acrobot-v1": (2000, 10),
}
BEHAVIOURS = ("wall_following", "obstacle_avoidance", "optimum_path", "goal_seeking")
ROAMING_STEPS, TEST_STEPS = 3000, 1000
#: Rules are stuck if in so many steps the robot stays within a box of this diagonal, m.
WINDOW, CONFINED = 150, 0.15
TEST_SEED = 10_000


def score_without(idea: str, task: str, seed: int) -> float:
    steps, episodes = TASKS[task]
    with contextlib.ExitStack() as patches:
        for name, value in WITHOUT[idea].items():
            patches.enter_context(mock.patch(f"dfql_ros.learners.planning.{name}", value))
        run = train({"behaviour": task, "prior": "none", "seed": seed}, steps)
    test = evaluate(run.controller(), {"seed": TEST_SEED}, episodes=episodes)
    return float(np.mean([episode["reward"] for episode in test.log.finished]))


def smallest_extent(task: str, seed: int) -> float:
    """Return the diagonal of the smallest box that holds the frozen robot for WINDOW steps."""
    run = train({"behaviour": task, "seed": seed}, ROAMING_STEPS)
    test = evaluate(run.controller(), {"seed": TEST_SEED}, TEST_STEPS)
    places = test.log.trail.rows()[:, :2]
    windows = np.lib.stride_tricks.sliding_window_view(places, WINDOW, axis=0)
    return float(np.linalg.norm(np.ptp(windows, axis=2), axis=1).min())


def ideas(seeds: int, jobs: int | None) -> str:
    rows = []
    for idea in WITHOUT:
        scores = _results(score_without, jobs, idea=[idea], task=TASKS, seed=range(seeds))
        cells = [f"{np.median(row):.0f} ({row.min():.0f})" for row in scores.reshape(-1, seeds)]
        rows.append([idea, *cells])
    return markdown(["Without", *(f"{task}, {TASKS[task][0]} steps" for task in TASKS)], rows)


def roaming(seeds: int, jobs: int | None) -> str:
    rows = []
    for task in BEHAVIOURS:
        extents = _results(smallest_extent, jobs, task=[task], seed=range(seeds))
        rows.append([task, f"{np.sum(~(extents > CONFINED))} of {seeds}", f"{extents.min():.2f}"])
    return markdown(["Behaviour", "Seeds stuck", "Smallest extent, m"], rows)


def _results(function: Any, jobs: int | None, **axes: Any) -> Any:
    outcomes = run_all(function, grid(**axes), jobs=jobs)
    return np.array([math.nan if outcome.error else outcome.result for outcome in outcomes])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", choices=("ideas", "roaming"))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--jobs", type=int, help="processes; all cores if left out")
    arguments = parser.parse_args()
    table = ideas if arguments.table == "ideas" else roaming
    print(table(arguments.seeds, arguments.jobs))


if __name__ == "__main__":
    main()
