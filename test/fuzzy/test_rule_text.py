import dataclasses
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rule_samples import (
    CHOICES,
    DISCRETE,
    FORMS,
    LIST,
    ROBOT,
    TEXTBOOK,
    TWO_OUTPUTS,
    WALL,
    boxes,
    errors,
    random_states,
    rule_bases,
    sample,
)

import dfql_ros
from dfql_ros.errors import InputError
from dfql_ros.fuzzy import text_reader
from dfql_ros.fuzzy.text_names import Wording
from dfql_ros.fuzzy.text_reader import adapt_rules, read_rules
from dfql_ros.fuzzy.text_writer import write_rules, write_top
from dfql_ros.fuzzy.words import tokens
from dfql_ros.spaces import Spaces, Variable
from dfql_ros.training.config import resolve
from dfql_ros.training.priors import load_prior
from dfql_ros.training.run import Run

SETS = """\
SET left is far: gaussian, centre 0, width 0.3
SET left is near: gaussian, centre 1, width 0.3
SET front is far: falling, centre 0.5, width 0.1
"""
RULES = (
    SETS
    + """\
IF left is near AND front is far THEN turn right 10 deg
IF left is far THEN turn left 20 deg
"""
)


def actions(rule_base, states):
    return np.array([rule_base.predict(state) for state in states])


def test_rules_mean_what_they_say():
    near, far = np.exp(-((0.6 / 0.3) ** 2)) / (1 + np.exp(-3)), np.exp(-((0.4 / 0.3) ** 2))
    expected = (10 * near - 20 * far) / (near + far)
    assert read_rules(RULES, ROBOT).predict([0.4, 0.2]) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("text", "spaces"), [(RULES, ROBOT), (LIST, WALL), (TEXTBOOK, ROBOT), (CHOICES, DISCRETE)]
)
def test_rules_are_printed_as_they_were_written(text, spaces):
    rules = read_rules(text, spaces)
    used = dataclasses.replace(rules, usage=np.arange(len(rules), dtype=float))
    printed = [line.partition("#")[0].strip() for line in str(used).splitlines()]
    assert set(text.splitlines()) <= set(printed)
    assert [line for line in printed if line.startswith(("IF", "ELSE"))] == [
        line for line in text.splitlines() if not line.startswith("SET")
    ]


@settings(max_examples=200)
@given(rule_bases(), st.booleans())
def test_text_that_does_not_vote_hides_no_digit(rule_base, nested):
    text = write_rules(rule_base, nested)
    read, states = read_rules(text, rule_base.spaces), random_states(rule_base.spaces, 30)

    def content(rules):
        actions = rules.rule_actions().tolist()
        gains = np.zeros(len(rules)) if rules.gains is None else rules.gains
        told = [
            (sorted(rules.sets[i][:3] for i in rule), action, gain.tolist() if gain.any() else [])
            for rule, action, gain in zip(rules.rules, actions, gains, strict=True)
        ]
        return told if rules.ordered else sorted(told)

    assert (read.ordered, read.voting) == (rule_base.ordered, False) and "VOTES" not in text
    assert content(read) == content(rule_base)
    if not read.spaces.discrete:  # where the order of a sum may tip a tie
        assert errors(rule_base, states, read.predict(states)).max() < 1e-12


def test_a_tasks_single_precision_range_is_printed_short_and_read_back_equal():
    spaces = dataclasses.replace(
        ROBOT, inputs=(Variable("x", *map(float, np.float32([-1.2, 0.6]))),)
    )
    text = str(read_rules("IF anything THEN turn 0", spaces))
    assert "INPUT x from -1.2 to 0.6\n" in text
    assert read_rules(text, spaces).spaces.inputs == spaces.inputs


