"""The equations of the thesis's chapters 4 to 6, against values worked out by hand."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from dfql_ros.episodes import failure_rate
from dfql_ros.fuzzy.gaussians import Grid, GrowingGaussians, RadialUnits
from dfql_ros.learners.caql import Caql
from dfql_ros.learners.dfql import Dfql
from dfql_ros.learners.fql import Fql
from dfql_ros.learners.q_kohon import QKohon
from dfql_ros.learners.q_table import QTable
from dfql_ros.parameters import settings_class
from dfql_ros.spaces import Spaces, StepResult, Variable
from dfql_ros.training.config import resolve
from dfql_ros.training.run import Run, train

UNIT = st.floats(0, 1)


def spaces(inputs=1, discrete=False):
    variables = tuple(Variable(f"x{index}", 0, 1) for index in range(inputs))
    return Spaces(variables, (Variable("u", -10, 10),), np.array([[-10.0], [0], [10]]), discrete)


def make(kind, where=None, **settings):
    settings = {"exploration": 0.0, "learning_rate": 0.5, "discount": 0.9} | settings
    rng = np.random.default_rng(0)
    return kind(where or spaces(), settings_class(kind)(**settings), rng, None)


def at(*state, **fields):
    return StepResult(np.array(state, dtype=float), **fields)


def two_rules(where=None, **settings):
    """Rules at 0 and 1. Their strengths are 16/17 and 1/17 at 0, and 1/2 each at 0.5."""
    learner = make(Fql, where, **settings)
    learner.q[:] = [[1, 2, 0], [0, 1, 4]]
    return learner


def test_strengths_multiply_the_memberships_and_sum_to_one():
    # At (0.5, 0) the first input's sets are both 1/2, and the second's are 1 and 1/16.
    strengths, _, match = Grid(spaces(2), 2).fire(np.array([0.5, 0.0]))
    assert strengths == approx(np.array([16, 1, 16, 1]) / 34)
    assert match == approx(0.5)


def test_strengths_do_not_underflow_far_from_every_rule():
    units = RadialUnits(spaces(), width=1e-3, similarity=0.01)
    units.add(np.array([0.0]))
    units.add(np.array([0.1]))
    assert units.fire(np.array([1.0]))[0].tolist() == [0, 1]


def test_the_action_blends_each_rules_winner():
    learner = two_rules()
    assert learner.act(at(0.0)) == approx([10 / 17])  # 4.9
    assert learner.expected == approx((16 * 2 + 4) / 17)  # 4.10


def test_discrete_actions_are_voted_on():
    learner = two_rules(spaces(discrete=True))
    assert learner.act(at(0.5)).tolist() == [10]  # the votes are 0.5, 1.5 and 2
    assert learner.learn(at(0.5, reward=1.0)) == approx(1 + 0.9 * 2 - 2)
    assert learner.q == approx(np.array([[1, 2, 0.2], [0, 1, 4.2]]))


def test_the_td_error_is_shared_by_strength():
    learner = two_rules()
    learner.act(at(0.5))
    assert learner.learn(at(0.5, reward=1.0)) == approx(0.7)  # 4.11, 4.12: 1 + 0.9 * 3 - 3
    assert learner.q == approx(np.array([[1, 2.175, 0], [0, 1, 4.175]]))  # 4.13


def test_only_a_terminal_state_is_worth_nothing():
    for ending, error in (("terminated", -2.0), ("truncated", 0.7)):
        learner = two_rules()
        learner.act(at(0.5))
        assert learner.learn(at(0.5, reward=1.0, **{ending: True})) == approx(error)


@pytest.mark.parametrize(("interrupted", "trace"), [(False, 0.5 + 0.45 * 0.5), (True, 0.5)])
def test_traces_carry_the_error_back_until_an_interruption(interrupted, trace):
    learner = two_rules(trace_decay=0.5)
    learner.act(at(0.5))
    learner.learn(at(0.5, reward=0.3))  # an error of 0
    if interrupted:
        learner.interrupt()
    learner.act(at(0.5))
    learner.learn(at(0.5, reward=2.3))  # an error of 2, so a step of 1
    assert learner.q == approx(np.array([[1, 2 + trace, 0], [0, 1, 4 + trace]]))  # 4.14, 4.15


@pytest.mark.parametrize(("update", "traced_error"), [("basic", 3.2), ("general", 0.7)])
def test_the_general_update_keeps_an_exploring_steps_error_off_the_traces(update, traced_error):
    learner = two_rules(trace_decay=0.5, update=update)
    learner.act(at(0.5))
    learner.learn(at(0.5, reward=0.3))
    learner.elect = lambda q: np.array([0, 0])  # Q is now 0.5, and V is 3
    learner.act(at(0.5))
    assert learner.learn(at(0.5, reward=1.0)) == approx(3.2)
    traced = 0.5 * traced_error * 0.225
    assert learner.q == approx(np.array([[1.8, 2 + traced, 0], [0.8, 1, 4 + traced]]))


def test_noise_reaches_only_actions_within_its_share_of_the_range():
    q = np.tile([0.0, 0.95, 1.0], (2000, 1))
    assert set(make(Fql, exploration=0.1).elect(q)) == {1, 2}
    assert set(make(Fql, exploration=0.04).elect(q)) == {2}
    assert set(make(Fql).elect(np.zeros((100, 3)))) == {0, 1, 2}  # 5.3, first case


@pytest.mark.parametrize("episodes", [0, 30])
def test_epsilon_on_the_optimum_path_is_two_over_ten_plus_the_episodes(episodes):
    learner = Run(resolve({"behaviour": "optimum_path", "preset": "paper"})).agent.learner
    for _ in range(episodes):
        learner.end_episode()
    elected = learner.elect(np.tile([1.0, 0, 0, 0, 0], (40_000, 1)))
    assert (elected != 0).mean() == approx(2 / (10 + episodes) * 4 / 5, rel=0.1)


def test_widths_follow_the_wider_gap_and_similar_sets_are_one():
    rules = GrowingGaussians(spaces(), completeness=0.5, similarity=0.3, spread=1.0)
    assert [rules.add(np.array([x])) for x in (0.1, 0.4, 0.6, 0.9)] == [True, True, False, True]
    assert rules.centres.ravel().tolist() == [0, 0.4, 1]  # 4.22 to 4.25
    assert rules.widths.ravel() == approx([0.48045, 0.72067, 0.72067], abs=1e-5)  # 4.26


@given(st.lists(st.tuples(UNIT, UNIT), max_size=40), st.floats(0.1, 0.5))
def test_growth_is_bounded_and_makes_no_rule_twice(states, similarity):
    rules = GrowingGaussians(spaces(2), 0.5, similarity, 0.3)
    for state in states:
        rules.add(np.array(state))
        assert np.abs(rules.centres - state).max(axis=1).min() <= similarity
    assert len(np.unique(rules.centres, axis=0)) == len(rules) <= (1 / similarity + 2) ** 2
    assert (rules.widths > 0).all()


def test_a_state_that_no_rule_covers_gets_one_with_the_values_that_held_there():
    learner = make(Dfql, width=0.3, similarity=0.05, learning_rate=0.0)
    learner.act(at(0.0))
    learner.q[:] = [1, 2, 3]
    learner.learn(at(0.24))  # 4.18: the limit is 0.3 * sqrt(ln 2) = 0.2498
    assert learner.rule_count == 1
    learner.act(at(0.24))
    learner.learn(at(0.26))
    assert learner.q.tolist() == [[1, 2, 3], [1, 2, 3]]


def test_a_lasting_td_error_asks_for_a_rule():
    learner = make(Dfql, width=10.0, similarity=0.05, learning_rate=0.0, error_memory=4.0)
    for index in (0.5625, 0.984375, 1.30078125):  # 4.20, with a squared error of 2.25
        learner.act(at(0.0))
        learner.learn(at(0.5, reward=1.5))
        assert learner.errors == approx([index])
    learner.act(at(0.5))
    learner.learn(at(0.5))
    assert learner.rule_count == 2  # 4.21


def test_a_failure_can_ask_for_a_rule_but_only_once_in_a_place():
    learner = make(Dfql, width=10.0, similarity=0.05, criterion="failure")
    counts = []
    for failed in (False, True, True):
        learner.act(at(0.0))
        learner.learn(at(0.5, reward=-100.0, failed=failed))
        counts.append(learner.rule_count)
    assert counts == [1, 2, 2]


def test_growth_stops_at_the_limit():
    assert train({"preset": "paper", "max_rules": 18}, steps=500).report()["rules"] == 18


def test_a_new_rule_takes_the_advice_and_untried_actions_stay_below_it():
    learner = make(Dfql, untried="lowest")
    assert learner.act(at(0.0, advice=np.array([8.0]), advice_value=-5.0)).tolist() == [10]
    learner.learn(at(0.0, reward=-45.0, terminated=True))
    assert learner.q[0] == approx([-25, -25, -25])
    assert learner.rule_base().predict([0.0]).tolist() == [10]


def test_advice_drives_near_a_new_rule_until_the_episode_ends():
    learner = make(Dfql)
    learner.act(at(0.0, advice=np.array([10.0])))
    assert learner.act(at(0.0, advice=np.array([-10.0]))).tolist() == [-10]
    learner.end_episode()
    assert learner.act(at(0.0, advice=np.array([-10.0]))).tolist() == [10]


@pytest.mark.parametrize("learner", ["dfql", "fql"])
def test_a_prior_starts_as_the_greedy_choice(learner):
    started = Run(resolve({"learner": learner, "preset": "paper"})).agent.learner
    ordered = np.sort(started.q)
    assert (ordered[:, -1] == 3).all()  # 5.1.2
    assert 0 <= ordered[:, 0].min() < ordered[:, -2].max() <= 1.5
    table_5_1 = [30, 30, 30, 15, 30, 15, 15, 15, 30, 15, 0, 0, 30, -15, -15, -15]
    order = np.lexsort(-started.partition.centres.T[::-1])  # Small, which is near, comes first
    assert started.rule_base().rule_actions()[order, 0].tolist() == table_5_1


def test_a_rule_that_grows_later_starts_with_what_the_prior_does_there():
    learner = Run(resolve({"preset": "paper"})).agent.learner
    learner.act(at(0.5, 0.5, 0.5, 0.5))  # all 16 rules are equally strong: 225 / 16 degrees
    assert learner.rule_base().rule_actions()[16:].tolist() == [[15]]


def test_three_sets_an_input_make_81_rules():
    assert Run(resolve({"learner": "fql", "sets": 3})).agent.learner.rule_count == 81


def test_caql_draws_the_best_action_to_its_neighbours():
    learner = make(Caql)
    learner.act(at(0.0))
    learner.q[:] = [1, 4, 3]  # 5.4: left is 1/12, and right is 1/4
    assert learner.act(at(0.0)) == approx([10 / 4 - 10 / 12])
    assert learner.expected == approx(3.625)
    learner.learn(at(0.0, reward=5.625, terminated=True))
    assert learner.q[0] == approx([1 + 1 / 16, 4 + 3 / 4, 3 + 3 / 16])


def test_the_table_updates_one_entry():
    learner = make(QTable, spaces(2), threshold=0.2, policy="epsilon", trace_decay=0.0)
    learner.q[1, 2], learner.q[2, 0] = 1.0, 2.0
    assert learner.act(at(0.19, 0.2)).tolist() == [10]
    learner.learn(at(0.9, 0.0, reward=1.0))
    assert learner.q.tolist() == [[0, 0, 0], [0, 0, approx(1.9)], [2, 0, 0], [0, 0, 0]]


def test_kohonens_winner_and_its_neighbours_move_to_the_experience():
    learner = make(QKohon, side=2, learning_rate=0.9)
    learner.situations.centres[:] = [[0.1], [0.5], [0.7], [1.0]]
    learner.actions[:] = [[0.9], [0.0], [0.0], [0.0]]
    assert learner.act(at(0.0)).tolist() == [10]
    learner.learn(at(0.0, reward=1.0))
    assert learner.situations.centres.ravel() == approx([0.01, 0.25, 0.35, 1.0])
    assert learner.actions.ravel() == approx([0.99, 0.5, 0.5, 0.0])
    assert learner.q == approx([0.9, 0.5, 0.5, 0.0])


@pytest.mark.parametrize("learner", ["dfql", "fql", "caql", "q_table", "q_kohon"])
def test_the_rule_base_does_what_the_learner_does_without_exploring(learner):
    run = train({"learner": learner, "preset": "paper", "seed": 100}, steps=600)
    greedy, rules = run.agent.learner, run.agent.learner.rule_base()
    greedy.settings.exploration, greedy.settings.max_rules = 0.0, 1
    agreed = []
    for state in run.log.decisions.rows()[-200:, :4]:
        greedy.interrupt()
        agreed.append(math.isclose(*greedy.act(at(*state)), *rules.predict(state), abs_tol=1e-3))
    assert np.mean(agreed) >= (0.95 if learner == "q_kohon" else 1.0)


def test_published_dfql_learns_to_avoid_obstacles():
    values = {"behaviour": "obstacle_avoidance", "preset": "paper", "seed": 100}
    learned, at_random = (
        failure_rate(train(values | {"learner": learner}, episodes=3).log.finished[1:])
        for learner in ("dfql", "random")
    )
    assert learned < at_random / 2
