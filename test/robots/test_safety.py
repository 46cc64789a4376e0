import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.contacts import drive_at_random
from dfql_ros.files import shipped
from dfql_ros.robots.arena import load_arena, parse_arena
from dfql_ros.robots.backends import open_driver
from dfql_ros.robots.driver import STOP, Command, Fault
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.profile import load_profile, parse_profile
from dfql_ros.robots.safety import SafetyFilter, SafetySettings
from dfql_ros.robots.simulator import Flaws, Simulator
from dfql_ros.training.run import train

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


def heavy(**changes):
    """A robot that would make an ordinary step at 0.44 m/s, and brakes at 1 m/s^2."""
    ring = [[0.16 * math.cos(a), 0.16 * math.sin(a), a] for a in np.radians(range(0, 360, 30))]
    document = {"radius": 0.16, "wheel_base": 0.24, "max_speed": 1.0, "reach": 0.32}
    return parse_profile("heavy", document | {"sensors": ring, "acceleration": 1.0} | changes)


def in_hall(profile, start, driven=None, settings=None, **flaws):
    """`driven` is the profile that the simulated robot really obeys."""
    walls = [[0, 0], [8, 0], [8, 8], [0, 8]]
    arena = parse_arena("mine", {"walls": walls, "start": list(start)}, profile)
    driver = Simulator(driven or profile, arena, 0, Flaws(**flaws))
    driver.profile, driver.period = profile, profile.period()
    safety = SafetyFilter(driver, settings=settings)
    safety.sense()
    return safety


@pytest.mark.parametrize("delay", [0.0, 0.1])
@pytest.mark.parametrize("robot", shipped("robot"))
def test_random_commands_touch_nothing_in_any_arena(robot, delay):
    contacts, refused, _ = drive_at_random(load_profile(robot), 2000, 0, delay)
    assert contacts == 0
    assert 100 < refused < 1800


@settings(max_examples=25)
@given(st.floats(2.2, 4.1), st.floats(0.2, 1), st.sampled_from([0.2, 1, 3]), st.booleans())
def test_a_robot_that_brakes_slowly_halts_short_of_the_wall(heading, speed, braking, late):
    safety = in_hall(heavy(acceleration=braking), (1, 4, heading), delay=0.1 * late)
    frames = [step(safety, Command(speed, 0.0)) for _ in range(110)]
    assert frames[-1].truth.contacts == 0
    assert frames[-1].blocked
    assert not any(frame.fault for frame in frames)


def test_a_robot_that_states_no_limit_is_taken_to_brake_at_half_a_metre_per_second_squared():
    safety = in_hall(heavy(acceleration=0), (3, 4, math.pi), driven=heavy(acceleration=0.5))
    frames = [step(safety, Command(1.0, 0.0)) for _ in range(60)]
    assert frames[-1].blocked
    assert frames[-1].truth.contacts == 0


def test_haste_is_allowed_along_a_wall_and_cut_down_towards_one():
    profile = heavy(acceleration=3)
    ordinary = profile.step / profile.period()
    along = in_hall(profile, (1, 0.36, 0))
    assert [step(along, Command(1.0, 0.0)) for _ in range(9)][-1].applied.linear > 1.5 * ordinary
    towards = in_hall(profile, (1, 4, math.pi))
    speeds = [step(towards, Command(1.0, 0.0)).applied.linear for _ in range(20)]
    assert all(speed == 0 or speed >= ordinary - 1e-9 for speed in speeds)
    assert speeds[-1] == 0 < next(speed for speed in speeds[::-1] if speed) < max(speeds)


def test_wheels_that_reverse_slowly_are_not_taken_for_stalled():
    safety = in_hall(heavy(acceleration=0.5), (4, 4, 0))
    for steps in range(1, 9):
        for speed in (0.25, -0.25):
            assert not any(step(safety, Command(speed, 0.0)).fault for _ in range(steps))


