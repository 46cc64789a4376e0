import dataclasses

from hypothesis import given
from rule_samples import FORMS, LIST, ROBOT, TEXTBOOK, WALL, rule_bases

from dfql_ros.fuzzy.changes import acts_alike, changes
from dfql_ros.fuzzy.text_reader import read_rules


def test_every_kind_of_change_is_told():
    edited = (
        LIST.replace("0.33 to 0.43", "0.4 to 0.5")
        .replace("right 26 deg", "right (20 + 5 * left) deg")
        .replace("far AND front_left is very far", "far AND ahead_right is clear")
        .replace("SET front_left is very far", "SET ahead_right is clear")
        .replace("front_left is not far THEN turn right 5.5", "ahead_right is clear THEN turn 1")
    )
    assert changes(FORMS["list"], read_rules(edited, WALL)) == [
        "Sets",
        "  moved: left is far",
        "    was: falling from 0.33 to 0.43 (fully at 3.35 cm or more, not at all under 2.85 cm)",
        "    now: falling from 0.4 to 0.5 (fully at 3 cm or more, not at all under 2.5 cm)",
        "  dropped: front_left is very far",
        "  added: ahead_right is clear: falling from 0.04 to 0.14 "
        "(fully at 4.8 cm or more, not at all under 4.3 cm)",
        "Rules",
        "  changed: ELSE IF front_left is near THEN turn right (20 + 5 * left) deg",
        "    its action was: turn right 26 deg",
        "  changed: ELSE IF left is far AND ahead_right is clear THEN turn left 30 deg",
        "    no longer asks: front_left is very far",
        "    now also asks: ahead_right is clear",
        "  added: ELSE IF ahead_right is clear THEN turn right 1 deg",
        "  dropped: ELSE IF front_left is not far THEN turn right 5.5 deg",
    ]


@given(rule_bases())
def test_neither_the_order_of_the_sets_nor_of_unordered_rules_is_a_change(before):
    last = len(before.sets) - 1
    rows = slice(None, None, 1 if before.ordered else -1)
    after = dataclasses.replace(
        before,
        sets=before.sets[::-1],
        rules=tuple(tuple(last - index for index in rule) for rule in before.rules[rows]),
        consequents=before.consequents[rows],
        gains=None if before.gains is None else before.gains[rows],
    )
    assert changes(before, after) == []


def test_the_order_of_a_list_and_its_form_are_changes():
    *sets, first, second, third, fourth, last = LIST.splitlines()
    swapped = read_rules("\n".join([*sets, first, third, second, fourth, last]), WALL)
    assert changes(FORMS["list"], swapped)[1].endswith("now go 1, 3, 2, 4, 5")
    assert "now a list" in changes(FORMS["gaps"], read_rules(TEXTBOOK + "ELSE turn 0", ROBOT))[1]


def test_an_unnamed_set_is_followed_when_it_moves():
    before = FORMS["discrete boxes"]
    first, *rest = before.sets
    moved = first._replace(numbers=tuple(number + 0.001 for number in first.numbers))
    lines = changes(before, dataclasses.replace(before, sets=(*rest, moved), rules=shifted(before)))
    assert len(lines) == 4 and lines[1].startswith("  moved:")


def shifted(rule_base):
    count = len(rule_base.sets)
    return tuple(tuple((index - 1) % count for index in rule) for rule in rule_base.rules)


def test_other_votes_are_a_change():
    before = FORMS["voting"]
    after = dataclasses.replace(before, consequents=2 * before.consequents)
    assert "its votes for the other actions changed" in changes(before, after)[2]


def test_rules_act_alike_if_only_rounding_or_their_form_tells_them_apart():
    rules = FORMS["discrete list"]
    votes = (rules.consequents == [0, 1, 2]) - 1.0
    assert acts_alike(dataclasses.replace(rules, consequents=votes, voting=True), rules)
    assert acts_alike(FORMS["voting"], read_rules(str(FORMS["voting"]), ROBOT))
    assert not acts_alike(FORMS["list"], read_rules(LIST.replace("right 30", "right 25"), WALL))


def test_the_command_compares_a_file_with_its_prior(dfql, tmp_path):
    same, learned, bare = (tmp_path / f"{name}.json" for name in ("same", "learned", "bare"))
    dfql("train", "wall_following", "--learner=fixed", "--steps=1", "--out", same)
    assert dfql("rules", same, "--changes") == "The rules are the prior's, unchanged.\n"
    dfql("train", "wall_following", "--preset=paper", "--steps=50", "--out", learned)
    assert "\n  added: IF" in dfql("rules", learned, "--changes")
    dfql("train", "mountain_car", "--steps=1", "--out", bare)
    assert "keeps no prior" in dfql.error("rules", bare, "--changes")
