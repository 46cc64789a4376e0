import numpy as np
import pytest

pytest.importorskip("gymnasium")

from benchmarks import ours
from benchmarks.levels import TASKS, Curve, score


def pump(observations):
    """Push the mountain car the way it is going, which gets there, but not in 110 steps."""
    return 2 * (observations[:, 1] > 0)


def test_a_policy_short_of_the_level_has_not_reached_it():
    curve = Curve(TASKS["MountainCar-v0"])
    curve.add(1500, 0, pump)
    assert -200 < curve.points[0]["score"] < -110
    assert not curve.reached
    assert [curve.due(steps) for steps in (1999, 2000)] == [False, True]


def test_our_rules_score_in_the_peers_environment_as_in_our_own():
    run = ours.start("dfql", "l_room", 100, preset="paper").advance(300)
    rules = run.controller().rule_base
    theirs = score(TASKS["l_room"], lambda observations: rules.predict(observations) / 30)
    assert np.isclose(theirs, ours.test(TASKS["l_room"], run.controller())["score"])
