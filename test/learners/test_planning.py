import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfql_ros.learners.planning import guide, memory, tuner
from dfql_ros.learners.planning.features import softmax
from dfql_ros.learners.planning.learner import PRIOR_STEPS, Planner, PlannerSettings
from dfql_ros.learners.planning.rules import Rules
from dfql_ros.snapshots import pack, unpack
from dfql_ros.spaces import Spaces, StepResult, Variable
from dfql_ros.training.run import evaluate, train

LINE = Spaces(
    (Variable("position", -1, 1), Variable("dead", 0, 1)),
    (Variable("push", -1, 1),),
    np.array([[-1.0], [0.0], [1.0]]),
)


def planner(**settings):
    return Planner(LINE, PlannerSettings(**settings), np.random.default_rng(0), None)


def drive(learner, steps, gain=0.1, worth=1.0, position=0.5):
    """Push a point along a line, on which the middle pays best. Return where it ends."""
    for _ in range(steps):
        push = learner.act(StepResult(np.array([position, 0.0])))[0]
        learner.update()
        position = float(np.clip(position + gain * push, -1, 1))
        learner.learn(StepResult(np.array([position, 0.0]), -worth * position**2))
        if learner.memory.steps % 20 == 0:
            learner.end_episode()
            position = float(np.sin(learner.memory.steps))
    return position


def pushes(learner):
    return [learner.rule_base().predict([position, 0])[0] for position in (-0.6, 0.6)]


@pytest.mark.parametrize("worth", [1e-6, 1.0, 1e6])
def test_it_learns_whatever_the_size_of_the_reward(worth):
    learner = planner()
    drive(learner, 300, worth=worth)
    assert pushes(learner) == [1, -1]


def test_it_relearns_when_the_motor_is_reversed(monkeypatch):
    monkeypatch.setattr(memory, "CAPACITY", 300)
    learner = planner()
    drive(learner, 300)
    drive(learner, 600, gain=-0.1)
    assert pushes(learner) == [-1, 1]


def test_a_resume_at_any_stage_of_a_round_is_exact():
    whole = planner()
    drive(whole, 100)
    for stop in range(38, 49):
        first, second = planner(), planner()
        position = drive(first, stop)
        second.restore(unpack(json.loads(json.dumps(first.snapshot(), default=pack))))
        drive(second, 100 - stop, position=position)
        assert json.dumps(second.snapshot(), default=pack) == json.dumps(
            whole.snapshot(), default=pack
        )


def test_the_rules_are_few_distinct_and_share_their_sets():
    learner = planner(max_rules=3)
    drive(learner, 200)
    rule_base = learner.rule_base()
    rule_base.check()
    assert 1 < len(set(rule_base.rules)) == len(rule_base) <= 3
    assert len(rule_base.sets) < 2 * len(rule_base)
    assert rule_base.spaces.inputs[1] == LINE.inputs[1]  # it never changed


def random_tuner(rng):
    subject = tuner.Tuner(2, 3)
    for _ in range(6):
        subject.grow(*random_batch(rng))
    subject.rules.votes[:] = rng.normal(size=subject.rules.votes.shape)
    return subject


def random_batch(rng):
    return rng.uniform(-1, 1, (2, 40)).astype("f4"), rng.normal(size=(3, 40)).astype("f4")


@given(st.integers(0, 1000), st.floats(-50, 50), st.floats(-50, 50))
def test_the_rule_base_is_the_function_that_was_tuned(seed, x, y):
    rng = np.random.default_rng(seed)
    subject, scale = random_tuner(rng), memory.Scale(LINE.input_range)
    subject.tune(*random_batch(rng), rate=0.5)
    scale.include(rng.normal(3, 10, (2, 5)))
    _, strengths = subject.rules.rule_base(LINE, scale).infer(np.array([x, y]))
    tuned = subject.rules.strengths(scale(np.array([[x], [y]])))
    assert strengths == pytest.approx(tuned[:, 0], abs=1e-4)


def test_tuning_follows_the_gradient_of_the_expected_advantage(monkeypatch):
    for name, value in {"PULL": 0, "ENTROPY": 0, "TUNING_STEPS": 1}.items():
        monkeypatch.setattr(tuner, name, value)
    rng = np.random.default_rng(1)
    subject, (states, advantages), gradients = random_tuner(rng), random_batch(rng), []
    subject.set_steps = lambda gradient: gradients.append(gradient) or gradient
    subject.tune(states, advantages, rate=0.0)

    def expected(index, change):
        rules = Rules(2, 3)
        rules.restore(subject.rules.snapshot())
        rules.sets[index] += change
        rules.compile()
        return (softmax(rules.tally(states)) * advantages).sum(axis=0).mean()

    for index in np.ndindex(gradients[0].shape):
        slope = (expected(index, 0.01) - expected(index, -0.01)) / 0.02
        assert gradients[0][index] == pytest.approx(slope, abs=2e-4)


@pytest.mark.parametrize("failing", [range(3), range(100)])
def test_rare_failures_outlive_other_steps_but_never_fill_the_memory(monkeypatch, failing):
    monkeypatch.setattr(memory, "CAPACITY", 20)
    monkeypatch.setattr(memory, "KEPT_EVENTS", 5)
    steps = memory.Memory(LINE.input_range)
    for step in range(200):
        steps.add(np.zeros(2), 0, -1, StepResult(np.zeros(2), step, failed=step in failing))
    assert steps.failed.sum() == min(len(failing), 5)
    assert steps.rewards[~steps.failed].min() >= 180


def test_advice_drives_to_the_first_goal_and_then_only_finishes_slow_episodes():
    subject = guide.Guide(LINE, None)
    advised = StepResult(np.zeros(2), success=False, advice=np.array([0.9]))

    def episode(length):
        subject.episode_steps, driven = 0, 0
        for step in range(length):
            driven += subject.advise(advised) == 2 and subject.driving
            subject.note(advised._replace(success=step == length - 1))
        return driven

    assert [episode(200), episode(150), episode(180)] == [200, 0, 30]


def test_a_prior_is_the_controller_until_the_rules_have_had_time():
    run = train({"behaviour": "wall_following"}, steps=50)
    learner = run.agent.learner
    assert learner.rule_base() is learner.prior
    while learner.memory.steps < PRIOR_STEPS:
        run.step()
    assert learner.rule_base().voting


def test_it_follows_walls_after_a_thousand_steps_with_no_prior():
    run = train({"arena": "bevelled_room", "prior": "none", "seed": 100}, steps=1000)
    assert evaluate(run.controller(), {}, episodes=1).log.finished[0]["reward"] > 70


def test_novelty_finds_a_goal_that_no_reward_points_to():
    pytest.importorskip("gymnasium")
    run = train({"behaviour": "gym:MountainCar-v0", "seed": 100}, steps=1500)
    assert min(episode["steps"] for episode in run.log.finished) < 200
