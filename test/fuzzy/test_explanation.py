import numpy as np
import pytest
from hypothesis import given
from rule_samples import FORMS, random_states, rule_bases

from dfql_ros.errors import InputError
from dfql_ros.fuzzy.explanation import explain
from dfql_ros.fuzzy.text_names import Wording


@given(rule_bases().filter(lambda rules: not rules.spaces.discrete))
def test_the_explained_rules_add_up_to_the_action(rule_base):
    (state,) = random_states(rule_base.spaces, 1)
    rules = rule_base.explain(state)
    shares = [rule.share for rule in rules]
    assert len(rules) == len(rule_base) and shares == sorted(shares, reverse=True)
    assert all(rule.text in str(rule_base) for rule in rules) or "END" in str(rule_base)
    if any(shares):
        blend = sum(rule.share * rule.action for rule in rules)
        assert blend == pytest.approx(rule_base.predict(state), abs=1e-12)


def test_an_explanation_tells_distances_and_what_a_formula_comes_to():
    assert explain(Wording(FORMS["list"]), np.array([0.5, 0.295, 0, 0])).splitlines() == [
        "Inputs: left 0.5 (2.5 cm), front_left 0.29 (3.53 cm), ahead_left 0 (5 cm), "
        "ahead_right 0 (5 cm)",
        "Action: turn left 1.6 deg, the weighted mean of the rules' actions",
        " 75.0%  ELSE turn left (12 - 16 * left) deg  # here turn left 4 deg",
        " 25.0%  ELSE IF front_left is not far THEN turn right 5.5 deg",
        "  0.0%  3 more rules",
    ]


def test_a_gap_and_a_vote_are_told_as_such():
    told = explain(Wording(FORMS["gaps"]), np.array([1.0, 0]))
    assert told.endswith("Action: turn 0 deg, as no rule fires here")
    assert "THEN vote for turn" in FORMS["voting"].explain([0.5, 0.5])[0].text


def test_only_one_state_is_explained_at_a_time():
    with pytest.raises(InputError, match="one finite number for each"):
        FORMS["mean"].explain([[0, 0], [1, 1]])
