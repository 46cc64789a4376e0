"""A learner learns only from its own moves, and a behaviour recovers by driving."""

import math

import numpy as np
import pytest

from dfql_ros.episodes import failure_rate
from dfql_ros.learners.fixed import Random
from dfql_ros.robots.driver import STOP, Command, Fault, Frame
from dfql_ros.robots.geometry import Pose
from dfql_ros.training.config import resolve
from dfql_ros.training.pacer import Pacer
from dfql_ros.training.run import Run, train

IN_LANE, TOO_NEAR, NOTHING = 0.025, 0.005, math.inf


class Spy(Random):
    """Always takes the same turn, and notes the rewards that it is given."""

    turn = 0.0

    def act(self, result):
        return np.array([self.turn])

    def learn(self, result):
        self.rewards.append(result.reward)
        return 0.0


class Script:
    """Plays frames to wall following on a real robot."""

    def __init__(self):
        run = Run(resolve({"learner": "random"}))
        self.pilot, self.agent = run.env.pilot, run.agent
        self.pilot.begin(run.task.arena.start)
        self.spy = self.agent.learner = Spy(run.env.spaces, None, None, None)
        self.spy.rewards = []
        self.number, self.sent = 0, STOP
        self.frame(IN_LANE)

    def frame(self, left, **changes):
        self.number = changes.pop("number", self.number + 1)
        ranges = np.array([left] + [NOTHING] * 7)
        frame = Frame(
            number=self.number,
            period=0.1,
            ranges=ranges,
            odometry=Pose(),
            requested=self.sent,
            applied=self.sent,
            blocked=False,
            fault=Fault.NONE,
            reset=False,
            simulated=False,
            truth=None,
        )
        result = self.pilot.sense(frame._replace(**changes))
        self.agent.observe(result)
        self.sent = self.pilot.command(self.agent.act(result))
        return result


@pytest.fixture
def script():
    return Script()


@pytest.mark.parametrize(
    ("turn", "left", "reward"),
    [(0, IN_LANE, 0.1), (-8, 0.008, 0.1), (9, 0.042, 0), (0, 0.007, -3), (0, 0.043, -3)],
)
def test_the_reward_is_equation_5_1(script, turn, left, reward):
    script.spy.turn = turn
    script.frame(IN_LANE)
    assert script.frame(left).reward == reward


def test_a_step_is_8_mm_and_a_positive_turn_is_to_the_right(script):
    script.spy.turn = 10
    script.frame(IN_LANE)
    assert script.sent == pytest.approx((0.08, -math.radians(10) / 0.1))


@pytest.mark.parametrize(
    "disturbance",
    [{"number": 5}, {"number": 0}, {"requested": Command(0.1, 1.0)}, {"reset": True}]
    + [{"fault": fault} for fault in Fault if fault],
    ids=str,
)
def test_nothing_is_credited_when_the_robot_did_not_do_as_told(script, disturbance):
    script.frame(TOO_NEAR, **disturbance)
    script.frame(IN_LANE)
    assert script.spy.rewards == []
    assert script.agent.log.current["failures"] == 0


def test_a_failure_is_learned_once_and_the_recovery_not_at_all(script):
    for left in (IN_LANE, TOO_NEAR, TOO_NEAR, TOO_NEAR, IN_LANE, IN_LANE):
        script.frame(left)
    assert script.spy.rewards == [0.1, -3, 0.1]
    episode = script.agent.log.current
    assert (episode["steps"], episode["learner_steps"], episode["failures"]) == (6, 3, 1)
    assert episode["contacts"] is None


def test_a_move_that_the_filter_refused_is_a_failure(script):
    result = script.frame(IN_LANE, blocked=True, applied=STOP)
    assert (result.failed, result.reward) == (True, -3)


def test_a_robot_that_touches_the_wall_turns_away_before_it_drives_on(script):
    script.frame(0.0)
    assert script.sent.linear == 0
    assert script.sent.angular < 0


def test_a_stalled_robot_turns_instead_of_pushing_on(script):
    script.frame(IN_LANE, fault=Fault.STALLED)
    assert script.sent.linear == 0
    assert script.sent.angular != 0


def test_being_lifted_is_not_learned_as_a_failure(script):
    for left in [NOTHING] * 30 + [IN_LANE]:
        script.frame(left)
    assert script.spy.rewards == []


@pytest.mark.parametrize(
    ("frames", "left", "fault", "reason"),
    [
        (301, NOTHING, Fault.NONE, "searched for 30 s"),
        (101, math.nan, Fault.LINK, "did not answer"),
        (1, IN_LANE, Fault.REBOOTED, "rebooted"),
    ],
)
def test_a_real_robot_in_trouble_stands_until_it_is_restarted(script, frames, left, fault, reason):
    for _ in range(frames):
        script.frame(left, fault=fault)
    script.frame(IN_LANE)
    assert reason in script.pilot.episode.needs_help
    assert script.sent == STOP
    script.pilot.begin(Pose())
    script.frame(IN_LANE)
    assert script.sent.linear > 0


def test_the_pose_goes_on_where_it_was_after_the_bridge_restarts(script):
    script.frame(IN_LANE, odometry=Pose(0.1, 0, 0))
    assert script.pilot.senses.pose[:2] == pytest.approx((0.05, 0.3), abs=1e-5)
    script.frame(IN_LANE, number=0, odometry=Pose())
    assert script.pilot.senses.pose[:2] == pytest.approx((0.05, 0.3), abs=1e-5)


@pytest.mark.parametrize("heading", [0, 0.7, 2.5, -1.6])
def test_from_the_open_the_robot_finds_a_wall_without_a_jump_or_a_touch(tmp_path, heading):
    path = tmp_path / "hall.yaml"
    path.write_text(f"walls: [[0, 0], [2, 0], [2, 2], [0, 2]]\nstart: [1, 1, {heading}]")
    log = train({"learner": "fixed", "arena": str(path)}, steps=500).log
    assert log.current["learner_steps"] > 250
    assert log.current["contacts"] == 0
    assert np.hypot(*np.diff(log.trail.rows()[:, :2], axis=0).T).max() < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["paper", "default"])
def test_dfql_learns_to_fail_less_than_half_as_often_as_the_fixed_controller(preset):
    fixed = train({"learner": "fixed", "seed": 100}, episodes=2).log.episodes
    episodes = {"paper": 30, "default": 6}[preset]
    learned = train({"preset": preset, "seed": 100}, episodes=episodes).log.episodes[-3:]
    assert failure_rate(learned) < failure_rate(fixed) / 2
    assert min(e["reward"] for e in learned) > max(e["reward"] for e in fixed)


@pytest.mark.parametrize(
    ("thinking", "waiting", "fault"),
    [(0.4, 1.4, Fault.NONE), (0.6, 1.0, Fault.OVERRIDDEN), (0.0, 1.6, Fault.OVERRIDDEN)],
)
def test_a_late_command_or_frame_spoils_a_real_robots_step(thinking, waiting, fault):
    robot = Run(resolve({"learner": "random"})).env.robot
    driver, pacer = robot.driver, Pacer(robot)
    driver.simulated, driver.now = False, lambda: now
    now = 0.0
    pacer.sense()
    now = thinking * driver.period
    pacer.command(STOP)
    now = waiting * driver.period
    assert pacer.sense().fault == fault
