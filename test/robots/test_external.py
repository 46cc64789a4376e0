"""The external driver on a mock base, in simulated time. test_external_bridge.py adds ROS."""

import math
from functools import partial

import numpy as np
import pytest
from mock_base import BURGER, MockBase, burger, hall

from dfql_ros.episodes import failure_rate
from dfql_ros.errors import InputError, RobotError
from dfql_ros.robots.arena import parse_arena
from dfql_ros.robots.driver import STOP, Command, Fault
from dfql_ros.robots.external import ExternalDriver, ExternalSettings
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.profile import load_profile
from dfql_ros.robots.safety import SafetyFilter
from dfql_ros.robots.trial_moves import TrialMoves
from dfql_ros.training.config import resolve
from dfql_ros.training.make import make_agent, make_pilot, make_task

FORWARD = Command(0.09, 0.0)
LIDARS = ["lds01", "lds02", "ld06", "rep117"]
AHEAD = BURGER.sensor_towards(10)


class Rig:
    """Does the bridge node's job: odometry at 20 Hz, scans at 5 Hz, a frame every period."""

    def __init__(self, base=None, profile=BURGER, spoil=lambda scan: scan, **settings):
        self.base = base = base or MockBase()
        self.overriding = False
        settings = ExternalSettings(**settings)
        self.driver = ExternalDriver(profile, settings, self.send, lambda: base.time)
        self.ticks_in_a_step = round(self.driver.period / 0.05)
        self.tick_time = self.driver.period / self.ticks_in_a_step
        self.filter = SafetyFilter(self.driver)
        self.muted, self.ticks, self.spoil = set(), 0, spoil
        #: By topic: what its computer's clock reads at our 0, and how long its messages take.
        self.clocks, self.delays = {"odom": 1e9, "scan": 1e9}, {"odom": 0.0, "scan": 0.0}
        self.on_the_way = []
        self.step()

    def send(self, command):
        if not self.overriding:
            self.base.follow(command)

    def publish(self, topic, receiver, message):
        if topic not in self.muted:
            delivery = partial(receiver, message, stamp=self.base.time + self.clocks[topic])
            self.on_the_way.append((self.base.time + self.delays[topic], delivery))

    def tick(self):
        self.publish("odom", self.driver.on_odometry, self.base.roll(self.tick_time))
        if self.ticks % 4 == 0:
            self.publish("scan", self.driver.on_scan, self.spoil(self.base.real_scan()))
        for entry in [entry for entry in self.on_the_way if entry[0] <= self.base.time]:
            self.on_the_way.remove(entry)
            entry[1]()
        self.ticks += 1
        self.driver.refresh()
        self.filter.watch()

    def step(self, command=None):
        if command:
            self.filter.command(command)
        for _ in range(self.ticks_in_a_step):
            self.tick()
        return self.filter.sense()

    def learn(self, steps, **values):
        config = resolve({"robot": self.driver.profile.name, "backend": "external", **values})
        behaviour = make_task(config)
        pilot, agent = make_pilot(config, behaviour), make_agent(config, behaviour.spaces)
        pilot.begin(behaviour.arena.start)
        result = pilot.sense(self.step(STOP))
        for _ in range(steps):
            command = pilot.command(agent.act(result))
            agent.update()
            agent.observe(result := pilot.sense(self.step(command)))
        return agent.log


@pytest.mark.parametrize("odometry", ["odom", "none"])
def test_wall_following_is_learned_on_a_lagging_base_with_old_scans(odometry):
    rig = Rig(odom_topic=odometry)
    journal = rig.learn(900, preset="paper", prior="none", **{"task.episode_steps": 300})
    assert rig.base.contacts == 0
    assert journal.steps == 900  # no step was taken for a fault
    assert failure_rate(journal.episodes[-1:]) < 25  # random actions make about 250


def test_the_base_is_stopped_at_first_and_when_commands_cease_and_then_left_alone():
    rig = Rig()
    assert rig.base.commands[0] == STOP
    rig.step(FORWARD)
    assert rig.base.command == pytest.approx(FORWARD)
    assert rig.step().fault == Fault.WATCHDOG
    assert rig.base.command == STOP
    for _ in range(3):
        rig.step()
    sent = len(rig.base.commands)
    rig.step()
    assert len(rig.base.commands) == sent


