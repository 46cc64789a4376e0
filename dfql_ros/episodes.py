"""Measures of a run's episodes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any


def failure_rate(episodes: Sequence[Mapping[str, Any]]) -> float:
    """Return the failures per 1000 steps that the learner chose; NaN if it chose none."""
    chosen = sum(episode["learner_steps"] for episode in episodes)
    failures = sum(episode["failures"] for episode in episodes)
    return float(1000 * failures / chosen) if chosen else math.nan
