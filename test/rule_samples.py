"""Rule bases of every form, for the tests of the text, the pages and the exports."""

import dataclasses
import math

import numpy as np
from hypothesis import strategies as st

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import SHAPES, FuzzySet
from dfql_ros.fuzzy.text_reader import read_rules
from dfql_ros.spaces import Spaces, Variable
from dfql_ros.tasks.behaviour import TURN, proximity_input

TURNS = np.arange(-30.0, 31, 5)[:, np.newaxis]
ROBOT = Spaces((proximity_input("left"), proximity_input("front")), (TURN,), TURNS)
TWO_OUTPUTS = Spaces(
    (Variable("angle", -0.002, 0.002), Variable("x", 100, 5000), proximity_input("front")),
    (TURN, Variable("speed", 0, 1e-5, "m/s")),
    np.array([[turn, speed] for turn in (-30, 0, 30) for speed in (0, 1e-5 / 3, 1e-5)]),
)
DISCRETE = Spaces(ROBOT.inputs, (Variable("action", 0, 2),), np.array([[0.0], [1], [2]]), True)
#: Names that mean something in HTML, C, FLL or the rule language.
NASTY = ['<img src=x onerror="document.title=1">', "*/ #error ??/\n/*", "is", "IS", "pi", "vote_0"]
HOSTILE = Spaces(
    tuple(Variable(name, 0, 1, name, (name, "très près")) for name in NASTY),
    (Variable("</svg><script>alert(1)</script>", -1, 1, NASTY[1], ("then", NASTY[0])),),
    np.array([[-1.0], [0], [1]]),
)
#: Inputs that could be taken for parts of a formula.
ODD = Spaces(
    tuple(Variable(name, -1, 1) for name in ("0", "x", "x-1", "2nd", "deg", "left", "e", "else")),
    (TURN,),
    TURNS,
)


def sample(spaces, voting=False, shapes=("gaussian",), rules=12, seed=0):
    """Return random rules, which have from no conditions to two on each input."""
    rng = np.random.default_rng(seed)
    sets = tuple(
        FuzzySet(
            index,
            str(rng.choice(shapes)),
            (
                rng.uniform(variable.low, variable.high),
                rng.uniform(0.15, 0.5) * (variable.high - variable.low),
            ),
        )
        for index, variable in enumerate(spaces.inputs)
        for _ in range(9)
    )
    sizes = [0, *rng.integers(1, 2 * len(spaces.inputs), rules - 1)]
    conditions = tuple(tuple(rng.choice(len(sets), size).tolist()) for size in sizes)
    if voting:
        consequents = rng.normal(3, 1, (rules, len(spaces.actions)))
    else:
        consequents = rng.uniform(*spaces.output_range, (rules, len(spaces.outputs)))
    return RuleBase(spaces, sets, conditions, consequents, voting, rng.uniform(0, 50, rules))


def _with_named_sets(rule_base):
    sets = (s._replace(name=NASTY[i % len(NASTY)]) for i, s in enumerate(rule_base.sets))
    return dataclasses.replace(rule_base, sets=tuple(sets))


def boxes(spaces, count, seed=0):
    """Return a random partition into boxes, whose neighbours share their edges."""
    rng = np.random.default_rng(seed)
    low, high = spaces.input_range
    cells = [np.tile([-math.inf, -math.inf, math.inf, math.inf], (len(low), 1))]
    while len(cells) < count:
        cell, index = rng.integers(len(cells)), rng.integers(len(low))
        start, stop = cells[cell][index, 1:3].clip(low[index], high[index])
        middle, half = rng.uniform(0.3, 0.7), 0.05
        edge = [float(f"{start + (middle + s) * (stop - start):.5g}") for s in (-half, half)]
        cells.append(cells[cell].copy())
        cells[cell][index, 2:], cells[-1][index, :2] = edge, edge
    rules = [
        [
            FuzzySet(index, "trapezoid", tuple(corners))
            for index, corners in enumerate(cell.tolist())
            if np.isfinite(corners).any()
        ]
        for cell in cells
    ]
    sets = tuple(dict.fromkeys(fuzzy_set for rule in rules for fuzzy_set in rule))
    conditions = tuple(tuple(map(sets.index, rule)) for rule in rules)
    actions = spaces.actions[rng.integers(len(spaces.actions), size=count)]
    return RuleBase(spaces, sets, conditions, actions, usage=rng.uniform(0, 50, count))


