import numpy as np
import pytest
from rule_samples import DISCRETE, FORMS, ROBOT, TWO_OUTPUTS, errors, random_states

import dfql_ros
from dfql_ros.experiments import pruning
from dfql_ros.experiments.imitation import Imitation
from dfql_ros.fuzzy.text_reader import read_rules
from dfql_ros.learners.fitting.forms import RuleList

SETS = """
SET front is far: gaussian, centre 0, width 0.4
SET front is near: gaussian, centre 1, width 0.4
"""
SWING = """
SET velocity is back: falling from -0.0001 to 0.0001
IF velocity is back THEN force -1
"""


def imitation_of(original):
    imitation = Imitation(original, np.random.default_rng(0))
    imitation.show(random_states(original.spaces, 400), 400)
    return imitation


def fitted(original, size):
    imitation = imitation_of(original)
    return imitation.rule_base(imitation.fitted(imitation.one_rule(), size, pruning.RULE_COST))


def mean_error(original, small):
    states = random_states(original.spaces, 200)
    return errors(original, states, small.actions_in(states)).mean()


def score(dfql, path):
    episodes = dfql.json("eval", path, "--episodes", 60, "--seed", 7)["episodes"]
    return np.mean([episode["reward"] for episode in episodes])


@pytest.fixture
def prune_text(dfql, tmp_path, monkeypatch):
    monkeypatch.setattr(pruning, "TRIAL_STEPS", (300, 600, 1500))

    def run(text):
        full, small = tmp_path / "full.rules", tmp_path / "small.json"
        full.write_text(text)
        return dfql("prune", full, "--task", "mountain_car", "--out", small), dfql_ros.load(small)

    return run


def test_voting_rules_become_a_short_list_that_scores_as_well(dfql, tmp_path):
    full, small = tmp_path / "full.json", tmp_path / "small.json"
    dfql("train", "mountain_car", "--learner", "tile_sarsa", "--steps", 8000, "--out", full)
    before, after = map(str.split, dfql("prune", full, "--out", small).splitlines()[1:3])
    original, pruned = dfql_ros.load(full), dfql_ros.load(small)
    assert original.voting
    assert int(before[1]) == len(original) > 8 >= len(pruned) == int(after[1])
    assert RuleList().fits(pruned)
    assert float(after[3]) >= 1.05 * float(before[3])  # the scores are negative
    assert score(dfql, small) >= 1.05 * score(dfql, full)


def test_a_short_list_loses_the_rules_that_do_nothing(prune_text):
    idle = "SET position is out: rising from 0.45 to 0.46\nELSE IF position is out THEN force 1\n"
    printed, small = prune_text(SWING + idle + "ELSE force 1")
    assert "unchanged" not in printed
    assert len(small) <= 2
    assert small.predict([[-0.5, -0.02], [-0.5, 0.02]]).ravel().tolist() == [-1, 1]


def test_rules_stay_as_they_are_when_nothing_smaller_will_do(prune_text, monkeypatch):
    monkeypatch.setattr(pruning, "SIZES", (2,))
    monkeypatch.setattr(Imitation, "fitted", lambda self, *_: self.one_rule())  # it never arrives
    printed, same = prune_text(SWING + "ELSE force 1")
    assert "unchanged" in printed
    assert [each.name for each in same.sets] == ["back"]


def test_rules_that_cannot_be_shorter_are_said_to_be_unchanged(prune_text):
    printed, same = prune_text("ELSE force 0.5")
    assert "unchanged" in printed
    assert same.predict([0, 0]) == 0.5


@pytest.mark.parametrize(
    ("spaces", "far", "near"),
    [
        (TWO_OUTPUTS, "turn -20 AND speed 9e-6", "turn 20 AND speed 1e-6"),
        (DISCRETE, "action 0", "action 2"),
    ],
)
def test_repeated_rules_become_a_list_that_does_the_same(spaces, far, near):
    text = SETS + 3 * f"IF front is far THEN {far}\nIF front is near THEN {near}\n"
    original = read_rules(text, spaces)
    assert mean_error(original, fitted(original, 3)) < 0.04


def test_a_smooth_controller_is_matched_between_the_listed_actions():
    original = read_rules("ELSE turn 1 + 3 * front", ROBOT)  # the task lists 0 and 5
    assert mean_error(original, fitted(original, 1)) < 0.005


@pytest.mark.parametrize("form", FORMS)
def test_any_form_gives_a_list_whose_text_is_exact(form):
    imitation = imitation_of(FORMS[form])
    start = imitation.best_start(imitation.one_rule(), 3)
    small = imitation.rule_base(imitation.fitted(start, 3, pruning.RULE_COST))
    small.check()
    assert small.ordered
    assert len(small) <= 3
    assert mean_error(small, read_rules(str(small), small.spaces)) == pytest.approx(0, abs=1e-12)