@pytest.mark.parametrize("steps_before", [1, 2, 3, 4])  # each phase of the scans
@pytest.mark.parametrize(("topic", "fault"), [("scan", Fault.BLIND), ("odom", Fault.LINK)])
def test_a_silent_topic_stops_the_base_in_time_and_is_named(topic, fault, steps_before):
    rig = Rig()
    for _ in range(steps_before):
        rig.step(FORWARD)
    rig.muted.add(topic)
    reached = rig.base.pose.position
    frames = [rig.step(FORWARD) for _ in range(4)]
    assert abs(rig.base.pose.position - reached) < 0.7 * FORWARD.linear
    assert frames[-1].fault == fault
    assert rig.driver.trouble == f"no messages on {topic}"
    rig.muted.clear()
    assert [rig.step(FORWARD).fault for _ in range(3)][-1] == Fault.NONE


@pytest.mark.parametrize("odometry", ["odom", "none"])
def test_a_scan_is_placed_where_the_robot_was_in_the_middle_of_its_sweep(odometry):
    rig = Rig(MockBase(delay=0.0), odom_topic=odometry)
    rig.base._limits = STOP
    rig.muted.add("scan")
    rig.base.reset(Pose(0.21, 1.0, math.pi))  # facing a wall, 0.1 m from the rim
    scan = rig.base.sweep()
    rig.driver.drive(*Command(0.0, -math.pi / 2 / (2 * rig.tick_time)).wheel_speeds(0.16))
    rig.driver.on_scan(scan)
    rig.tick()
    rig.tick()
    rig.driver.on_scan(scan, duration=4 * rig.tick_time)
    assert rig.driver.read().ranges[BURGER.sensor_towards(90)] == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize(
    "fields",
    [
        {"ranges": np.zeros(360)},
        {"ranges": np.full(360, math.nan)},
        {"range_max": 0.0},
        {"angle_increment": math.nan},
    ],
)
def test_a_scan_that_says_nothing_stops_the_base(fields):
    rig = Rig()
    rig.spoil = lambda scan: scan._replace(**fields)
    assert rig.step(FORWARD).fault == Fault.BLIND
    assert rig.base.command == STOP
    assert rig.driver.trouble == "scan has no valid range towards 90 degrees"


def test_a_robot_whose_lidar_looks_only_ahead_drives_but_does_not_reverse():
    def front_half(scan):
        return scan._replace(angle_min=-math.pi / 2, ranges=np.roll(scan.ranges, 90)[:181])

    rig = Rig(profile=burger({"trims": False}), spoil=front_half)
    assert rig.step(FORWARD).fault == Fault.NONE
    assert rig.step(Command(-0.05, 0.0)).blocked
    assert min(command.linear for command in rig.base.commands) == 0


@pytest.mark.parametrize("lidar", LIDARS)
@pytest.mark.parametrize("speed", [0.2, -0.2])
def test_the_base_is_kept_off_a_wall_even_where_the_lidar_is_blind(speed, lidar):
    rig = Rig(MockBase(lidar=lidar))
    rig.base.reset(Pose(0.4, 1.0, math.pi if speed > 0 else 0.0))
    frames = [rig.step(Command(speed, 0.0)) for _ in range(12)]
    assert frames[-1].blocked
    assert rig.base.contacts == 0


def masked(first, last, value):
    def spoil(scan):
        ranges = scan.ranges.copy()
        ranges[first:last] = value
        return scan._replace(ranges=ranges)

    return spoil


@pytest.mark.parametrize("lidar", ["lds01", "ld06", "rep117"])
def test_a_rear_masked_with_nan_drives_forwards_only(lidar):
    rig = Rig(MockBase(lidar=lidar), spoil=masked(120, 240, math.nan))
    frame = rig.step(FORWARD)
    assert (frame.applied, frame.fault) == (FORWARD, Fault.NONE)
    assert rig.step(Command(-0.05, 0.0)).blocked