NEAR = "SET left is near: rising from 0 to 1\nSET front is near: rising from 0 to 1\n"


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("IF left is near THEN turn 8|IF front is near THEN turn 16", 12),
        ("IF left is near THEN turn 8|ELSE IF front is near THEN turn 16|ELSE turn 4", 9),
        ("if left is near then turn 8|elif front is near then turn 16|Otherwise: turn 4", 9),
        ("IF left is near THEN turn 8|IF front is near THEN turn 16|ELSE THEN turn 4", 9),
        ("ELSE IF left is near THEN turn 8|ELSE IF front is near THEN turn 16|ELSE turn 4", 9),
        ("IF left is near THEN turn 8|ELSE IF front is near THEN turn 16", 8),
    ],
)
def test_any_else_makes_a_list_which_ends_in_the_idle_action_by_default(rules, expected):
    read = read_rules(NEAR + rules.replace("|", "\n"), ROBOT)
    assert read.predict([0.5, 0.5]) == [expected]
    assert ("\nELSE turn" in str(read)) == (expected != 12)


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ("turn 5 + 20 * left - 8 * front", 13),
        ("turn right 5 deg + 20 * Left", 15),
        ("turn left (5 + 20 * left) deg", -15),
        ("turn left 20*left", -10),
        ("turn = 40 \N{MULTIPLICATION SIGN} (left - 0.4) degrees", 4),
        ("turn -left * 4 - front + -2e1*front", -7.25),
        ("turn 100 * left", 30),
    ],
)
def test_an_action_may_depend_on_the_inputs(action, expected):
    assert read_rules(f"ELSE {action}", ROBOT).predict([0.5, 0.25]) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("shape", "numbers"),
    [
        ("triangle(0, 0.5, 1)", (0, 0.5, 1)),
        ("Triangular from 0, peak at .5, to 1", (0, 0.5, 1)),
        ("trapmf [0 0 0.2 0.4]", (0, 0, 0.2, 0.4)),
        ("trapezoid -inf -Inf 0.2 0.4", (-math.inf, -math.inf, 0.2, 0.4)),
        ("falling from 0.2 to 0.4", (-math.inf, -math.inf, 0.2, 0.4)),
    ],
)
def test_sets_are_read_as_textbooks_write_them(shape, numbers):
    text = f"SET left is Zone 2: {shape}\nIF left is zone_2 THEN turn 0"
    assert read_rules(text, ROBOT).sets[0][2:] == (numbers, "Zone 2")


def test_a_gap_between_rules_is_told():
    assert str(FORMS["gaps"]).endswith("# Where no rule fires: turn 0 deg\n")


def test_named_actions_are_printed_and_read_by_name():
    output = Variable("action", 0, 2, labels=("push left", "coast", "push_right"))
    spaces = Spaces(ROBOT.inputs, (output,), DISCRETE.actions, True)
    text = str(read_rules(CHOICES.replace("action 1", "Push Left"), spaces))
    assert text.endswith("ELSE IF front is near THEN push_left\nELSE push_right\n")
    assert read_rules(text, spaces).consequents.tolist() == [[2], [0], [2]]
    with pytest.raises(InputError, match="did you mean 'push_left'"):
        read_rules("ELSE push_lft", spaces)


@given(st.sampled_from([WALL, TWO_OUTPUTS]), st.integers(12, 32), st.integers(0, 999))
@settings(max_examples=25)
def test_a_partition_is_printed_nested_and_names_each_input_once_in_a_rule(spaces, count, seed):
    rule_base = boxes(spaces, count, seed)
    text, states = str(rule_base), random_states(spaces, 50)
    read = read_rules(text, spaces)
    assert "END\n" in text and "no rule fires" not in text
    assert all(len({read.sets[i].input for i in rule}) == len(rule) for rule in read.rules)
    assert errors(rule_base, states, read.predict(states)).max() < 1e-12


def test_the_top_rules_are_marked_as_partial_and_keep_a_lists_order():
    rules = dataclasses.replace(FORMS["list"], usage=np.array([10.0, 1, 2, 7, 80]))
    assert write_top(rules, 2).splitlines() == [
        "# Partial: the most used 2 of 5 rules, and none of their sets.",
        "IF ahead_left is in sight THEN turn right 30 deg  # 10.0%",
        "ELSE turn left (12 - 16 * left) deg  # 80.0%",
    ]
    assert write_top(FORMS["voting"], 2).count("VOTES") == 2


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_printed_rules_read_back_as_the_same_controller(form, nested):
    rule_base = FORMS[form]
    states = random_states(rule_base.spaces, 200)
    read = read_rules(write_rules(rule_base, nested), rule_base.spaces)
    assert read.voting == rule_base.voting
    # Rounding may tip a close vote.
    assert np.quantile(errors(rule_base, states, actions(read, states)), 0.97) < 0.005


