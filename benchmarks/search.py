"""The search for the deep learners' settings on wall following, on a seed that is not reported."""

from pathlib import Path

from benchmarks import deep
from dfql_ros.experiments.sweep import grid, run_all
from dfql_ros.tables import markdown

AXES = {"learning_rate": [3e-4, 1e-3, 3e-3, 1e-2], "gamma": [0.9, 0.99]}
CANDIDATES = [
    *grid(learner=["SAC"], steps=[3000], **AXES),
    *grid(learner=["SAC"], steps=[3000], **AXES | {"learning_rate": [3e-2]}),
    *grid(learner=["DroQ"], steps=[1000], learning_rate=[1e-3, 3e-3, 1e-2], gamma=[0.9]),
    *grid(learner=["PPO"], steps=[10_000], **AXES, n_steps=[256, 1024]),
]


def table(folder: Path, jobs: int | None) -> str:
    """Return each candidate's steps and score when it reached the level, or its limit."""
    runs = [candidate | {"task": "l_room", "seed": 100} for candidate in CANDIDATES]
    rows = []
    for outcome in run_all(deep.learn, runs, directory=folder / "search", jobs=jobs):
        last = outcome.result[-1]
        settings = ", ".join(f"{name} {value}" for name, value in outcome.settings.items())
        rows.append([settings, last["steps"], f"{last['score']:.1f}"])
    return markdown(["Settings", "Steps", "Score"], rows)
