"""Learning through the serial driver, and what happens when the link or the robot fails."""

import logging
import random

import numpy as np
import pytest
import serial_rig
from serial_rig import ENKI, RN, altered, room

from dfql_ros.errors import RobotError
from dfql_ros.robots.driver import Command, Fault
from dfql_ros.robots.khepera.driver import KheperaDriver
from dfql_ros.robots.profile import load_profile, parse_profile
from dfql_ros.robots.safety import SafetyFilter
from dfql_ros.training.run import evaluate, train

rig = serial_rig.rig


class Lesson:
    """A robot well under way, with a note of each outcome that its learner learns from."""

    def __init__(self, rig, robot="khepera1"):
        self.rig, self.run = rig, rig.attach(robot).learn(preset="paper")
        self.driver, self.learned = self.run.env.robot.driver, []
        learner = self.run.agent.learner
        learn = learner.learn
        learner.learn = lambda outcome: self.learned.append(outcome) or learn(outcome)
        self.run.advance(12)
        while self.run.result.reflex:
            self.run.step()
        self.learned.clear()

    def go_on(self, seconds):
        end = self.rig.clock + seconds
        while self.rig.clock < end:
            self.run.step()

    def resumes(self):
        self.go_on(5)
        return self.learned and not self.driver.trouble


def test_after_an_unplug_it_reconnects_at_zero_speed_and_goes_on(rig):
    lesson = Lesson(rig)
    rig.plugged = False
    lesson.go_on(0.2)
    assert "no such port" in lesson.driver.trouble
    assert rig.moving  # it has no watchdog
    assert not lesson.learned
    rig.plugged, rig.heard = True, []
    lesson.run.step()
    assert rig.heard[:2] == [b"D,0,0\n", b"N\n"]
    assert not lesson.learned
    assert lesson.resumes()


def test_when_replies_cease_the_wheels_stop_and_nothing_is_learned(rig):
    lesson = Lesson(rig)
    rig.from_robot = lambda _: b""
    lesson.go_on(0.2)
    assert not rig.moving
    lesson.go_on(3)
    assert not rig.simulator.contacts
    assert "silent; check its power, its start mode and the baud rate" in lesson.driver.trouble
    assert not lesson.learned
    rig.from_robot = lambda reply: reply
    assert lesson.resumes()


def test_after_ten_seconds_of_silence_it_waits_for_a_person(rig):
    lesson = Lesson(rig)
    rig.from_robot, since = lambda _: b"", rig.clock
    with pytest.raises(RobotError, match="did not answer"):
        lesson.go_on(20)
    assert 9 < rig.clock - since < 12


def test_split_and_late_replies_are_not_taken_for_others(rig):
    lesson = Lesson(rig)

    def split(reply):
        rig.deliver(reply[:2])
        rig.deliver(reply[2:], 0.02)
        return b""

    rig.from_robot = split
    lesson.go_on(2)
    assert lesson.learned
    lesson.learned.clear()
    rig.from_robot = lambda reply: rig.deliver(reply, 0.4) or b""
    lesson.go_on(2)
    assert not lesson.learned
    assert not rig.moving
    rig.from_robot = lambda reply: reply
    assert lesson.resumes()


def test_noise_on_the_line_spoils_neither_states_nor_odometry(rig):
    lesson, rng = Lesson(rig), random.Random(0)

    def garble(line):
        """Flip a bit in one line of ten."""
        line = bytearray(line)
        if rng.random() < 0.1:
            line[rng.randrange(len(line))] ^= 1 << rng.randrange(8)
        return bytes(line)

    rig.from_robot = garble
    lesson.go_on(3)  # wrong digits are looked for once the line has shown itself noisy
    sensed, counts = [], rig.simulator.counts
    rig.simulator.counts = lambda: sensed.append(counts()) or sensed[-1]
    driven = rig.firmware.distance - lesson.run.log.current["distance"]
    for _ in range(400):
        lesson.run.step()
        reading = lesson.run.env.robot.reading
        if reading.counts is not None:
            ranges = np.minimum([reading.ranges, lesson.driver.infrared.ranges(sensed[-1])], 0.05)
            assert np.ptp(ranges, axis=0).max() < 0.025
    counted = lesson.run.log.current["distance"]
    assert counted == pytest.approx(rig.firmware.distance - driven, rel=0.05)
    assert len(lesson.learned) > 200
    assert not rig.simulator.contacts


def test_sensors_that_freeze_stop_the_robot_until_they_change(rig):
    lesson = Lesson(rig)
    rig.simulator.counts = lambda counts=lesson.driver.infrared.counts: counts
    lesson.go_on(0.3)
    assert not rig.moving
    assert "stopped changing" in lesson.driver.trouble
    assert not lesson.learned
    del rig.simulator.counts
    assert lesson.resumes()


def test_sensors_without_noise_are_not_taken_for_frozen(rig):
    run = rig.attach(altered("khepera1", ENKI, noise=0)).learn(learner="fixed")
    for _ in run.stepping(200):
        assert not run.env.robot.blind
    assert all(run.env.robot.driver.read().ranges.min() >= 0 for _ in range(5))