@pytest.mark.parametrize(
    "retype",
    [
        str.upper,
        lambda text: text.replace(" ", " \t ").replace("\n", "  # why\r\n\r\n"),
        lambda text: "\n".join(reversed(text.splitlines())),
        lambda text: text.replace(" deg", "°").replace("centre ", "center="),
        lambda text: text.replace("left 20 deg", "\N{MINUS SIGN}2e1").replace("right", "is"),
        lambda text: text.replace("near", "Very_Near", 1).replace("near", "very  near"),
        lambda text: text.replace(" AND front is far THEN", "\nIF front is far THEN").replace(
            "10 deg", "10 deg\nEND"
        ),
    ],
)
def test_how_rules_are_typed_does_not_matter(retype):
    states = random_states(ROBOT, 10)
    read = read_rules(retype(RULES), ROBOT)
    assert errors(read_rules(RULES, ROBOT), states, actions(read, states)).max() < 1e-12


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("IF lfet is near THEN turn 0", "did you mean 'left'"),
        ("IF left is naer THEN turn 0", "did you mean 'near'"),
        ("IF left is near THEN trun 0", "did you mean 'turn'"),
        ("IF left is near THEN turn rihgt 5", "did you mean 'right'"),
        ("IF left is near THEN turn 1 rad", "unknown unit 'rad'"),
        ("IF left is near THEN turn right 7,5", "unknown unit"),
        ("IF left is near THEN turn right 45", "turn left 30 deg to turn right 30 deg"),
        ("IF left is near THEN turn left -5", "not both"),
        ("IF left is near THEN", "expected an action"),
        ("IF left is near OR front is far THEN turn 0", "with AND or THEN"),
        ("IF left is near", "no THEN"),
        ("IF left is near THEN turn 0 VOTES 1 2", "2 votes for 13 actions"),
        ("IF left is near THEN turn right 12 VOTES 1", "did you mean 'turn right 10 deg'"),
        ("IFF left is near THEN turn 0", "did you mean 'if'"),
        ("END", "closes an IF"),
        ("SET left is Near: gaussian, centre 0, width 1", "defined twice"),
        ("SET left is odd: gausian, centre 0, width 1", "did you mean 'gaussian'"),
        ("SET left is odd: gaussian, centre nan, width 1", "finite"),
        ("SET left is odd: gaussian, centre 0, width 0", "positive"),
        ("INPUT left from 1 to 0", "from low to high"),
        ("SET left is odd: triangle 0, 1, 0.5", "from low to high"),
        ("SET left is odd: triangle 0; 0,5; 1", "3 corners, got 4"),
        ("SET left is odd: triangel 0, 0.5, 1", "did you mean 'triangle'"),
        ("SET left is odd: rising 0.3, 0.4", "'rising from A to B' or"),
        ("SET left is odd: trapezoid 0, 1, 2, inf", "both of one open side"),
        ("IF left is near THEN turn left 5 + 2 * front", "in brackets"),
        ("IF left is near THEN turn 2 * frnot", "did you mean 'front'"),
        ("IF left is near THEN turn 2 * left * front", "not by an input"),
        ("IF left is near THEN turn 2 front", "expected .* at 'front'"),
        ("IF left is near THEN turn 2 * (left - 1", "closing bracket"),
        ("IF left is near THEN turn 2 * left VOTES 1", "cannot depend on an input"),
        ("IF left is near THEN turn 2 ELSE turn 3", "a line of its own"),
        ("ELSE IF left is near", "no THEN"),
        ("ELSE", "expected an action"),
    ],
)
def test_a_mistake_is_reported_with_its_line(line, cause):
    with pytest.raises(InputError, match=f"^line 4: .*{cause}"):
        read_rules(SETS + line, ROBOT)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("ELSE turn 0|IF left is near THEN turn 5", "line 5: .*above line 4's ELSE"),
        ("IF left is near|IF front is far THEN turn 5|ELSE turn 0|END", "line 6: .*mixed"),
    ],
)
def test_a_misplaced_else_is_refused(lines, cause):
    with pytest.raises(InputError, match=cause):
        read_rules(SETS + lines.replace("|", "\n"), ROBOT)


def test_editing_only_the_words_overrules_the_votes():
    timid, firm = (" ".join(["0", *[vote] * 12]) for vote in ("-0.01", "-9"))
    text = f"""{SETS}
        IF left is near THEN turn left 30 deg VOTES {timid}
        IF left is far THEN turn left 30 deg VOTES {firm}"""
    assert read_rules(text, ROBOT).predict([0.55, 0]) == [-30]
    edited = read_rules(text.replace("left 30", "right 15", 1), ROBOT)
    assert edited.predict([0.55, 0]) == [15]
    assert edited.predict([0.1, 0]) == [-30]


def test_discrete_actions_are_never_blended():
    rules = read_rules(
        f"{SETS}IF left is far THEN action 0\nIF left is near THEN action 2", DISCRETE
    )
    assert [rules.predict([left, 0]) for left in (0.49, 0.51)] == [0, 2]
    assert not rules.voting


def test_the_shipped_prior_is_table_5_1():
    prior = load_prior("wall_following", Run(resolve({"learner": "fixed"})).env.spaces)
    table = [30, 30, 30, 15, 30, 15, 15, 15, 30, 15, 0, 0, 30, -15, -15, -15]
    assert prior.consequents.ravel().tolist() == table
    assert Wording(prior).conditions(prior.rules[1]) == (
        "left is near AND front_left is near AND ahead_left is near AND ahead_right is far"
    )


