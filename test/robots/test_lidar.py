import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mock_base import hall

from dfql_ros.robots import lidar as lidars
from dfql_ros.robots.arena import load_arena
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.lidar import LidarSimulator, Scan, resolved
from dfql_ros.robots.profile import load_profile, parse_profile
from dfql_ros.robots.simulator import Flaws

BURGER = load_profile("turtlebot3")
LEFT, AHEAD, RIGHT, BEHIND = map(BURGER.sensor_towards, (90, 10, -90, 180))
RADIUS = BURGER.body.radius


def sector_ranges(profile, scan, **keywords):
    return lidars.sector_ranges(profile, resolved(profile, scan), **keywords)


def wall_scan(gap, bearing, beams=360, first=0.0, span=math.tau, profile=BURGER):
    """A scan of one endless wall, `gap` from the rim, in REP-117's form."""
    lidar = profile.lidar
    angles = first + span / beams * np.arange(beams)
    facing = np.cos(lidar.heading + (-angles if lidar.upside_down else angles) - bearing)
    apart = RADIUS + gap - lidar.x * math.cos(bearing) - lidar.y * math.sin(bearing)
    ranges = apart / np.maximum(facing, 1e-9)
    ranges = np.where(ranges > 3.5, math.inf, np.where(ranges < 0.12, -math.inf, ranges))
    return Scan(first, span / beams, 0.12, 3.5, ranges)


def with_zeros(scan):
    return scan._replace(ranges=np.where(np.isfinite(scan.ranges), scan.ranges, 0.0))


@given(
    beams=st.integers(60, 2000),
    first=st.floats(-7, 7),
    clockwise=st.booleans(),
    mount=st.tuples(st.floats(-0.05, 0.05), st.floats(-0.05, 0.05), st.floats(-3.1, 3.1)),
    upside_down=st.booleans(),
)
def test_sectors_follow_the_angles_and_the_mounting(beams, first, clockwise, mount, upside_down):
    lidar = dict(zip(("x", "y", "heading"), mount, strict=True), upside_down=upside_down)
    profile = parse_profile("mine", {**BURGER.document, "lidar": lidar})
    span = -math.tau if clockwise else math.tau
    ranges = sector_ranges(profile, wall_scan(0.1, math.pi / 2, beams, first, span, profile))
    assert ranges[LEFT] == pytest.approx(0.1, abs=0.001)
    assert ranges[RIGHT] == math.inf


def test_a_scan_coarser_than_the_sectors_leaves_none_blind():
    ranges = sector_ranges(BURGER, wall_scan(0.1, math.pi / 2, beams=8))
    assert not np.isnan(ranges).any()
    assert ranges[LEFT] == pytest.approx(0.1, abs=0.005)


def test_a_single_beam_on_a_chair_leg_is_seen_in_any_direction():
    for beam in range(360):
        ranges = np.full(360, math.inf)
        ranges[beam] = 0.2
        assert sector_ranges(BURGER, Scan(0, math.tau / 360, 0.12, 3.5, ranges)).min() < 0.13


@pytest.mark.parametrize("junk", [math.nan, 0.0, 0.003, -1.0, 65.535])
def test_scattered_beams_without_an_echo_change_nothing(junk):
    scan = wall_scan(0.1, math.pi / 2)
    clean = sector_ranges(BURGER, scan)
    scan.ranges[::3] = junk
    ranges = sector_ranges(BURGER, scan)
    assert np.minimum(ranges, 0.2) == pytest.approx(np.minimum(clean, 0.2), abs=0.005)


def test_a_sector_of_nan_is_invalid_and_one_of_minus_infinity_is_touching():
    scan = wall_scan(0.1, -math.pi / 2)
    scan.ranges[60:120], scan.ranges[160:200] = math.nan, -math.inf
    ranges = sector_ranges(BURGER, scan)
    assert math.isnan(ranges[LEFT])
    assert ranges[BEHIND] == pytest.approx(0)
    assert ranges[RIGHT] == pytest.approx(0.1, abs=0.001)


@pytest.mark.parametrize("range_min", [0.12, 0.0])  # as an LDS-01 and an LDS-02 report it
def test_zeros_are_clear_towards_open_space_and_near_within_the_blind_zone(range_min):
    scan = with_zeros(wall_scan(0.015, math.pi))._replace(range_min=range_min)
    assert scan.ranges[0] == scan.ranges[180] == 0
    ranges = sector_ranges(BURGER, scan)
    assert ranges[AHEAD] == math.inf
    assert ranges[BEHIND] == pytest.approx(0.015, abs=0.003)


@pytest.mark.parametrize("ranges", [[0.0] * 360, [math.nan] * 360, []])
def test_a_scan_with_no_echo_at_all_is_blind(ranges):
    scan = Scan(0.0, math.tau / 360, 0.12, 3.5, np.array(ranges))
    assert np.isnan(sector_ranges(BURGER, scan)).all()


def test_sectors_outside_a_partial_scan_have_no_range():
    ranges = sector_ranges(BURGER, wall_scan(0.1, 0, first=-math.pi / 2, span=math.pi))
    assert np.isnan(ranges[[LEFT, AHEAD, RIGHT, BEHIND]]).tolist() == [False, False, False, True]


def test_the_end_of_a_wall_at_the_blind_zone_is_not_drawn_out_across_open_space():
    ranges = np.zeros(360)
    ranges[90:150] = 0.18 / np.cos(np.radians(range(60)))
    assert sector_ranges(BURGER, Scan(0, math.tau / 360, 0.12, 3.5, ranges))[AHEAD] == math.inf


def test_an_old_scan_is_moved_to_where_the_robot_is_now():
    ranges = sector_ranges(BURGER, wall_scan(0.15, 0), moved=Pose(0.05, 0, -math.pi / 2))
    assert ranges[LEFT] == pytest.approx(0.1, abs=0.001)


def test_the_simulator_senses_through_its_scan():
    simulator = LidarSimulator(BURGER, load_arena("l_room", BURGER), 0, Flaws())
    reading = simulator.read()
    assert len(simulator.scan.ranges) == 360
    assert simulator.scan.ranges[90] == pytest.approx(0.2, abs=0.02)
    assert simulator.scan.ranges[180] == pytest.approx(0.8 - 0.032, abs=0.02)
    assert (reading.ranges == sector_ranges(BURGER, simulator.scan)).all()


def test_the_simulator_remembers_a_corner_in_the_blind_zone_also_after_a_restore():
    wedge = {"polygon": [[1.0, 1.0], [0.7, 1.3], [0.4, 1.0], [0.7, 0.7]]}
    arena = hall([1.3, 1.0, 0.0], 3, [wedge])
    robot, twin = (LidarSimulator(BURGER, arena, seed, Flaws()) for seed in (0, 1))
    robot.drive(-0.04, -0.04)
    for _ in range(12):
        robot.read()
    robot.drive(0.0, 0.0)
    twin.restore(robot.snapshot())
    ranges = robot.read().ranges
    assert ranges[BEHIND] == pytest.approx(robot.pose.x - 1.0 - RADIUS, abs=0.015)
    assert ranges.tolist() == twin.read().ranges.tolist()
