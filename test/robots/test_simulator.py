import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfql_ros.robots.arena import load_arena, parse_arena
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.profile import load_profile, parse_profile
from dfql_ros.robots.simulator import Flaws, Simulator

PROFILE = load_profile("khepera1")
PEN = load_arena("pen", PROFILE)
HALL = parse_arena("hall", {"walls": [[0, 0], [9, 0], [9, 9], [0, 9]], "start": [1, 1, 0]}, PROFILE)
SPEEDS = st.lists(st.tuples(st.floats(-1, 1), st.floats(-1, 1)), min_size=1, max_size=20)


def simulator(arena=HALL, seed=0, **flaws):
    return Simulator(PROFILE, arena, seed, Flaws(**flaws))


@given(SPEEDS, st.floats(0.01, 1.0))
def test_walls_cannot_be_passed_at_any_speed(speeds, duration):
    robot = simulator(PEN)
    for pair in speeds:
        robot.drive(*pair)
        robot.advance(duration)
        assert PEN.clearance(robot.pose.position) >= PROFILE.body.radius - 1e-9


@given(st.floats(0.03, 0.22), st.floats(0.03, 0.32), st.floats(-math.pi, math.pi))
def test_a_ray_ends_on_the_first_surface(x, y, heading):
    robot = simulator(PEN)
    robot.reset(Pose(x, y, heading))
    (distance,) = robot.cast(np.zeros((1, 1), complex), np.ones((1, 1), complex))
    if PEN.clearance(robot.pose.position) > 0 and distance < 0.1:
        along = [robot.pose.moved(share * distance, 0).position for share in np.linspace(0, 1, 9)]
        assert PEN.clearance(along.pop()) == pytest.approx(0, abs=1e-9)
        assert all(PEN.clearance(point) > -1e-9 for point in along)


def test_a_wall_stops_the_wheels_and_counts_as_a_contact():
    robot = simulator()
    robot.drive(-0.4, -0.4)
    readings = [robot.read() for _ in range(40)]
    assert readings[10].truth.contacts == 0 < readings[-1].truth.contacts
    assert readings[-1].wheel_speeds == pytest.approx((0, 0), abs=0.002)


def test_counts_follow_the_response_curve_and_come_back_as_ranges():
    robot = simulator()
    robot.reset(Pose(0.045, 1, math.pi))  # the front sensors are 20 mm from the wall
    readings = [robot.read() for _ in range(100)]
    counts = np.array([reading.counts for reading in readings])
    assert counts[:, 2].mean() == pytest.approx(509, abs=4)
    assert counts[:, 2].std() == pytest.approx(PROFILE.body.noise, rel=0.25)
    assert readings[0].ranges[2] == pytest.approx(0.018, abs=0.002)
    assert readings[0].ranges[6] > PROFILE.body.reach


def test_odometry_follows_the_true_path_up_to_slip():
    robot = simulator()
    robot.drive(0.08, 0.096)
    reading = [robot.read() for _ in range(30)][-1]
    assert reading.odometry == pytest.approx(Pose().moved(0.264, 0.048 / 0.053), abs=0.002)
    assert HALL.start.compose(reading.odometry)[:2] == pytest.approx(robot.pose[:2], abs=0.01)


def test_flaws_delay_commands_and_weaken_the_left_wheel():
    robot = simulator(delay=0.15, weak_wheel=0.1)
    robot.drive(0.08, 0.08)
    speeds = np.array([robot.read().wheel_speeds for _ in range(3)])
    assert speeds == pytest.approx(np.outer([0, 0.5, 1], [0.072, 0.08]), abs=0.001)


def test_stated_acceleration_limits_are_obeyed_in_speeding_up_braking_and_turning():
    limits = {"acceleration": 0.5, "turn_acceleration": 4, "slip": 0}
    robot = Simulator(parse_profile("mine", {**PROFILE.document, **limits}), HALL, 0, Flaws())
    robot.drive(0.4, 0.4)
    robot.advance(1.0)
    assert robot.pose.x - 1 == pytest.approx(0.4**2 / (2 * 0.5) + 0.2 * 0.4)
    robot.drive(0, 0)
    assert robot.advance(2.0) == pytest.approx((0.16, 0.16), abs=1e-4)
    robot.drive(-0.4, 0.4)
    robot.advance(0.5)
    assert robot.pose.heading == pytest.approx(4 * 0.5**2 / 2)


def test_a_restored_simulator_goes_on_exactly_alike():
    robot, twin = simulator(PEN, delay=0.15), simulator(PEN, seed=1, delay=0.15)
    robot.drive(0.04, 0.08)
    robot.read()
    twin.restore(robot.snapshot())
    for _ in range(50):
        mine, other = robot.read(), twin.read()
        assert (mine.truth, mine.counts.tolist()) == (other.truth, other.counts.tolist())
