import math
from dataclasses import replace

import numpy as np
import pytest

from dfql_ros.episodes import failure_rate
from dfql_ros.fuzzy.boxes import is_partition
from dfql_ros.fuzzy.changes import changes
from dfql_ros.learners.hnfp.paper import PaperHnfb, PaperHnfp, PaperSettings
from dfql_ros.learners.planning.learner import TreePlanner
from dfql_ros.learners.planning.settings import TreeSettings
from dfql_ros.learners.tile_sarsa import TileSarsa, TileSarsaSettings
from dfql_ros.spaces import Spaces, StepResult, Variable
from dfql_ros.training.config import resolve
from dfql_ros.training.rule_file import parse_rule_file
from dfql_ros.training.run import Run, evaluate, train


def make(kind, settings, inputs=1, bounded=True):
    variables = tuple(Variable(f"x{index}", 0, 1, bounded=bounded) for index in range(inputs))
    spaces = Spaces(variables, (Variable("y", -1, 1),), np.array([[-1.0], [1.0]]))
    return kind(spaces, settings, np.random.default_rng(0), None)


def at(*state, **more):
    return StepResult(np.array(state, dtype=float), **more)


def step(learner, state, outcome):
    action = learner.act(state)
    learner.update()
    learner.learn(outcome(action[0]) if callable(outcome) else outcome)
    learner.interrupt()


class TestPaper:
    @pytest.fixture
    def learner(self):
        """At 0.75 its two parts fire by 1/4 and 3/4."""
        learner = make(PaperHnfp, PaperSettings(exploration=0, slope=4 * math.log(3)))
        learner.q[:] = [[1, 0], [0, 2]]
        return learner

    def test_the_action_blends_what_the_parts_elect(self, learner):
        assert learner.act(at(0.75)) == pytest.approx(0.5)

    def test_equation_9_shares_the_reward_by_strength(self, learner):
        step(learner, at(0.75), at(0.5, reward=2))
        # The next Q is 1.5: 1 + (0.5 + 1.35 - 1) / 4, and 2 + 3 (1.5 + 1.35 - 2) / 4.
        assert learner.q == pytest.approx(np.array([[1.2125, 0], [0, 2.6375]]))

    def test_nothing_is_bootstrapped_past_the_end(self, learner):
        step(learner, at(0.75), at(0.5, reward=2, terminated=True))
        assert learner.q == pytest.approx(np.array([[0.875, 0], [0, 1.625]]))

    def test_exploration_falls_when_the_reward_rises_and_else_grows_back(self, learner):
        shares = []
        for reward in (1, 2, 2, 0, 0):
            step(learner, at(0.75), at(0.75, reward=reward))
            shares.append(learner.epsilons[1])
        assert shares == pytest.approx([0.95, 0.9025, 0.947625, 0.99500625, 1])

    @pytest.mark.parametrize(("swing", "cells"), [(1, 2), (-1, 1)])
    def test_steady_changes_split_a_part_and_scattered_ones_do_not(self, swing, cells):
        learner = make(PaperHnfp, PaperSettings(exploration=0, learning_rate=0.01, max_rules=3))
        learner.q[1] = [-1000, 5]
        for index in range(20):
            step(learner, at(0.9), at(0.9, reward=100 * swing**index, terminated=True))
        assert learner.tree.cells == cells
        assert learner.q[-1, 0] == -1000  # inherited

    def test_rl_hnfb_takes_the_inputs_in_turn(self):
        learner = make(PaperHnfb, PaperSettings(learning_rate=0.01, max_rules=5), inputs=3)
        for _ in range(300):
            step(learner, at(0.01, 0.01, 0.01), at(0, 0, 0, reward=1, terminated=True))
        assert learner.tree.inputs.ravel().tolist() == [0, 1, 2, 0]
        assert learner.tree.centres.ravel().tolist() == [0.5, 0.5, 0.5, 0.25]

    def test_a_cell_takes_six_inputs_at_most(self):
        assert make(PaperHnfp, PaperSettings(), inputs=64).rule_count == 64


