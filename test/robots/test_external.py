"""The external driver on a mock base, in simulated time. test_external_bridge.py adds ROS."""

import math

import numpy as np
import pytest
from mock_base import BURGER, MockBase

from dfql_ros.errors import InputError
from dfql_ros.robots.driver import STOP, Command, Fault
from dfql_ros.robots.external import ExternalDriver, ExternalSettings
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.profile import load_profile
from dfql_ros.robots.safety import SafetyFilter
from dfql_ros.training.run import failure_rate
from dfql_ros.training.session import Session

FORWARD = Command(0.09, 0.0)
TICKS_IN_A_STEP = 7


class Rig:
    """Does the bridge node's job: odometry at 20 Hz, scans at 5 Hz, a frame every period."""

    def __init__(self, base=None, **settings):
        self.base = base = base or MockBase()

        class Driver(ExternalDriver):
            def now(self):
                return base.time

        self.overriding = False
        self.driver = Driver(BURGER, ExternalSettings(**settings), self.send)
        self.tick_time = self.driver.period / TICKS_IN_A_STEP
        self.filter = SafetyFilter(self.driver)
        self.muted, self.ticks, self.spoil = set(), 0, lambda scan: scan
        self.step()

    def send(self, command):
        if not self.overriding:
            self.base.follow(command)

    def tick(self):
        pose = self.base.roll(self.tick_time)
        if "odom" not in self.muted:
            self.driver.on_odometry(pose)
        if "scan" not in self.muted and self.ticks % 4 == 0:
            self.driver.on_scan(self.spoil(self.base.real_scan()))
        self.ticks += 1
        self.driver.refresh()
        self.filter.watch()

    def step(self, command=None):
        if command:
            self.filter.command(command)
        for _ in range(TICKS_IN_A_STEP):
            self.tick()
        return self.filter.sense()

    def learn(self, steps, **values):
        session = Session({"robot": "turtlebot3", "backend": "external", **values})
        pilot, agent = session.pilot, session.agent
        result = pilot.sense(self.step(STOP))
        for _ in range(steps):
            command = pilot.command(agent.act(result))
            agent.update()
            agent.observe(result := pilot.sense(self.step(command)))
        return agent.journal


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
    rig = Rig()
    rig.spoil = lambda scan: scan._replace(
        angle_min=-math.pi / 2, ranges=np.roll(scan.ranges, 90)[:181]
    )
    assert rig.step(FORWARD).fault == Fault.NONE
    assert rig.step(Command(-0.05, 0.0)).blocked
    assert min(command.linear for command in rig.base.commands) == 0


@pytest.mark.parametrize("speed", [0.2, -0.2])
def test_the_base_is_kept_off_a_wall_even_where_the_lidar_is_blind(speed):
    rig = Rig()
    rig.base.reset(Pose(0.4, 1.0, math.pi if speed > 0 else 0.0))
    frames = [rig.step(Command(speed, 0.0)) for _ in range(12)]
    assert frames[-1].blocked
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
    driver = ExternalDriver(profile, settings, lambda _: None)
    driver.now = lambda: 0.0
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
