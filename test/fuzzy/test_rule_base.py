import dataclasses
import json
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from rule_samples import random_states, rule_bases

from dfql_ros.errors import InputError
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet, trapezoid
from dfql_ros.spaces import Spaces, Variable

INF = math.inf
INPUTS = (Variable("a", 0, 10), Variable("b", -1, 1))
SPACES = Spaces(INPUTS, (Variable("u", -5, 5),), np.array([[-5.0], [0.0], [5.0]]))
TWO_SETS = (FuzzySet(0, "gaussian", (0, 2)), FuzzySet(0, "gaussian", (4, 2)))
LOW = FuzzySet(0, "trapezoid", (-INF, -INF, 2, 4))


def by_definition(rule_base, state):
    """Return the shares, as the manual defines them."""
    state = state.clip(*rule_base.spaces.input_range)
    grades = [float(s.membership(state[s.input])) for s in rule_base.sets]
    strengths = [math.prod(grades[index] for index in rule) for rule in rule_base.rules]
    if not rule_base.ordered:
        return np.array(strengths) / (sum(strengths) or 1)
    return np.array([s * math.prod(1 - t for t in strengths[:i]) for i, s in enumerate(strengths)])


@given(rule_bases())
def test_one_state_a_batch_and_a_saved_copy_all_follow_the_definition(rule_base):
    saved = RuleBase.from_data(json.loads(json.dumps(rule_base.to_data(), allow_nan=False)))
    spaces, states = rule_base.spaces, random_states(rule_base.spaces, 20)
    assert saved.sets == rule_base.sets
    for state, batched in zip(states, rule_base.predict(states), strict=True):
        shares, own = by_definition(rule_base, state), rule_base.rule_actions(state)
        assert saved.infer(state)[1] == pytest.approx(shares, abs=1e-12)
        if not shares.any():
            allowed = [rule_base.idle_action]
        elif spaces.discrete:
            tally = np.array([shares[(own == row).all(axis=1)].sum() for row in spaces.actions])
            allowed = spaces.actions[tally > tally.max() - 1e-12]
        else:
            allowed = [shares @ own]
        for action in (saved.predict(state), batched):
            assert any(action == pytest.approx(one, abs=1e-12) for one in allowed)


def test_a_trapezoid_broadcasts_over_corners_with_open_and_upright_sides():
    corners = np.array([[0, 2, 3, 5], [-INF, -INF, 1, 3], [1, 3, INF, INF], [1, 1, 3, 3]])
    assert trapezoid(np.array([0, 1, 2, 3, 4]), *corners.T[..., None]).tolist() == [
        [0, 0.5, 1, 1, 0.5],
        [1, 1, 0.5, 0, 0],
        [0, 0, 0.5, 1, 1],
        [0, 1, 1, 1, 0],
    ]


def test_a_rule_of_a_list_takes_its_share_of_what_is_left():
    rules = RuleBase(SPACES, (LOW,), ((0,), (0,), ()), np.array([[4.0], [0], [-4]]), ordered=True)
    assert rules.infer(np.array([3.0, 0]))[1].tolist() == [0.5, 0.25, 0.25]
    assert rules.predict([[1, 0], [3, 0], [9, 0]]).tolist() == [[4], [1], [-4]]


def test_an_action_with_a_gain_is_clipped_before_blending_and_a_listed_one_after():
    gains = np.array([[[0.0, 100]], [[0, 0]]])
    rules = RuleBase(SPACES, (), ((), ()), np.array([[1.0], [-9]]), gains=gains)
    assert rules.predict([0, 0.5]) == [(5 - 9) / 2]
    assert dataclasses.replace(rules, gains=gains / 100).predict([0, 7]) == [(2 - 9) / 2]


def test_where_no_rule_fires_the_action_is_as_near_to_zero_as_is_allowed():
    spaces = Spaces(INPUTS, (*SPACES.outputs, Variable("v", 1, 2)), np.array([[0.0, 1]]))
    rules = RuleBase(spaces, (LOW,), ((0,),), np.array([[3.0, 2]]))
    assert [rules.predict([a, 0]).tolist() for a in (3.9, 4)] == [[3, 2], [0, 1]]


def test_the_highest_weighted_vote_can_be_no_rules_favourite():
    votes = np.array([[1.0, 0.8, 0.0], [0.0, 0.8, 1.0]])
    rule_base = RuleBase(SPACES, TWO_SETS, ((0,), (1,)), votes, voting=True)
    assert [rule_base.predict([a, 0])[0] for a in (0, 2, 4)] == [-5, 0, 5]
    assert rule_base.predict([[0, 0], [2, 0], [4, 0]]).tolist() == [[-5], [0], [5]]


def test_far_from_every_rule_the_nearest_one_that_fires_decides():
    narrow = tuple(FuzzySet(0, "gaussian", (centre, 1e-3)) for centre in (0, 4, 10))
    rules = RuleBase(SPACES, (*narrow, LOW), ((0,), (1,), (2, 3)), np.array([[-1.0], [3], [5]]))
    assert rules.predict([1e9, 0]) == rules.predict([[1e9, 0]])[0] == [3]


def test_a_batch_is_encoded_as_the_task_takes_it_and_needs_little_memory():
    spaces = dataclasses.replace(SPACES, discrete=True, encoding=("int64", ()))
    rules = RuleBase(spaces, TWO_SETS, ((0,), (1,)) * 250, np.array([[-5.0], [5]] * 250))
    tracemalloc.start()
    actions = rules.predict(np.tile([[0, 0], [9, 0]], (10_000, 1)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert actions.dtype == np.int64 and actions.tolist() == [-5, 5] * 10_000
    assert peak < 5e6


@pytest.mark.parametrize(
    "inputs", [[1], [1, 2, 3], [1, math.nan], [INF, 0], "ab", None, [[1, 2], [3, math.nan]]]
)
def test_predict_refuses_what_is_not_one_number_an_input(inputs):
    rule_base = RuleBase(SPACES, TWO_SETS, ((0,), (1,)), np.zeros((2, 1)))
    with pytest.raises(InputError, match="one finite number for each of: a, b"):
        rule_base.predict(inputs)


@pytest.mark.parametrize(
    "corners",
    [(1, 0, 2, 3), (-INF, 0, 2, 3), (-INF, -INF, INF, INF), (0, 1, 2), (0, INF, INF, INF)],
)
def test_corners_that_make_no_set_are_refused(corners):
    with pytest.raises(InputError, match="set"):
        FuzzySet(0, "trapezoid", corners).check()
