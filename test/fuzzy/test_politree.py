import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfql_ros.fuzzy.politree import FAINT, MAX_DEPTH, Politree
from dfql_ros.spaces import Spaces, Variable

#: A quarter above a centre, a sigmoid of this width is 3/4.
WIDTH = 0.25 / math.log(3)


def unit_spaces(inputs):
    variables = tuple(Variable(f"x{index}", 0, 1) for index in range(inputs))
    return Spaces(variables, (Variable("y", -100, 100),), np.zeros((1, 1)))


def halve(tree, rule, inputs, ranges, slope=20):
    low, high = tree.box(rule, ranges)[:, inputs]
    return tree.split(rule, np.array(inputs), (low + high) / 2, (high - low) / slope)


@pytest.fixture
def two_cells():
    """The paper's figure 4: the part with x0 low and x1 high holds a second cell."""
    tree = Politree(2)
    tree.split(0, np.array([0, 1]), np.array([0.5, 0.5]), np.full(2, WIDTH))
    parents = tree.split(2, np.array([0, 1]), np.array([0.25, 0.5]), np.full(2, WIDTH))
    assert parents.tolist() == [0, 1, 2, 3, 2, 2, 2]
    return tree


def test_strengths_are_products_down_the_hierarchy(two_cells):
    # The root gives 3/16, 1/16, 9/16 and 3/16; the second cell shares its 9/16 as 1, 1, 3, 3.
    expected = np.array([24, 8, 9, 24, 9, 27, 27]) / 128
    state = np.array([0.25, 0.75])
    rules, strengths = two_cells.fire(state)
    assert strengths[rules.argsort()] == pytest.approx(expected)


def test_the_flat_rules_give_equation_2(two_cells):
    actions = np.arange(7.0).reshape(-1, 1)
    rules = two_cells.rule_base(unit_spaces(2), actions, False, np.zeros(7))
    assert rules.predict([0.25, 0.75]) == pytest.approx((8 + 18 + 72 + 36 + 135 + 162) / 128)
    conditions = [(s.input, s.shape, s.centre) for s in map(rules.sets.__getitem__, rules.rules[4])]
    assert conditions == [
        (0, "falling", 0.5),
        (1, "rising", 0.5),
        (0, "rising", 0.25),
        (1, "falling", 0.5),
    ]


@given(st.integers(1, 3), st.lists(st.integers(0, 999), max_size=12), st.integers(0, 999))
def test_walking_and_the_rule_base_agree_on_any_tree(arity, splits, seed):
    rng, spaces, tree = np.random.default_rng(seed), unit_spaces(3), Politree(arity)
    for rule in splits:
        halve(tree, rule % len(tree), rng.permutation(3)[:arity], spaces.input_range)
    copy = Politree(arity)
    copy.restore(tree.snapshot())
    rule_base = copy.rule_base(spaces, np.zeros((len(tree), 1)), False, np.zeros(len(tree)))
    rule_base.check()
    state = rng.random(3)
    exact = rule_base.infer(state)[1]
    rules, strengths = copy.fire(state)
    assert strengths.sum() == pytest.approx(1)
    assert strengths == pytest.approx(exact[rules], abs=FAINT * arity * len(splits) + 1e-9)


def test_a_step_ignores_growth_elsewhere():
    tree, ranges = Politree(2), unit_spaces(2).input_range
    halve(tree, 0, [0, 1], ranges)
    before = tree.fire(np.array([0.1, 0.5]))
    for rule in range(3, 200):
        halve(tree, rule, [0, 1], ranges)
    after = tree.fire(np.array([0.1, 0.5]))
    assert sorted(before[0]) == [0, 2]
    assert np.array_equal(before, after)


def test_growth_is_bounded_in_depth_and_in_rules():
    tree = Politree(1)
    while tree.may_split(0):
        halve(tree, 0, [0], unit_spaces(1).input_range)
    assert tree.cells == MAX_DEPTH
    assert tree.has_room(MAX_DEPTH + 2)
    assert not tree.has_room(MAX_DEPTH + 1)
