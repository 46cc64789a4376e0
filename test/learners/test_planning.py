"""The `default` presets, on small plants whose best behaviour is known."""

from dataclasses import replace

import numpy as np
import pytest

from dfql_ros.fuzzy.boxes import is_partition
from dfql_ros.fuzzy.text_reader import read_rules
from dfql_ros.learners.planning.learner import Planner, TreePlanner
from dfql_ros.learners.planning.replay_buffer import ReplayBuffer
from dfql_ros.learners.planning.settings import PlannerSettings, TreeSettings
from dfql_ros.spaces import Spaces, StepResult, Variable
from dfql_ros.training.config import resolve
from dfql_ros.training.rule_file import parse_rule_file
from dfql_ros.training.run import Run, evaluate, train

SPACES = Spaces(
    (Variable("x", -2, 2, bounded=False),),
    (Variable("push", -1, 1),),
    np.linspace(-1, 1, 5).reshape(-1, 1),
)
STARTS = np.linspace(-1, 1, 9)


class Slider:
    """A push moves x, which is to be brought to 0. The best controller loses 0.9 an episode."""

    def __init__(self, worth=1.0, motor=0.2, glitch=lambda step, result: result):
        self.worth, self.motor, self.glitch = worth, motor, glitch

    def step(self, x, action, last):
        x = np.clip(x + self.motor * action, -2, 2)
        return StepResult(x, -self.worth * abs(x[0]), truncated=last)

    def teach(self, learner, episodes):
        """Return the controller after each episode."""
        rng, controllers = np.random.default_rng(learner.buffer.steps), []
        for _ in range(episodes):
            result = StepResult(rng.uniform(-1, 1, 1))
            for time in range(25):
                action = learner.act(result)
                own = learner.rule_base().predict(result.observation)
                assert learner.exploring == (action.tolist() != own.tolist())
                learner.update()
                result = self.step(result.observation, action, time == 24)
                learner.learn(self.glitch(learner.buffer.steps, result))
            learner.end_episode()
            controllers.append(learner.rule_base())
        return controllers

    def loss(self, rules):
        x, total = STARTS.reshape(-1, 1), 0.0
        for _ in range(25):
            x = np.clip(x + self.motor * rules.predict(x), -2, 2)
            total += np.abs(x).mean()
        return total


def planner(prior=None, kind=Planner, **settings):
    chosen = (TreeSettings if kind is TreePlanner else PlannerSettings)(**settings)
    return kind(SPACES, chosen, np.random.default_rng(200), prior and read_rules(prior, SPACES))


@pytest.mark.parametrize("worth", [1e-3, 1e3])
def test_it_learns_a_short_list_whatever_the_size_of_the_reward(worth):
    rules = Slider(worth).teach(planner(), 20)[-1]
    assert Slider().loss(rules) < 1.5
    assert rules.ordered and not rules.voting and len(rules) <= 4
    states = np.linspace(-2, 2, 101).reshape(-1, 1)
    assert (read_rules(str(rules), SPACES).predict(states) == rules.predict(states)).all()


def test_usage_covers_the_real_steps_however_new_the_rules_are():
    learner = planner()
    assert learner.rule_base().usage.sum() == 0
    assert Slider().teach(learner, 3)[-1].usage.sum() == pytest.approx(75)


def test_a_politree_is_a_partition_with_one_action_a_leaf():
    rules = Slider().teach(planner(kind=TreePlanner, max_terms=0), 20)[-1]
    assert Slider().loss(rules) < 3
    assert is_partition(rules) and len(rules) > 1 and not rules.voting


@pytest.mark.parametrize("wild", [{"reward": -1e3}, {"observation": np.array([1e4])}])
def test_one_wild_step_undoes_nothing(wild):
    plant = Slider(glitch=lambda step, result: result._replace(**wild) if step == 410 else result)
    learner = planner()
    assert max(map(plant.loss, plant.teach(learner, 36)[16:])) < 1.5
    assert learner.model.scale.half.item() < 2


def test_it_relearns_when_the_motor_is_reversed():
    learner, backwards = planner(), Slider(motor=-0.2)
    assert backwards.loss(Slider().teach(learner, 40)[-1]) > 20
    assert backwards.loss(backwards.teach(learner, 80)[-1]) < 3


