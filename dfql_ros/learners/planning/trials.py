"""The real results of one set of rules, and how two such records compare."""

import math
from typing import NamedTuple

import numpy as np

from dfql_ros.spaces import Floats

#: The columns of a record, which has a row for each trial.
REWARD, STEPS, ENDS, FAILURES, DEFEATS, ARRIVALS, COMPROMISES = COLUMNS = range(7)
#: A score is the reward to be expected of a run that lasts about this long, unless it ends first.
HORIZON = 200


class Comparison(NamedTuple):
    lead: float
    standard_error: float


def no_trials() -> Floats:
    return np.zeros((0, len(COLUMNS)))


def score(trials: Floats) -> float:
    """One measure for all tasks: it favours lasting if steps pay, and arriving if they cost."""
    return float(trials[:, REWARD].sum() / _exposure(trials).sum())


def rate(trials: Floats, column: int) -> float:
    """Return a column's sum per step."""
    return float(trials[:, column].sum() / trials[:, STEPS].sum())


def compare(one: Floats, other: Floats) -> Comparison:
    """The error is infinite until there are trials enough to estimate it."""
    squares = sum(
        float(((each[:, REWARD] - score(each) * _exposure(each)) ** 2 / _exposure(each)).sum())
        for each in (one, other)
    )
    freedom = len(one) + len(other) - 2
    variance = squares / freedom if freedom else math.inf
    spread = 1 / _exposure(one).sum() + 1 / _exposure(other).sum()
    return Comparison(score(one) - score(other), math.sqrt(variance * spread))


def _exposure(trials: Floats) -> Floats:
    return trials[:, ENDS] + trials[:, STEPS] / HORIZON