@pytest.mark.parametrize("lidar", LIDARS)
def test_no_echo_in_a_large_room_is_open_space(lidar):
    rig = Rig(MockBase(hall([10, 0.22, math.pi]), lidar=lidar))
    frames = [rig.step(FORWARD) for _ in range(10)]
    assert {(frame.applied, frame.fault) for frame in frames} == {(FORWARD, Fault.NONE)}
    assert frames[-1].ranges[BURGER.sensor_towards(-90)] == math.inf


def test_nan_from_a_lidar_that_sends_inf_for_no_echo_stops_the_base():
    rig = Rig(MockBase(hall([10, 0.22, math.pi]), lidar="rep117"), spoil=masked(0, 40, math.nan))
    assert rig.step(FORWARD).fault == Fault.BLIND


@pytest.mark.parametrize("trims", [True, False])  # without the key, it is found out
def test_an_lds02_does_not_take_a_wall_in_its_blind_zone_for_open_space(trims):
    base = MockBase(hall([19.5, 10, 0]), lidar="lds02")
    rig = Rig(base, burger({"trims": trims}))
    base.reset(Pose(20 - 0.145 + 0.032, 10, 0))
    rig.driver.reset(base.pose)
    rig.step()
    frame = rig.step(FORWARD)
    assert frame.blocked
    assert frame.ranges[AHEAD] < 0.015


def test_a_post_that_comes_into_the_blind_zone_is_not_forgotten():
    post = {"circle": {"centre": [1.0, 1.0], "radius": 0.01}}
    rig = Rig(MockBase(hall([1.3, 1, 0], 3, [post]), lidar="lds02"))
    frames = [rig.step(Command(-0.03, 0.0)) for _ in range(60)]
    assert frames[-1].blocked
    assert rig.base.pose.x - 0.032 - 1.01 < 0.16  # the lidar no longer sees it
    assert rig.base.contacts == 0


def with_posts(scan):
    ranges = scan.ranges.copy()
    for beam in (25, 150, 210, 335):
        ranges[beam - 2 : beam + 2] = 0.07
    return scan._replace(range_min=0.02, ranges=ranges)


def test_echoes_of_the_robots_own_posts_are_ignored_but_a_new_one_is_named():
    rig = Rig(MockBase(lidar="ld06"), spoil=with_posts)
    frames = [rig.step(command) for command in [FORWARD] * 4 + [Command(-0.05, 0.0)] * 3]
    assert not any(frame.blocked or frame.fault for frame in frames)
    assert not rig.driver.trouble
    rig.spoil = lambda scan: masked(0, 4, 0.09)(with_posts(scan))
    assert [rig.step(FORWARD) for _ in range(2)][-1].blocked
    assert rig.driver.trouble == "scan has an echo inside the robot's radius, at 0 degrees"


def test_a_wall_within_the_radius_at_the_start_is_no_part_of_the_robot():
    short_nose = burger({"range_min": 0.02}, radius=0.06, wheel_base=0.12)
    base = MockBase(hall([10, 10, 0]), profile=short_nose, lidar="ld06")
    base.pose = Pose(20 - 0.07, 10, 0)
    assert Rig(base).step(FORWARD).blocked


def test_a_lidar_that_dies_and_sends_only_inf_stops_the_base():
    rig = Rig(MockBase(lidar="rep117"))
    rig.step(FORWARD)
    rig.spoil = masked(0, 360, math.inf)
    assert {rig.step(FORWARD).fault for _ in range(20)} == {Fault.BLIND}
    assert rig.base.command == STOP
    assert "though walls were in sight" in rig.driver.trouble
    rig.spoil = lambda scan: scan
    assert [rig.step(FORWARD) for _ in range(3)][-1].fault == Fault.NONE


def test_a_robot_that_leaves_the_last_wall_behind_drives_on():
    rig = Rig(MockBase(hall([3.2, 10, 0]), lidar="rep117"))
    assert not any(rig.step(FORWARD).fault for _ in range(20))
    assert np.isinf(rig.base.scan.ranges).all()