def test_a_robot_does_not_back_into_a_corner_that_no_sensor_looks_at():
    profile = load_profile("khepera1")
    post = {"polygon": [[0.2, 0.06], [0.2, 0.035], [0.195, 0.035], [0.195, 0.06]]}
    document = {"walls": [[0, 0], [1, 0], [1, 1], [0, 1]], "start": [0.4, 0.08, 0]}
    arena = parse_arena("mine", document | {"obstacles": [post]}, profile)
    safety = SafetyFilter(Simulator(profile, arena, 0, Flaws()))
    safety.reset(Pose(0.4, 0.06, -0.12))  # a wall is in sight, so this is not the open
    safety.sense()
    frames = [step(safety, Command(-0.08, 0.0)) for _ in range(40)]
    assert not frames[0].blocked
    assert frames[-1].blocked
    assert frames[-1].truth.contacts == 0


@pytest.mark.parametrize("robot", shipped("robot"))
def test_a_robot_reverses_freely_in_the_open(robot):
    safety = in_hall(load_profile(robot), (7, 4, 0))
    speed = safety.profile.step / safety.driver.period
    assert not any(step(safety, Command(-speed, 0.0)).blocked for _ in range(40))


@pytest.mark.parametrize("robot", ["khepera1", "turtlebot3"])
def test_a_robot_reverses_along_a_wall_the_way_it_came(robot):
    profile = parse_profile(robot, {**load_profile(robot).document, "slip": 0})
    speed = profile.step / profile.period()
    beside_wall = profile.body.radius + 0.6 * profile.body.reach
    safety = in_hall(profile, (1, beside_wall, 0))
    moves = [speed] * 40 + [-speed] * 25
    assert not any(step(safety, Command(move, 0.0)).blocked for move in moves)


def test_a_robot_with_no_sensor_behind_does_not_reverse():
    safety = in_hall(heavy(sensors=[[0.16, 0, 0]]), (4, 4, 0))
    assert step(safety, Command(-0.1, 0.0)).blocked


def test_a_command_holds_for_a_whole_step_of_a_slow_robot():
    profile = parse_profile("slow", {**load_profile("khepera1").document, "max_speed": 0.04})
    safety = in_hall(profile, (4, 4, 0))
    safety.command(Command(0.02, 0.0))
    safety.driver.advance(1.2 * profile.period())
    safety.watch()
    assert safety.applied != STOP
    safety.driver.advance(0.3 * profile.period())
    safety.watch()
    assert safety.applied == STOP


def test_margins_and_time_outs_are_settings():
    def gap_and_frames(settings):
        safety = in_hall(load_profile("khepera1"), (0.2, 4, math.pi), settings=settings)
        safety.command(AHEAD)
        held = sum(safety.sense().applied == AHEAD for _ in range(8))
        return [step(safety, AHEAD) for _ in range(30)][-1].truth.pose.x, held

    usual, other = map(gap_and_frames, (None, SafetySettings(command_timeout=0.2, margin=0.3)))
    assert other[0] > usual[0] + 0.005
    assert (usual[1], other[1]) == (5, 2)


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
    safety = in_hall(load_profile("khepera1"), (4, 4, 0))
    speed, turn = step(safety, Command(5.0, 10.0)).applied
    assert turn == pytest.approx(2 * speed)
    assert 0.1 * speed + speed**2 / (2 * 0.5) == pytest.approx(0.05)  # it halts within its reach
    assert speed == pytest.approx(safety.profile.longest_step * AHEAD.linear)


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
    assert safety.wheels.lag == pytest.approx(1, abs=0.05)


def test_a_margin_given_as_a_parameter_reaches_the_filter_and_the_rule_file():
    run = train({"learner": "random", "safety.margin": "0.25"}, steps=1)
    assert run.env.robot.settings.margin == run.controller().parameters["safety.margin"] == 0.25