class TestDefault:
    def test_it_splits_on_the_input_that_matters_however_far_that_ranges(self):
        settings = TreeSettings(cell_inputs=1, max_rules=2, max_terms=0)
        learner, rng = (
            make(TreePlanner, settings, inputs=3, bounded=False),
            np.random.default_rng(1),
        )
        middle = np.array([0.0, 50, 0])
        state = middle
        for count in range(1, 1001):
            push = learner.act(at(*state))[0]
            learner.update()
            state = middle + 0.9 * (state - middle) + rng.normal(0, 2, 3) + [0, 2 * push, 0]
            learner.learn(at(*state, reward=-abs(state[1] - 50)))
            if count % 50 == 0:
                learner.end_episode()
        rules = learner.rule_base()
        assert {fuzzy_set.input for fuzzy_set in rules.sets} == {1}
        assert [np.sign(rules.predict([0, x, 0])[0]) for x in (45, 55)] == [1, -1]

    @pytest.mark.parametrize("learner", ["rl_hnfp", "rl_hnfb"])
    def test_a_resume_is_exact_while_the_tree_grows_and_the_replay_wraps(self, learner):
        values = {"behaviour": "goal_seeking", "learner": learner, "memory": 400}
        halfway = parse_rule_file(train(values, steps=555).capture().to_text(), "halfway.json")
        resumed = Run(resolve({}, halfway)).advance(steps=345)
        is_the_same = resumed.capture().to_text() == train(values, steps=900).capture().to_text()
        assert is_the_same
        grown = resumed.controller().rule_base
        assert str(grown) != str(halfway.rule_base)
        assert len(grown) > 1
        assert is_partition(grown)

    def test_a_prior_is_the_controller_until_it_is_beaten(self):
        run = train({"learner": "rl_hnfp", "prior": "wall_following"}, steps=250)
        learner = run.agent.learner
        assert changes(learner.prior, learner.rule_base()) == []

    def test_it_learns_the_mountain_car_in_100_cycles(self):
        values = {"behaviour": "mountain_car", "learner": "rl_hnfp", "seed": 100}
        test = evaluate(train(values, episodes=100).controller(), {"seed": 1}, episodes=60)
        assert test.log.steps / 60 < 80

    def test_it_follows_a_wall_better_than_the_fixed_rules(self):
        def rate(values, episodes):
            controller = train(values | {"seed": 100}, episodes=episodes).controller()
            return failure_rate(evaluate(controller, {}, episodes=2).log.episodes)

        assert rate({"learner": "rl_hnfp", "prior": "none"}, 6) < rate({"learner": "fixed"}, 0)


class TestTileSarsa:
    SETTINGS = TileSarsaSettings(0.5, 0.0, 0.5, 0.5, tilings=1, tiles=2)

    def test_traces_decay_and_replace(self):
        learner = make(TileSarsa, self.SETTINGS)
        learner.spaces.actions[:] = 1.0
        learner = TileSarsa(learner.spaces, self.SETTINGS, learner.rng, None)  # one action
        for here, there, reward in ((0.1, 0.1, 0), (0.1, 0.6, 0), (0.6, 0.6, 8)):
            learner.act(at(here))
            learner.learn(at(there, reward=reward))
        assert learner.q[:2, 0].tolist() == [1, 4]

    @pytest.mark.parametrize("bounded", [True, False])
    def test_the_rule_base_chooses_as_the_tiles_do(self, bounded):
        settings = replace(self.SETTINGS, tilings=4, tiles=3)
        learner = make(TileSarsa, settings, inputs=2, bounded=bounded)
        states = np.random.default_rng(1).uniform(-0.5, 1.5, (200, 2))
        for state in states:
            step(learner, at(*state), at(*state, reward=learner.rng.normal(), terminated=True))
        rules = learner.rule_base()
        rules.check()
        for state in states:
            assert rules.predict(state) == learner.act(at(*state))


@pytest.mark.parametrize(
    ("learner", "preset"), [("rl_hnfp", "default"), ("rl_hnfp", "paper"), ("tile_sarsa", "default")]
)
def test_a_discrete_gymnasium_task_gets_members_of_its_action_space(learner, preset):
    pytest.importorskip("gymnasium")
    run = train({"behaviour": "gym:CartPole-v1", "learner": learner, "preset": preset}, steps=500)
    assert run.controller().rule_base.predict([0, 9, 0.1, -9]) in (0, 1)