@pytest.mark.parametrize("from_the_start", [True, False])
def test_scans_that_come_late_stop_the_base(from_the_start):
    rig = Rig()
    if from_the_start:
        rig.driver.clocks["scan"] = type(rig.driver.clocks["scan"])()
    rig.delays["scan"] = 1.0
    frames = [rig.step(FORWARD) for _ in range(10)]
    assert {frame.fault for frame in frames[2:]} == {Fault.BLIND}
    assert rig.base.command == STOP
    assert "scan comes over 0.5 s late" in rig.driver.trouble
    rig.delays["scan"] = 0.0
    assert [rig.step(FORWARD) for _ in range(8)][-1].fault == Fault.NONE


@pytest.mark.parametrize("jump", [-3600, -2, 2, 3600])
@pytest.mark.parametrize("topics", [("scan", "odom"), ("scan",)])
def test_clocks_that_are_apart_or_are_set_are_no_lateness(jump, topics):
    rig = Rig()
    for topic in topics:
        rig.clocks[topic] += jump
    late = any(rig.step(FORWARD).fault for _ in range(6))
    assert late == (topics == ("scan",) and jump == -2)  # which nothing can tell from lateness


@pytest.mark.parametrize(
    ("mounting", "seeming"),
    [
        ({"heading": math.pi}, "180 degrees"),
        ({"heading": math.pi / 2}, " 90 degrees"),
        ({"heading": -math.pi / 2}, "-90 degrees"),
        ({"upside_down": True}, "upside down"),
    ],
)
def test_a_lidar_that_is_mounted_another_way_stops_the_base_and_is_named(mounting, seeming):
    rig = Rig(MockBase(hall([1, 1.2, 0.3], 2), profile=burger(mounting)))
    frames = [rig.step(Command(0.09, 0.8)) for _ in range(10)]
    assert {frame.fault for frame in frames[6:]} == {Fault.BLIND}
    assert rig.base.command == STOP
    assert seeming in rig.driver.trouble
    rig.driver.mount(rig.base.profile.lidar)
    assert not any([rig.step(Command(0.09, 0.8)).fault for _ in range(12)][2:])


def test_wheels_that_spin_against_something_unseen_are_stopped_and_named():
    rig = Rig(MockBase(hall([1, 1.2, 0.3], 2)))
    rig.base.held = True
    assert any(rig.step(FORWARD).fault == Fault.STALLED for _ in range(6))
    assert "stands still while the wheels turn" in rig.driver.trouble
    assert rig.step(FORWARD).applied == STOP


def test_a_bare_corridor_and_a_passer_by_raise_no_alarm():
    walls = [[0, 0], [40, 0], [40, 0.6], [0, 0.6]]
    rig = Rig(MockBase(parse_arena("corridor", {"walls": walls, "start": [20, 0.3, 0]}, BURGER)))
    for number in range(20):
        rig.spoil = masked(150 + 3 * number, 175 + 3 * number, 0.25)
        assert not rig.step(FORWARD).fault


def test_steps_count_behind_a_slow_velocity_smoother():
    smoothed = burger(acceleration=0.15, turn_acceleration=1.0)
    rig = Rig(MockBase(hall([2, 2, 0], 4), profile=smoothed))
    commands = [Command(0.09, 1.4)] * 6 + [Command(0.09, -1.4)] * 8 + [STOP] * 6
    assert not any(rig.step(command).fault for command in commands)


def test_a_step_is_whole_on_a_base_that_truncates_its_speeds():
    rig = Rig()
    rig.step(Command(BURGER.step / rig.driver.period, 0.29))
    assert rig.base.command == pytest.approx((BURGER.step / rig.driver.period, 0.29))


@pytest.mark.parametrize("robot", ["turtlebot3_waffle_pi", "turtlebot4"])
def test_a_slow_robot_learns_with_no_step_taken_for_a_fault(robot):
    profile = load_profile(robot)
    rig = Rig(MockBase(profile=profile, lidar="ld06"), profile)
    assert rig.learn(150, preset="paper").steps == 150
    assert rig.base.contacts == 0


