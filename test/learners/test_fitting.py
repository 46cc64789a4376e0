"""Edits keep their form, and a population acts as each of its rule bases does."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfql_ros.fuzzy.boxes import is_partition
from dfql_ros.fuzzy.text_reader import read_rules
from dfql_ros.learners.fitting.editor import Editor
from dfql_ros.learners.fitting.forms import OwnRules, RuleList, Tree
from dfql_ros.learners.fitting.population import Population
from dfql_ros.learners.fitting.regrets import RegretTable, imitation_regrets
from dfql_ros.learners.fitting.rules import Rule, rule_base_of, rules_of
from dfql_ros.spaces import Spaces, Variable

PRIOR = """
SET a is small: triangle -1.5 -1 0.5
SET a is large: rising, centre 0.2, width 0.1
SET b is near: gaussian, centre 0, width 0.5
IF a is small AND b is near THEN y -1
IF a is large THEN y 1
"""


def spaces(discrete):
    inputs = tuple(Variable(name, -1, 1) for name in "abc")
    return Spaces(inputs, (Variable("y", -1, 1),), np.array([[-1.0], [0.0], [1.0]]), discrete)


def table(task, seed, teacher):
    states = np.random.default_rng(seed).uniform(-1, 1, (3, 200)).astype(np.float32)
    regrets = imitation_regrets(task, task.actions, teacher(*states)[np.newaxis])
    return RegretTable(
        task, states, task.actions, regrets, np.full(3, 2), 0.03, random.Random(seed)
    )


@pytest.mark.parametrize("kind", ["list", "tree", "own"])
@given(st.integers(0, 999), st.booleans())
def test_any_edits_keep_the_form_and_the_population_is_the_rule_bases(kind, seed, discrete):
    task, prior = spaces(discrete), read_rules(PRIOR, spaces(discrete))
    form = {"list": RuleList(), "tree": Tree(2), "own": OwnRules(prior)}[kind]
    rules = rules_of(prior) if kind == "own" else (Rule((), (0.0,)),)
    regrets, history = table(task, seed, lambda a, b, c: np.sign(a * b + c / 3)), []
    for _ in range(8):
        editor = Editor(rules, form, regrets, 6, 2)
        edits = ["add", "add", "split", "refit", "reword", "shorten", "add_term", "nudge"]
        (rules,) = editor.variants(1, {getattr(editor, name): 1 for name in edits}) or [rules]
        history.append(rules)
    actions = Population(history, task, form.ordered)(np.tile(regrets.states, len(history)))
    for candidate, block in zip(history, actions.reshape(len(history), -1), strict=True):
        rule_base = rule_base_of(candidate, task, form.ordered)
        rule_base.check()
        assert rules_of(rule_base) == candidate and len(candidate) <= 6 and form.fits(rule_base)
        assert kind != "tree" or is_partition(rule_base)
        expected = rule_base.actions_in(regrets.states.T.astype(float))[:, 0]
        assert np.mean(np.abs(block - expected) < 1e-3) > 0.98  # but for ties


@pytest.mark.parametrize("form", [RuleList(), Tree(2)])
def test_fitting_finds_a_teacher_of_three_rules(form):
    def teacher(a, b, c):
        return np.where(a > 0.4, 1.0, np.where((b < 0) & (c > -0.2), -1.0, 0.0))

    task, rules = spaces(True), (Rule((), (0.0,)),)
    for seed in range(40):
        rules = Editor(rules, form, table(task, seed, teacher), 8, 0).ranked(20, 0.1)[0]
    states = np.random.default_rng(1).uniform(-1, 1, (1000, 3))
    actions = rule_base_of(rules, task, form.ordered).actions_in(states)[:, 0]
    assert np.mean(actions == teacher(*states.T)) > 0.95
    assert len(rules) <= (4 if form.ordered else 6)
