"""Turning runs into plain data, and the seeds' data into arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dfql_ros.robots.arena import Arena, load_arena
from dfql_ros.robots.profile import load_profile
from dfql_ros.spaces import Floats
from dfql_ros.training.config import DEFAULT_ROBOT
from dfql_ros.training.run import Run

Result = dict[str, Any]


def by_episode(episodes: Sequence[Mapping[str, Any]]) -> Result:
    """Return the episodes' records as a list for each key."""
    return {key: [episode[key] for episode in episodes] for key in episodes[0]}


def trail(run: Run, steps: int) -> Floats:
    """Return where the robot was in its latest steps, to a tenth of a millimetre."""
    return run.log.trail.rows()[-steps:, :2].round(4)


def column(results: Sequence[Result], key: str) -> Floats:
    """Return one measure, with a row for each seed."""
    return np.array([result[key] for result in results], dtype=float)


def columns(cases: Mapping[str, Sequence[Result]], key: str) -> dict[str, Floats]:
    return {name: column(results, key) for name, results in cases.items()}


def means(values: Mapping[Any, Floats], style: str, *names: object) -> str:
    """Return the means of the named cases, or of all, as `name mean, name mean`."""
    return ", ".join(f"{name} {values[name].mean():{style}}" for name in names or values)


def arena(name: str) -> Arena:
    return load_arena(name, load_profile(DEFAULT_ROBOT))