WALL = Spaces(
    tuple(
        proximity_input(name).with_reach(0.05)
        for name in ("left", "front_left", "ahead_left", "ahead_right")
    ),
    (TURN,),
    TURNS,
)
LIST = """\
SET left is far: falling from 0.33 to 0.43
SET front_left is very far: falling from 0.04 to 0.14
SET front_left is not far: rising from 0.27 to 0.37
SET front_left is near: rising from 0.61 to 0.71
SET ahead_left is in sight: rising from 0.07 to 0.17
IF ahead_left is in sight THEN turn right 30 deg
ELSE IF front_left is near THEN turn right 26 deg
ELSE IF left is far AND front_left is very far THEN turn left 30 deg
ELSE IF front_left is not far THEN turn right 5.5 deg
ELSE turn left (12 - 16 * left) deg
"""
TEXTBOOK = """\
SET left is far: triangle 0, 0, 0.5
SET left is OK: triangle 0, 0.5, 0.9
SET front is far: trapezoid 0, 0, 0.2, 0.6
SET front is near: gaussian, centre 1, width 0.3
IF left is far AND front is far THEN turn left 20 deg
IF left is OK AND front is far THEN turn 0 deg
IF left is OK AND front is near THEN turn right 30 deg
"""
CHOICES = """\
SET left is far: falling from 0.2 to 0.6
SET front is near: rising from 0.3 to 0.9
IF left is far THEN action 2
ELSE IF front is near THEN action 1
ELSE action 2
"""

FORMS = {
    "list": read_rules(LIST, WALL),
    "boxes": boxes(TWO_OUTPUTS, 32),
    "discrete boxes": boxes(DISCRETE, 12),
    "discrete list": read_rules(CHOICES, DISCRETE),
    "gaps": read_rules(TEXTBOOK, ROBOT),
    "mean": sample(ROBOT),
    "voting": sample(ROBOT, voting=True),
    "sigmoids": sample(ROBOT, shapes=("rising", "falling", "gaussian")),
    "two outputs": sample(TWO_OUTPUTS),
    "two outputs, voting": sample(TWO_OUTPUTS, voting=True),
    "discrete": sample(DISCRETE, voting=True),
    "hostile names": _with_named_sets(sample(HOSTILE, voting=True)),
    "no conditions": RuleBase(ROBOT, (), ((),), np.array([[5.0]])),
}


@st.composite
def fuzzy_sets(draw, spaces):
    """Sets of every shape, with open and upright sides among them."""
    index = draw(st.integers(0, len(spaces.inputs) - 1))
    low, high = spaces.input_range[:, index].tolist()
    places = st.integers(-30, 330).map(lambda step: low + step / 300 * (high - low))
    shape = draw(st.sampled_from([*SHAPES, "left", "right"]))
    a, b, c, d = sorted(draw(places) for _ in range(4))
    numbers = {
        "triangle": (a, b, d),
        "trapezoid": (a, b, c, d),
        "left": (-math.inf, -math.inf, b, c),
        "right": (b, c, math.inf, math.inf),
    }.get(shape, (b, d - a + (high - low) / 5))
    kind = draw(st.sampled_from([float, np.float64]))
    return FuzzySet(index, shape if shape in SHAPES else "trapezoid", tuple(map(kind, numbers)))


@st.composite
def rule_bases(draw):
    """Rule bases that do not vote: ordered or not, with gains or not, and discrete or not."""
    spaces = draw(st.sampled_from([WALL, TWO_OUTPUTS, DISCRETE, HOSTILE, ODD]))
    sets = draw(st.lists(fuzzy_sets(spaces), min_size=1, max_size=6))
    conditions = st.lists(st.integers(0, len(sets) - 1), max_size=3).map(tuple)
    ordered = draw(st.booleans())
    rules = (*draw(st.lists(conditions, min_size=1, max_size=6)), *[()] * ordered)
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    actions = rng.uniform(*spaces.output_range, (len(rules), len(spaces.outputs)))
    gains = None
    if spaces.discrete:
        actions = actions.round()
    elif draw(st.booleans()):
        shape = (*actions.shape, len(spaces.inputs))
        scale = np.ptp(spaces.output_range, axis=0)[:, None] / abs(spaces.input_range).max(axis=0)
        gains = rng.normal(size=shape) * scale * (rng.random(shape) < 0.3)
        actions[rng.random(actions.shape) < 0.3] = 0
    return RuleBase(spaces, tuple(sets), rules, actions, ordered=ordered, gains=gains)


def random_states(spaces, count):
    """Return states within the inputs' ranges, and a little beyond."""
    low, high = spaces.input_range
    return low + np.random.default_rng(1).uniform(-0.05, 1.05, (count, len(low))) * (high - low)


def errors(rule_base, states, actions):
    """Return how far actions are from the rule base's, as shares of the outputs' ranges."""
    expected = rule_base.predict(states)
    return np.abs((actions - expected) / np.ptp(rule_base.spaces.output_range, axis=0)).max(axis=1)
