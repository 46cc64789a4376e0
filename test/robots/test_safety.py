import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dfql_ros.files import shipped
from dfql_ros.robots.arena import load_arena
from dfql_ros.robots.backends import open_driver
from dfql_ros.robots.driver import STOP, Command, Fault
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.profile import load_profile
from dfql_ros.robots.safety import SafetyFilter
from dfql_ros.robots.simulator import Flaws

AHEAD = Command(0.08, 0.0)


def guarded(robot="khepera1", arena="square", seed=0, **flaws):
    profile = load_profile(robot)
    driver = open_driver("sim", profile, load_arena(arena, profile), "", seed, Flaws(**flaws))
    safety = SafetyFilter(driver)
    safety.sense()
    return safety


def step(safety, command):
    safety.command(command)
    return safety.sense()


@pytest.mark.parametrize("robot", shipped("robot"))
def test_random_commands_touch_nothing_in_any_arena(robot):
    rng, blocked = np.random.default_rng(0), 0
    for arena in shipped("arena"):
        for delay in (0.0, 0.1):
            safety = guarded(robot, arena, delay=delay)
            speed = safety.profile.step / safety.driver.period
            for _ in range(20):
                command = Command(speed * rng.uniform(-3, 3), rng.choice([0, 1, 8]) * rng.normal())
                blocked += sum(step(safety, command).blocked for _ in range(rng.integers(1, 20)))
            assert safety.driver.contacts == 0, (arena, delay)
    assert blocked > 100


@settings(max_examples=40)
@given(st.floats(-math.pi, math.pi), st.floats(-1, 1), st.sampled_from([0.0, 0.1]))
def test_a_wall_is_not_touched_at_any_angle_or_speed(heading, speed, delay):
    safety = guarded(delay=delay)
    safety.reset(Pose(0.3, 0.08, heading))
    for _ in range(80):
        frame = step(safety, Command(speed, 0.0))
    assert frame.truth.contacts == 0


def test_a_blocked_robot_can_turn_and_back_away():
    safety = guarded()
    while not (frame := step(safety, AHEAD)).blocked:
        assert frame.applied == AHEAD
    assert (frame.requested, frame.applied) == (AHEAD, STOP)
    assert not step(safety, Command(0.0, 0.5)).blocked
    assert not step(safety, Command(-0.08, 0.0)).blocked


def test_too_fast_a_command_keeps_its_arc():
    applied = step(guarded(), Command(5.0, 10.0)).applied
    assert applied == pytest.approx((0.16, 0.32))


@pytest.mark.parametrize("command", [(math.nan, 0), (0, math.inf), (math.inf, -math.inf)])
def test_what_is_not_a_number_means_stop(command):
    assert step(guarded(), Command(*command)).applied == STOP


def test_the_wheels_stop_half_a_second_after_the_last_command():
    safety = guarded()
    safety.command(AHEAD)
    frames = [safety.sense() for _ in range(7)]
    assert [frame.applied for frame in frames] == [AHEAD] * 5 + [STOP] * 2
    assert frames[-1].fault == Fault.WATCHDOG
    assert frames[-1].odometry.x == pytest.approx(0.04, abs=0.001)


def test_the_emergency_stop_latches_and_its_release_starts_nothing():
    safety = guarded()
    step(safety, AHEAD)
    safety.set_stopped(True)
    frame = step(safety, AHEAD)
    assert (frame.applied, frame.fault) == (STOP, Fault.STOPPED)
    safety.set_stopped(False)
    assert safety.sense().applied == STOP
    assert step(safety, AHEAD).applied == AHEAD


def test_one_invalid_range_stops_the_robot_until_it_sees_again():
    safety = guarded()
    read = safety.driver.read
    safety.driver.read = lambda: read()._replace(ranges=np.array([1.0] * 7 + [math.nan]))
    assert step(safety, AHEAD).fault == Fault.BLIND
    assert step(safety, Command(0.0, 1.0)).applied == STOP
    del safety.driver.read
    step(safety, AHEAD)
    assert step(safety, AHEAD).applied == AHEAD


def test_stalled_wheels_are_stopped_and_tried_again_later():
    safety = guarded()
    step(safety, AHEAD)
    safety.driver._roll = lambda *_: 0.0
    frames = [step(safety, AHEAD) for _ in range(8)]
    assert {frame.fault for frame in frames} == {Fault.STALLED}
    assert {frame.applied for frame in frames[4:]} == {STOP}
    del safety.driver._roll
    frame = [step(safety, AHEAD) for _ in range(10)][-1]
    assert (frame.applied, frame.fault) == (AHEAD, Fault.NONE)


def test_a_robot_that_obeys_late_is_not_taken_for_stalled():
    safety = guarded(delay=0.1)
    assert not any(step(safety, command).fault for command in [STOP, AHEAD] * 20)
    assert safety.lag == pytest.approx(1, abs=0.05)