ROUGH = """
SET x is too low: falling, centre -0.3, width 0.2
SET x is too high: rising, centre 0.3, width 0.2
IF x is too low THEN push 0.2
IF x is too high THEN push -0.1
"""


def test_a_rough_prior_is_improved_in_its_own_words_and_never_made_worse():
    learner, plant = planner(ROUGH), Slider()
    first, controllers = plant.loss(learner.prior), plant.teach(learner, 60)
    assert max(map(plant.loss, controllers)) <= first
    assert plant.loss(controllers[-1]) < first / 2
    assert {each.name for each in controllers[-1].sets} >= {"too low", "too high"}
    assert not controllers[-1].ordered


def test_a_prior_that_cannot_be_bettered_stays_as_it_is():
    learner = planner("IF anything THEN push -5 * x")
    assert {str(replace(rules, usage=None)) for rules in Slider().teach(learner, 40)} == {
        str(learner.prior)
    }


def test_a_reward_for_the_action_in_the_state_before_is_learned():
    learner, rng = planner(), np.random.default_rng(0)
    for _ in range(400):
        x = rng.uniform(-1, 1, 1)
        action = learner.act(StepResult(x))
        learner.update()
        learner.learn(StepResult(np.zeros(1), float(action[0] * np.sign(x[0])), terminated=True))
        learner.end_episode()
    assert learner.rule_base().predict([[-0.5], [0.5]]).ravel() == pytest.approx([-1, 1], abs=0.2)


@pytest.mark.parametrize("failing", [0.01, 0.9])
def test_rare_failures_outlive_other_steps_and_new_steps_are_always_kept(failing):
    buffer, rng = ReplayBuffer(SPACES, 100), np.random.default_rng(0)
    failures = rng.random(800) < failing
    for step, failed in enumerate(failures):
        buffer.add(np.array([step]), np.zeros(1), StepResult(np.array([step]), 0, failed), False)
    kept = set(buffer.transitions().observations[0].tolist())
    assert 95 <= len(kept) <= 100
    assert kept >= set(np.flatnonzero(failures)[-5:].tolist()) | {797, 798, 799}


def test_a_resume_at_any_stage_of_a_round_is_exact():
    values = {"behaviour": "wall_following", "seed": 200, "probation_steps": 100}
    straight, resumed = train(values, 120), train(values, 100)
    for _ in range(20):
        saved = parse_rule_file(resumed.capture().to_text(), "saved.json")
        resumed = Run(resolve({}, saved)).advance(1)
    is_the_same = resumed.capture().to_text() == straight.capture().to_text()
    assert is_the_same


@pytest.mark.parametrize(("values", "changed"), [({"seed": 1}, False), ({"arena": "hall"}, True)])
def test_a_resume_in_another_arena_makes_probation_quick_again(values, changed):
    run = train({"behaviour": "wall_following", "seed": 200}, 20)
    run.agent.learner.probation.age = 10_000
    resumed = Run(resolve(values, run.capture())).agent.learner
    assert (resumed.probation.age < 1000) == changed
    assert str(resumed.rule_base()) == str(run.agent.learner.rule_base())


def test_advice_drives_to_the_first_goal_and_then_only_rescues():
    episodes = train({"behaviour": "optimum_path", "seed": 200}, episodes=2).log.finished
    assert episodes[0]["success"]
    assert episodes[0]["exploring_steps"] > 0.8 * episodes[0]["learner_steps"]
    assert episodes[1]["exploring_steps"] < episodes[1]["learner_steps"] - 20


@pytest.mark.slow
def test_it_follows_walls_from_no_rules_and_most_seeds_do_so_well():
    runs = [train({"behaviour": "wall_following", "seed": seed}, 2500) for seed in (200, 201, 202)]
    tests = [evaluate(run.controller(), {"seed": 999}, episodes=2).log.finished for run in runs]
    assert np.median([[episode["reward"] for episode in test] for test in tests]) > 75
    assert all(run.agent.learner.prior is None for run in runs)
    assert max(len(rule) for run in runs for rule in run.controller().rule_base.rules) <= 3


@pytest.mark.slow
def test_novelty_finds_a_goal_that_no_reward_points_to():
    values = {"behaviour": "mountain_car", "task.starts": "alternate", "seed": 200}
    run = train(values, 3000)
    assert all(each["success"] for each in evaluate(run.controller(), {}, episodes=2).log.finished)
