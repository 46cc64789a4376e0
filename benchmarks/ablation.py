"""What each device of the `default` preset is worth."""

from pathlib import Path
from typing import Any

from benchmarks import ours
from benchmarks.settling import spread
from benchmarks.steps import FEWER_SEEDS, OURS, results
from dfql_ros.experiments.sweep import grid
from dfql_ros.tables import markdown

STEPS = {"l_room": 2000, "Pendulum-v1": 750, "MountainCar-v0": 3000, "optimum_path": 4000}
#: The settings that switch each device off, and the tasks that it is there for.
WITHOUT: dict[str, tuple[dict[str, Any], tuple[str, ...]]] = {
    "nothing": ({}, tuple(STEPS)),
    "races": ({"race_steps": 0}, ("l_room", "Pendulum-v1")),
    "terms": ({"max_terms": 0}, ("l_room", "Pendulum-v1")),
    "robust fitting": ({"outlier_error": 10**6}, ("l_room", "Pendulum-v1")),
    "the discount that follows the model": ({"error_discount": 0}, ("l_room",)),
    "starts before failures": ({"failure_share": 0}, ("l_room",)),
    "optimism": ({"optimism": 0}, ("l_room",)),
    "novelty": ({"novelty": False}, ("MountainCar-v0",)),
    "input noise": ({"input_noise": 0}, ("optimum_path",)),
}


def table(folder: Path, jobs: int | None) -> str:
    rows = []
    for device, (settings, tasks) in WITHOUT.items():
        cells = dict.fromkeys(STEPS, "")
        for task in tasks:
            runs = grid(learner=[OURS], task=[task], seed=FEWER_SEEDS, steps=[STEPS[task]])
            curves = results(
                ours.learn, [run | settings for run in runs], folder / "ablation", jobs
            )
            cells[task] = spread([curve[-1]["score"] for curve in curves])
        rows.append([device, *cells.values()])
    return markdown(["Without", *(f"{task}, {steps} steps" for task, steps in STEPS.items())], rows)
