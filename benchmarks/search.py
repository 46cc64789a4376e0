"""The search for the deep learners' settings on wall following, on a seed that is not reported."""

from pathlib import Path

import numpy as np

from benchmarks import deep
from dfql_ros.experiments.sweep import grid, run_all
from dfql_ros.tables import markdown

AXES = {"learning_rate": [3e-4, 1e-3, 3e-3, 1e-2], "gamma": [0.9, 0.99]}
CANDIDATES = [
    *grid(learner=["SAC"], steps=[3000], **AXES),
    *grid(learner=["SAC"], steps=[3000], **AXES | {"learning_rate": [3e-2]}),
    *grid(learner=["PPO"], steps=[10_000], **AXES, n_steps=[256, 1024]),
]


def table(folder: Path, jobs: int | None) -> str:
    """Return each candidate's median score over the second half of its run."""
    runs = [candidate | {"task": "l_room", "seed": 100} for candidate in CANDIDATES]
    rows = []
    for outcome in run_all(deep.learn, runs, directory=folder / "search", jobs=jobs):
        late = [point["score"] for point in outcome.result[len(outcome.result) // 2 :]]
        settings = ", ".join(f"{name} {value}" for name, value in outcome.settings.items())
        rows.append([settings, f"{np.median(late):.1f}", f"{max(late):.1f}"])
    return markdown(["Settings", "Median late score", "Best"], rows)