@pytest.mark.parametrize(("preset", "form"), [("default", ()), ("paper", ("--nested",))])
def test_a_printed_politree_drives_as_the_fixed_controller(dfql, tmp_path, preset, form):
    learned, text, fixed = (tmp_path / name for name in ("a.json", "règles 1.txt", "b.json"))
    learner = "--learner", "rl_hnfp", "--preset", preset
    dfql("train", "mountain_car", *learner, "--steps", 1500, "--out", learned)
    printed = dfql("rules", learned, *form)
    assert "\nEND\n" in printed or not form
    text.write_text(printed, encoding="utf-8-sig", newline="\r\n")
    dfql("train", "mountain_car", "--learner=fixed", "--prior", text, "--steps=1", "--out", fixed)
    original = dfql_ros.load(learned)
    states = random_states(original.spaces, 200)
    assert np.quantile(errors(original, states, actions(dfql_ros.load(fixed), states)), 0.9) < 0.02


def test_a_rule_file_serves_as_a_prior_for_its_own_task_only(dfql, tmp_path):
    first, second = tmp_path / "a.json", tmp_path / "b.json"
    dfql("train", "wall_following", "--learner=fixed", "--steps=1", "--out", first)
    options = "--learner=fixed", "--prior", first, "--steps=1", "--out", second
    assert "are for wall_following" in dfql.error("train", "mountain_car", *options)
    dfql("train", "wall_following", *options)
    assert dfql("rules", second) == dfql("rules", first)


def test_rules_from_a_file_keep_only_the_names_that_a_person_gave():
    first, *rest = FORMS["list"].sets
    rules = dataclasses.replace(FORMS["list"], sets=(first._replace(name=""), *rest))
    assert adapt_rules(rules, WALL).sets == rules.sets


def test_proximities_are_told_in_the_robots_distances_whatever_the_source(dfql, tmp_path):
    text, saved = tmp_path / "a.rules", tmp_path / "a.json"
    text.write_text(LIST)
    options = "--learner=fixed", "--robot=khepera3", "--steps=1", "--out", saved
    dfql("train", "wall_following", "--prior", text, *options)
    assert "# fully at 6.7 cm or more" in str(dfql_ros.load(saved))
    assert "# fully at 3.35 cm or more" in dfql("rules", text, "--task=wall_following")
    assert " cm" in dfql("rules", Path(__file__).parents[1] / "fixtures/version_1/dfql.json")


def test_explain_names_the_rules_behind_an_action(dfql, tmp_path):
    path = tmp_path / "a.json"
    dfql("train", "wall_following", "--learner=fixed", "--steps=20", "--out", path)
    said = dfql("explain", path, 1, 0, 0, "-1e-3")
    assert said.splitlines()[2] == (
        " 78.5%  IF left is near AND front_left is far AND ahead_left is far "
        "AND ahead_right is far THEN turn right 15 deg"
    )  # (16/17)^4
    assert f"turn right {dfql_ros.load(path).predict([1, 0, 0, 0])[0]:.1f} deg" in said
    assert said == dfql("explain", path, "ahead_right=0", "ahead_left=0", "front_left=0", "left:=1")
    assert "Action: turn" in dfql("explain", path)
    assert "one value for each of: left, front_left" in dfql.error("explain", path, 1, 0)


@pytest.mark.parametrize(
    ("limit", "text"),
    [
        ("MAX_LINES", "\n" * 11),
        ("MAX_LINE_LENGTH", RULES),
        ("MAX_RULES", "IF anything THEN turn 0\n" * 11),
        ("MAX_ACTIONS", "ACTION turn 0\n" * 11),
        ("MAX_CONDITIONS", SETS + "IF left is far\n" * 11),
        ("MAX_VOTES", "IF anything THEN turn 0 VOTES 1"),
    ],
)
def test_text_past_a_limit_is_refused(monkeypatch, limit, text):
    monkeypatch.setattr(text_reader, limit, 10)
    with pytest.raises(InputError, match="limit of 10"):
        read_rules(text, ROBOT)


VALID = [write_rules(sample(ROBOT, voting=True, rules=3)), TEXTBOOK + "ELSE turn 2 * (left - 1)"]
WORDS = st.sampled_from(
    [*sorted(set(tokens(" ".join(VALID)))), "(", "", "\n", "1e308", "1e-320", "inf", "_", "END"]
)


@settings(max_examples=300)
@given(
    st.sampled_from(VALID),
    st.lists(st.tuples(st.integers(0, 400), WORDS | st.text(max_size=4)), max_size=4),
)
def test_mangled_text_gives_a_working_controller_or_one_line(valid, edits):
    words = valid.split(" ")
    for place, word in edits:
        words[place % len(words)] = word
    try:
        rule_base = read_rules(" ".join(words), ROBOT)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        rule_base.check()
        assert -30 <= rule_base.predict([0.3, 1])[0] <= 30
        assert len(read_rules(write_rules(rule_base), ROBOT)) == len(rule_base)
