"""Each cause is tested on a run that was broken in that way."""

import dataclasses

import numpy as np
import pytest

from dfql_ros.episodes import failure_rate
from dfql_ros.experiments.records import record_of
from dfql_ros.fuzzy.text_reader import read_rules
from dfql_ros.inspection.diagnosis import FEW_FAILURES, diagnose
from dfql_ros.tasks.wall_following import WallFollowing
from dfql_ros.training.run import train

MINUTE = 600  # of a robot's time, in steps
INPUTS = ["left", "front_left", "ahead_left", "ahead_right"]


def record(steps=MINUTE, **values):
    return record_of(train({"preset": "paper", **values}, steps).capture())


@pytest.fixture(scope="module")
def healthy():
    return record()


def test_a_healthy_run_is_blamed_for_nothing(healthy):
    diagnosis = diagnose(healthy)
    assert diagnosis.verdict in ("starting", "improving")
    assert not diagnosis.causes


@pytest.mark.parametrize("sensor", range(4))
def test_a_dead_sensor_is_named_within_a_minute(sensor):
    diagnosis = diagnose(record(**{"sim.dead_sensor": sensor}))
    assert diagnosis.causes[0].startswith(f"{INPUTS[sensor]} never changes")


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_saturated_sensor_is_named(monkeypatch, preset):
    observe = WallFollowing.observe
    monkeypatch.setattr(WallFollowing, "observe", lambda *a: np.maximum(observe(*a), [0, 0, 0, 1]))
    assert "ahead_right is saturated" in str(diagnose(record(400, preset=preset)))


def test_circling_is_named_though_nothing_fails(monkeypatch):
    monkeypatch.setattr(WallFollowing, "failed", lambda *_: False)
    monkeypatch.setattr(WallFollowing, "reflex", lambda *_: None)
    monkeypatch.setattr(WallFollowing, "reward", lambda _, before, turn, after: turn[0] / 30)
    monkeypatch.setattr(WallFollowing, "actions", [20, 25, 30])
    diagnosis = diagnose(record(prior="none"))
    assert diagnosis.verdict == "stuck"
    assert "circling" in str(diagnosis)
    assert "to the right" in str(diagnosis)


def test_a_reward_that_never_varies_is_named(monkeypatch):
    monkeypatch.setattr(WallFollowing, "reward", lambda *_: 0.0)
    diagnosis = diagnose(record())
    assert diagnosis.verdict == "stuck"
    assert "the reward never varies" in str(diagnosis)


def test_a_steady_cost_for_each_step_is_no_fault():
    car = record(2500, behaviour="mountain_car", learner="rl_hnfp", preset="default")
    assert not diagnose(car).causes


def test_a_full_list_is_not_blamed_while_it_is_too_early_to_tell():
    early = record(400, prior="none")
    rules = "SET left is near: rising from 0.4 to 0.5\n" + 7 * "IF left is near THEN turn 9\n"
    full = read_rules(rules + "ELSE turn -9", early.spaces)
    early = dataclasses.replace(
        early, rule_base=full, parameters=early.parameters | {"max_rules": 8}
    )
    assert failure_rate([early.current]) > FEW_FAILURES
    assert diagnose(early)[::2] == ("starting", [])


def test_the_rule_limit_is_named():
    diagnosis = diagnose(record(prior="none", max_rules=1))
    assert diagnosis.verdict == "stuck"
    assert "the rule limit of 1 is reached" in str(diagnosis)


@pytest.mark.parametrize(
    ("failures", "verdict"),
    [
        (np.linspace(60, 5, 30), "improving"),
        ([60, 40, 20, *[2] * 27], "converged"),
        ([1] * 30, "converged"),
        ([60] * 30, "stuck"),
        (np.linspace(20, 60, 30), "stuck"),
    ],
)
def test_the_verdict_follows_the_episodes(healthy, failures, verdict):
    counts = np.array(failures) + np.random.default_rng(0).integers(0, 4, 30)
    usual = {"steps": 1000, "learner_steps": 900, "success": None}
    episodes = [usual | {"failures": count, "reward": 80 - 3 * count} for count in counts]
    longer = dataclasses.replace(healthy, finished=episodes, steps=30_000)
    assert diagnose(longer).verdict == verdict
    assert diagnose(longer, learning=False).verdict == "fixed"