def test_a_teleoperator_behind_a_mux_spoils_the_step():
    rig = Rig()
    rig.step(FORWARD)
    rig.overriding = True
    rig.base.follow(Command(0.05, -1.0))
    assert rig.step(FORWARD).fault == Fault.OVERRIDDEN


def test_a_base_that_does_not_move_is_stalled():
    rig = Rig()
    rig.overriding = True
    rig.step(FORWARD)
    assert rig.step(FORWARD).fault == Fault.STALLED


def test_odometry_that_starts_again_is_a_reboot_and_the_pose_does_not_jump():
    rig = Rig()
    before = [rig.step(FORWARD) for _ in range(10)][-1]
    rig.base.odometry.pose = Pose()
    frame = rig.step(FORWARD)
    assert frame.fault == Fault.REBOOTED
    assert abs(frame.odometry.position - before.odometry.position) < 0.04


def test_range_messages_follow_rep_117_and_are_measured_from_the_rim():
    profile = load_profile("epuck")
    settings = ExternalSettings(range_topics="a, b,c,d,e,f,g,h", odom_topic="none")
    driver = ExternalDriver(profile, settings, lambda _: None, lambda: 0.0)
    for sensor, value in enumerate([-math.inf, math.inf, 0.03, 0.07, 0.001, 0.5, math.nan]):
        driver.on_range(sensor, value, 0.005, 0.07)
    assert driver.silent_topics() == ["h"]
    driver.on_range(7, 0.006, 0.005, 0.07)
    expected = [0, math.inf, 0.018, math.inf, 0, math.inf, math.nan, 0]  # less inset and padding
    assert driver.read().ranges == pytest.approx(expected, abs=1e-4, nan_ok=True)
    assert driver.trouble == "g has no valid range towards 45 degrees"


@pytest.mark.parametrize(
    ("profile", "topics", "message"),
    [
        (load_profile("epuck"), "a,b", "8 sensors and no lidar"),
        (BURGER, "a", "has a lidar; use scan_topic"),
    ],
)
def test_settings_that_cannot_work_are_refused(profile, topics, message):
    with pytest.raises(InputError, match=message):
        ExternalDriver(profile, ExternalSettings(range_topics=topics), lambda _: None)


def trial_moves(base):
    rig = Rig(base, burger(acceleration=0, turn_acceleration=0))
    return TrialMoves(rig.filter, lambda _: rig.tick())


@pytest.mark.parametrize("upside_down", [False, True])
@pytest.mark.parametrize("heading", [0.0, 0.6, math.pi / 2, -2.2, math.pi])
def test_trial_moves_find_the_mounting(heading, upside_down):
    truth = burger({"heading": heading, "upside_down": upside_down}, noise=10)
    base = MockBase(hall([0.9, 1.2, heading], 2.5), profile=truth, lidar="lds02")
    found = trial_moves(base).mounting()
    assert found.upside_down == upside_down
    assert math.remainder(found.heading - heading, math.tau) == pytest.approx(0, abs=0.09)
    assert (base.contacts, base.command) == (0, STOP)


@pytest.mark.parametrize(("linear", "angular"), [(0.15, 1.0), (0.5, 3.0), (1.0, 12.5)])
def test_trial_moves_find_the_braking_on_the_safe_side(linear, angular):
    truth = burger(acceleration=linear, turn_acceleration=angular)
    base = MockBase(hall([0.6, 0.6, -2.0], 2.5), profile=truth)
    shares = np.divide(trial_moves(base).braking(), (linear, angular))
    assert ((shares > 0.45) & (shares < 1.05)).all()
    assert base.contacts == 0


@pytest.mark.parametrize(
    ("start", "size", "held", "cause"),
    [
        ([0.3, 1, 0], 2.5, False, "give it 0.25 m all round"),
        ([1, 1, 0], 2.5, True, "is the robot on the floor"),
        ([10, 10, 0], 20, False, "no valid range"),
        ([1, 10, -3], 20, False, "sees too little"),
    ],
)
def test_trial_moves_say_why_they_cannot_measure(start, size, held, cause):
    base = MockBase(hall(start, size))
    base.held = held
    with pytest.raises(RobotError, match=cause):
        trial_moves(base).mounting()
