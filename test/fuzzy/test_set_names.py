import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rule_samples import ROBOT, TURNS, WALL, fuzzy_sets

from dfql_ros.fuzzy.set_names import as_distances, set_names
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.fuzzy.text_reader import read_rules
from dfql_ros.spaces import Spaces, Variable

PROXIMITY, RATE = WALL.inputs[0], Variable("rate", -8, 8)
#: For each word: where it must be on, where it must be off, and where it may pass a half.
TRUTH = {
    "very near": ([1], [0, 0.5], (0.7, 1)),
    "near": ([1], [0], (0.4, 1)),
    "not far": ([1], [0], (0.2, 1)),
    "not very far": ([1], [0], (0, 1)),
    "very far": ([0], [0.5, 1], (0, 0.3)),
    "far": ([0], [1], (0, 0.6)),
    "not near": ([0], [1], (0, 0.8)),
    "not very near": ([0], [1], (0, 1)),
    "medium": ([0.5], [0, 1], (0.15, 0.85)),
    "fairly near": ([], [0, 1], (0.5, 1)),
    "fairly far": ([], [0, 1], (0, 0.5)),
    "very positive": ([8], [-8, 0], (4, 8)),
    "positive": ([8], [-8], (0, 8)),
    "not negative": ([8], [-8], (-2, 8)),
    "not very negative": ([8], [-8], (-8, 8)),
    "very negative": ([-8], [0, 8], (-8, -4)),
    "negative": ([-8], [8], (-8, 0)),
    "not positive": ([-8], [8], (-8, 2)),
    "not very positive": ([-8], [8], (-8, 8)),
    "about zero": ([0], [-8, 8], (-3.2, 3.2)),
    "slightly positive": ([], [-8, 8], (0, 4)),
    "slightly negative": ([], [-8, 8], (-4, 0)),
}


def rising(foot, top, name=""):
    return FuzzySet(0, "trapezoid", (foot, top, math.inf, math.inf), name)


def falling(top, foot):
    return FuzzySet(0, "trapezoid", (-math.inf, -math.inf, top, foot))


@settings(max_examples=300)
@given(st.sampled_from([PROXIMITY, RATE]), st.data())
def test_every_name_is_true(variable, data):
    spaces = Spaces((variable,), ROBOT.outputs, TURNS)
    sets = data.draw(st.lists(fuzzy_sets(spaces), max_size=8, unique=True))
    names = set_names(variable, sets)
    slack = (variable.high - variable.low) / 150
    x = np.linspace(variable.low, variable.high, 601)
    assert len(set(names)) == len(sets)
    for name, fuzzy_set in zip(names, sets, strict=True):
        held = x[fuzzy_set.membership(x) > 0.5 + 1e-6]
        numbers = [float(number) for number in re.findall(r" (-?[\d.]+)", name)]
        if name in TRUTH:
            on, off, (start, stop) = TRUTH[name]
            nudged = np.array([[-1e-6], [0], [1e-6]])  # off an upright side
            assert (fuzzy_set.membership(np.array(on) + nudged).max(axis=0) > 0.899).all()
            assert (fuzzy_set.membership(np.array(off) + nudged).min(axis=0) < 0.101).all()
        elif name.startswith("about"):
            assert fuzzy_set.membership(numbers[0]) > 0.99
            continue
        else:
            word = name.split()[0]
            start = -math.inf if word == "below" else numbers[0]
            stop = math.inf if word == "above" else numbers[-1]
            assert (fuzzy_set.membership(x[(x > start + slack) & (x < stop - slack)]) >= 0.5).all()
        assert ((start - slack <= held) & (held <= stop + slack)).all()


@pytest.mark.parametrize(
    ("variable", "sets", "names"),
    [
        (
            PROXIMITY,
            [rising(foot, foot + 0.1) for foot in (0.05, 0.3, 0.35, 0.6, 0.8)],
            ["not very far", "above 0.35", "not far", "near", "very near"],
        ),
        (PROXIMITY, [falling(0.3, 0.4), rising(0.3, 0.4)], ["far", "not far"]),
        (PROXIMITY, [falling(0.4, 0.6), rising(0.3, 0.4)], ["far", "above 0.35"]),
        (PROXIMITY, [rising(0, 1, "Near"), rising(0.6, 0.7)], ["Near", "above 0.65"]),
        (
            RATE,
            [falling(-2, -1), FuzzySet(0, "trapezoid", (-2, -1, 1, 2)), rising(1, 2)],
            ["negative", "about zero", "positive"],
        ),
        (RATE, [FuzzySet(0, "triangle", (2, 5, 7))], ["between 3.5 and 6"]),
        (
            Variable("speed", -1, 1, bounded=False),
            [rising(-0.1, 0.1), rising(0.8, 0.9)],
            ["positive", "above 0.85"],
        ),
    ],
)
def test_sets_are_named_by_where_they_lie(variable, sets, names):
    assert set_names(variable, sets) == names


def test_a_name_that_gives_a_number_follows_its_set():
    sets = [rising(0.3, 0.5, "above 0.42"), rising(0.6, 0.7, "above 0.2")]
    assert set_names(PROXIMITY, sets) == ["above 0.42", "above 0.65"]


@pytest.mark.parametrize("name", ["Too Close!", "très près", "पास", "<2 cm (or so)", "it's OK"])
def test_a_users_name_keeps_its_spelling(name):
    text = f"SET left is {name}: triangle 0 0.5 1\nIF left is {name.upper()} THEN turn 0"
    assert f"\nIF left is {name} THEN" in str(read_rules(text, ROBOT))


def test_a_proximity_is_told_in_distances_too():
    band = FuzzySet(0, "trapezoid", (0.2, 0.4, 0.5, 0.9))
    assert [as_distances(PROXIMITY, one) for one in (rising(0.5, 0.6), band)] == [
        "fully within 2 cm, not at all beyond 2.5 cm",
        "fully from 2.5 cm to 3 cm, not at all under 0.5 cm or beyond 4 cm",
    ]
    assert as_distances(RATE.with_reach(0.05), band) == ""