@pytest.mark.parametrize("robot", ["khepera1", "khepera2"])
def test_a_lifted_robot_learns_nothing_and_gives_up(rig, robot):
    lesson = Lesson(rig, robot)
    rig.simulator.cast = lambda *_: np.full(8, np.inf)
    rig.simulator._roll = lambda *_: 1.0
    with pytest.raises(RobotError, match="searched"):
        lesson.go_on(40)
    assert not lesson.learned
    assert not rig.moving


@pytest.mark.parametrize("robot", ["khepera1", "khepera3", "khepera4", "epuck"])
@pytest.mark.parametrize("outage", [0, 2])
def test_after_a_reboot_it_stands_and_waits_for_a_person(rig, robot, outage):
    lesson = Lesson(rig, robot)
    before = lesson.driver.odometry.pose
    rig.reboot()
    rig.plugged = False
    lesson.go_on(outage)
    rig.plugged = True
    with pytest.raises(RobotError, match="rebooted"):
        lesson.go_on(1)
    assert lesson.driver.odometry.pose == before
    assert not lesson.learned
    assert not rig.moving


def test_a_reboot_before_the_first_move_is_known_by_its_banner(rig):
    driver = KheperaDriver(rig.attach("khepera1").profile, "port")
    assert not driver.read().fault
    rig.reboot()
    assert [driver.read().fault for _ in range(2)] == [Fault.REBOOTED, Fault.NONE]


def test_a_slow_robot_makes_whole_steps_that_count(rig):
    slow = parse_profile("khepera1", {**load_profile("khepera1").document, "max_speed": 0.04})
    robot = SafetyFilter(KheperaDriver(rig.attach(slow, room(slow, 1.0)).profile, "port"))
    robot.sense()
    for _ in range(10):
        robot.command(Command(slow.step / slow.period(), 0.0))
        rig.sleep(robot.driver.period)
        robot.watch()
        assert not robot.sense().fault
    assert rig.firmware.distance == pytest.approx(10 * slow.step, rel=0.2)


def test_it_reaches_ten_hertz_at_9600_baud(rig):
    rig.attach("khepera2").firmware.counters = [10**6, 10**6]
    rig.latency = lambda: 0.003
    run = rig.learn(learner="fixed").advance(5)
    started = rig.clock
    run.advance(100)
    assert rig.clock - started == pytest.approx(10, abs=0.1)


def test_on_bluetooth_the_robot_slows_down_and_says_so(rig, caplog):
    rng = random.Random(0)
    rig.attach("khepera1").latency = lambda: rng.uniform(0.02, 0.08)
    with caplog.at_level(logging.WARNING):
        run = rig.learn(learner="fixed").advance(300)
    assert 1 <= caplog.text.count("Hz is all that the link allows") <= 5
    assert rig.firmware.distance / 300 == pytest.approx(rig.profile.step, rel=0.15)
    assert 0.17 < rig.clock / 300 < 0.26
    assert run.log.current["learner_steps"] > 240
    assert not rig.simulator.contacts


def follows_the_wall(rig, steps, **values):
    """Whether it gets round the room, mostly within sight of the wall and never touching it."""
    simulator, body, places = rig.simulator, rig.profile.body, []
    with rig.learn(**values) as run:
        for _ in run.stepping(steps):
            places.append(simulator.pose.position)
    gaps = np.array([simulator.arena.clearance(place) for place in places[::5]]) - body.radius
    around = np.unwrap(np.angle(np.array(places) - (0.2 + 0.13j) * rig.profile.scale))
    laps = (around[0] - around[-1]) / (2 * np.pi)
    near = np.mean(gaps < body.reach + body.margin) > 0.85 and gaps.max() < 2 * body.reach
    return laps > 1 and near and not (simulator.contacts or rig.moving)


@pytest.mark.parametrize("robot", ["khepera1", "khepera2", "khepera3", "khepera4", "epuck"])
def test_every_model_laps_the_room_while_it_learns(rig, robot):
    assert follows_the_wall(rig.attach(robot), 350)


@pytest.mark.parametrize("robot", ["khepera1", "khepera2"])
@pytest.mark.parametrize("curve", [RN, ENKI], ids=["RN", "Enki"])
@pytest.mark.parametrize(("setback", "reflectivity"), [(0.012, 1.0), (0.0, 2 / 3)])
def test_uncalibrated_it_is_cautious_enough(rig, robot, curve, setback, reflectivity):
    rig.attach(altered(robot, curve, setback), reflectivity=reflectivity)
    assert follows_the_wall(rig, 400, prior="wall_following")


def test_rules_drive_a_robot_that_obeys_a_step_late_as_well_as_a_prompt_one():
    rules = train({"seed": 100}, steps=2000).controller()
    prompt, late = (
        evaluate(rules, {"sim.delay": delay}, episodes=2).log.episodes[-1] for delay in (0, 0.1)
    )
    assert late["failures"] <= prompt["failures"] + 10
    assert late["contacts"] == 0
