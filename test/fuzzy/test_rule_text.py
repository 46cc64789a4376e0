import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rule_samples import DISCRETE, FORMS, ROBOT, errors, random_states, sample

import dfql_ros
from dfql_ros.errors import InputError
from dfql_ros.fuzzy import text_reader
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.fuzzy.text_names import Wording, tokens
from dfql_ros.fuzzy.text_reader import read_rules
from dfql_ros.fuzzy.text_writer import write_rules
from dfql_ros.training.priors import load_prior
from dfql_ros.training.session import Session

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


def test_a_rule_is_printed_as_it_was_written():
    printed = write_rules(read_rules(RULES, ROBOT)).splitlines()
    assert set(RULES.splitlines()) <= {line.strip() for line in printed}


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
    ],
)
def test_a_mistake_is_reported_with_its_line(line, cause):
    with pytest.raises(InputError, match=f"^line 4: .*{cause}"):
        read_rules(SETS + line, ROBOT)


def test_editing_only_the_words_overrules_the_votes():
    timid, firm = (" ".join(["0", *[vote] * 12]) for vote in ("-0.01", "-9"))
    text = f"""{SETS}
        IF left is near THEN turn left 30 deg VOTES {timid}
        IF left is far THEN turn left 30 deg VOTES {firm}"""
    assert read_rules(text, ROBOT).predict([0.55, 0]) == [-30]
    edited = read_rules(text.replace("left 30", "right 15", 1), ROBOT)
    assert edited.predict([0.55, 0]) == [15]
    assert edited.predict([0.1, 0]) == [-30]


def test_discrete_actions_are_voted_on_and_never_blended():
    rules = read_rules(
        f"{SETS}IF left is far THEN action 0\nIF left is near THEN action 2", DISCRETE
    )
    assert [rules.predict([left, 0]) for left in (0.49, 0.51)] == [0, 2]


def test_sets_are_named_by_their_places():
    def names(*centres):
        sets = tuple(FuzzySet(0, "gaussian", (centre, 0.1)) for centre in centres)
        return Wording(RuleBase(ROBOT, sets, (), np.empty((0, 1)))).sets

    assert names(0, 0.5, 1) == ["far", "medium", "near"]
    assert names(0, 0.3, 0.7, 1) == ["very far", "far", "near", "very near"]
    assert names(0.2, 0.81, 0.84) == ["far", "near (0.81)", "near (0.84)"]


def test_the_shipped_prior_is_table_5_1():
    prior = load_prior("wall_following", Session({"learner": "fixed"}).spaces)
    table = [30, 30, 30, 15, 30, 15, 15, 15, 30, 15, 0, 0, 30, -15, -15, -15]
    assert prior.consequents.ravel().tolist() == table
    assert Wording(prior).conditions(prior.rules[1]) == (
        "left is near AND front_left is near AND ahead_left is near AND ahead_right is far"
    )


@pytest.mark.parametrize("form", [(), ("--nested",)])
def test_a_printed_politree_drives_as_the_fixed_controller(dfql, tmp_path, form):
    learned, text, fixed = (tmp_path / name for name in ("a.json", "règles 1.txt", "b.json"))
    dfql("train", "mountain_car", "--learner", "rl_hnfp", "--steps", 1500, "--out", learned)
    printed = dfql("rules", learned, *form)
    assert ("\nEND\n" in printed) == bool(form)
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


VALID = write_rules(sample(ROBOT, voting=True, rules=3))
WORDS = st.sampled_from(
    [*sorted(set(tokens(VALID))), "", "\n", "1e308", "1e-320", "inf", "_", "END"]
)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 400), WORDS | st.text(max_size=4)), max_size=4))
def test_mangled_text_gives_a_working_controller_or_one_line(edits):
    words = VALID.split(" ")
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
