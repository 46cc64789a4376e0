import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfql_ros.errors import InputError
from dfql_ros.fuzzy.rule_base import SHAPES, FuzzySet, RuleBase
from dfql_ros.spaces import Spaces, Variable

INPUTS = (Variable("a", 0, 10), Variable("b", -1, 1))
SPACES = Spaces(INPUTS, (Variable("u", -5, 5),), np.array([[-5.0], [0.0], [5.0]]))
TWO_SETS = (FuzzySet(0, "gaussian", 0, 2), FuzzySet(0, "gaussian", 4, 2))

fuzzy_sets = st.builds(
    FuzzySet, st.integers(0, 1), st.sampled_from(SHAPES), st.floats(-1, 1), st.floats(1, 5)
)


def membership(fuzzy_set, x):
    z = (x - fuzzy_set.centre) / fuzzy_set.width
    rising = 1 / (1 + math.exp(-z))
    return {"gaussian": math.exp(-z * z), "rising": rising, "falling": 1 - rising}[fuzzy_set.shape]


@given(
    st.lists(fuzzy_sets, min_size=4, max_size=4),
    st.lists(st.lists(st.integers(0, 3), max_size=3).map(tuple), min_size=1, max_size=6),
    st.tuples(st.floats(0, 10), st.floats(-1, 1)),
)
def test_predict_is_the_mean_weighted_by_the_product_of_memberships(sets, rules, inputs):
    actions = np.linspace(-4, 5, len(rules))
    rule_base = RuleBase(SPACES, tuple(sets), tuple(rules), actions[:, None])
    weights = [math.prod(membership(sets[i], inputs[sets[i].input]) for i in r) for r in rules]
    reloaded = RuleBase.from_data(json.loads(json.dumps(rule_base.to_data())))
    assert reloaded.predict(inputs) == pytest.approx([np.average(actions, weights=weights)])


def test_the_highest_weighted_vote_can_be_no_rules_favourite():
    votes = np.array([[1.0, 0.8, 0.0], [0.0, 0.8, 1.0]])
    rule_base = RuleBase(SPACES, TWO_SETS, ((0,), (1,)), votes, voting=True)
    assert [rule_base.predict([a, 0])[0] for a in (0, 2, 4)] == [-5, 0, 5]


def test_far_from_every_rule_the_nearest_one_decides():
    narrow = tuple(fuzzy_set._replace(width=1e-3) for fuzzy_set in TWO_SETS)
    rule_base = RuleBase(SPACES, narrow, ((0,), (1,)), np.array([[-1.0], [3.0]]))
    assert rule_base.predict([1e9, 0]) == [3]


@pytest.mark.parametrize("inputs", [[1], [1, 2, 3], [1, math.nan], [math.inf, 0], "ab", None])
def test_predict_refuses_what_is_not_one_number_an_input(inputs):
    rule_base = RuleBase(SPACES, TWO_SETS, ((0,), (1,)), np.zeros((2, 1)))
    with pytest.raises(InputError, match="one finite number for each of: a, b"):
        rule_base.predict(inputs)
