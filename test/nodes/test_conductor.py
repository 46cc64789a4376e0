"""The learner node's logic, on a simulator in the same process."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dfql_ros.errors import InputError
from dfql_ros.nodes.conductor import PARTING_ZEROS, Conductor
from dfql_ros.nodes.protocol import Mode, Report
from dfql_ros.robots.driver import STOP, Command, Fault
from dfql_ros.robots.safety import SafetyFilter
from dfql_ros.training.config import resolve
from dfql_ros.training.make import make_agent, make_pilot, make_task
from dfql_ros.training.run import train


class Loop:
    """A conductor and a bridge in lockstep. With `hardware`, frames deny being simulated."""

    def __init__(self, hardware=False, steps=0, kept=None, **values):
        self.config = config = resolve({"preset": "paper", **values})
        self.task = make_task(config)
        agent = make_agent(config, self.task.spaces)
        self.conductor = Conductor(make_pilot(config, self.task), agent, steps, kept or {})
        self.log = agent.log
        self.hardware = hardware
        self.now = self.bridge = 0
        self.start_bridge()

    def start_bridge(self):
        self.robot = SafetyFilter(self.config.robot.open_driver(self.config.setup))
        self.robot.reset(self.task.arena.start)
        self.bridge += 1

    def sense(self, **changes):
        self.now += 0.1
        frame = self.robot.sense()._replace(simulated=not self.hardware, **changes)
        return Report(self.bridge, Mode.LOCKSTEP, frame)

    def answer(self, report):
        answer = self.conductor.answer(report, self.now)
        if answer.start:
            self.robot.reset(answer.start)
        elif answer.command:
            self.robot.command(answer.command)
        self.conductor.update()
        return answer

    def run(self, frames, **changes):
        return [self.answer(self.sense(**changes)) for _ in range(frames)]


def stands(answers):
    return all(answer.command in (STOP, None) and not answer.start for answer in answers)


@pytest.mark.parametrize(
    ("behaviour", "preset"), [("wall_following", "default"), ("optimum_path", "paper")]
)
def test_learns_exactly_what_a_headless_run_does(behaviour, preset):
    values = {"behaviour": behaviour, "preset": preset, "task.episode_steps": 100}
    loop = Loop(**values)
    while loop.log.steps < 250:
        loop.run(1)
    headless = train(values, steps=250)
    assert len(loop.log.episodes) == 3
    assert loop.log.episodes == headless.log.episodes


@settings(max_examples=15)
@given(st.lists(st.sampled_from(["fine", "fine", "lost", "stale", "hand", "restart"]), max_size=40))
def test_only_the_step_after_its_own_answer_counts(events):
    loop = Loop()
    loop.run(10)
    steps, answered = loop.log.steps, True
    for event in events:
        if event == "stale":
            assert not loop.conductor.is_fresh(loop.conductor.report)
        elif event == "lost":
            loop.sense()
        elif event == "hand":
            loop.robot.command(Command(0.0, 0.123))
        elif event == "restart":
            loop.start_bridge()
        else:
            loop.run(1)
            steps += answered
        answered = event == "fine" or (answered and event == "stale")
    assert loop.log.steps == steps


def test_a_repeated_frame_gets_the_same_answer_and_an_old_one_none():
    loop = Loop()
    loop.run(1)
    old = loop.conductor.report
    answer = loop.run(1)[0]
    assert loop.conductor.repeat(loop.conductor.report) == answer
    assert not loop.conductor.is_fresh(old)
    assert loop.conductor.repeat(old) is None


def test_a_disabled_learner_sends_a_brief_zero_and_then_nothing():
    loop = Loop()
    loop.run(5)
    loop.conductor.enabled = False
    commands = [answer.command for answer in loop.run(PARTING_ZEROS + 2)]
    assert commands == [STOP] * PARTING_ZEROS + [None, None]


def test_with_learning_switched_off_before_there_are_rules_the_robot_stands():
    loop = Loop(prior="none")
    loop.conductor.agent.learning = False
    assert stands(loop.run(20))
    loop.conductor.agent.learning = True
    assert not stands(loop.run(1))


def test_a_real_robot_waits_for_a_person_between_episodes():
    loop = Loop(hardware=True, behaviour="optimum_path", **{"task.episode_steps": 10})
    loop.run(11)
    assert stands(loop.run(20))
    assert loop.log.steps == 10
    loop.conductor.next_episode()
    loop.run(2)
    assert loop.conductor.pilot.senses.pose == pytest.approx(loop.task.arena.start)
    loop.run(3)
    assert loop.log.steps == 13


def test_a_new_goal_sends_a_waiting_robot_on_from_where_it_stands():
    loop = Loop(hardware=True, behaviour="goal_seeking", **{"task.episode_steps": 10})
    loop.run(20)
    pose = loop.conductor.pilot.senses.pose
    loop.conductor.set_goal(0.3 + 0.1j)
    assert not stands(loop.run(1))
    assert loop.conductor.pilot.senses.pose == pytest.approx(pose)


@pytest.mark.parametrize(("silence", "waits"), [(5, False), (11, True)])
def test_a_real_robot_waits_after_a_long_silence_only(silence, waits):
    loop = Loop(hardware=True)
    loop.run(5)
    loop.now += silence
    assert stands(loop.run(10)) == waits


def test_a_run_begins_only_when_the_bridge_has_found_its_robot():
    loop = Loop(hardware=True)
    assert not loop.conductor.is_fresh(loop.sense(fault=Fault.LINK))
    loop.now += 60
    assert not stands(loop.run(1))
    assert loop.conductor.is_fresh(loop.sense(fault=Fault.LINK))


def test_a_rebooted_robot_waits_even_for_a_goal():
    loop = Loop(hardware=True, behaviour="goal_seeking")
    loop.run(5)
    loop.run(1, fault=Fault.REBOOTED)
    loop.conductor.set_goal(0.3 + 0.1j)
    assert stands(loop.run(10))
    assert "rebooted" in loop.conductor.episode.needs_help


def test_a_restarted_learner_does_not_take_a_real_robot_to_be_at_the_start():
    kept = Loop().conductor.to_keep()
    assert stands(Loop(hardware=True, kept=kept, behaviour="optimum_path").run(10))
    assert not stands(Loop(hardware=True, kept=kept).run(10))


def test_a_restart_keeps_the_goal_the_switch_and_the_steps_that_are_left():
    fixed = {"learner": "fixed", "learning": False, "steps": 10}
    first = Loop(**fixed)
    first.run(5)
    first.conductor.set_goal(0.3 + 0.2j)
    first.conductor.enabled = False
    second = Loop(kept=json.loads(json.dumps(first.conductor.to_keep())), **fixed)
    assert second.task.goal == 0.3 + 0.2j
    assert stands(second.run(3))
    second.conductor.enabled = True
    second.run(20)
    assert first.log.steps + second.log.steps == 10


def test_nothing_moves_while_two_bridges_send_frames():
    loop = Loop()
    answers = []
    for bridge in [1, 2] * 10:
        loop.bridge = bridge
        answers += loop.run(1)
    assert stands(answers[2:])
    assert loop.log.steps == 0


def test_a_bridge_for_another_robot_is_refused():
    loop = Loop()
    report = loop.sense()
    with pytest.raises(InputError, match="same `robot`"):
        loop.answer(report._replace(frame=report.frame._replace(ranges=[math.inf] * 3)))
