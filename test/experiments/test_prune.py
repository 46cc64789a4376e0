import dataclasses

import numpy as np
import pytest
from rule_samples import DISCRETE, FORMS, TWO_OUTPUTS, errors, random_states

import dfql_ros
from dfql_ros.experiments import pruning
from dfql_ros.experiments.pruning_fit import ANCHOR, Examples, Sketch
from dfql_ros.fuzzy.text_reader import read_rules

SETS = """
SET front is far: gaussian, centre 0, width 0.4
SET front is near: gaussian, centre 1, width 0.4
"""


def merged(rule_base, size):
    states = random_states(rule_base.spaces, 300)
    actions, strengths = map(np.array, zip(*map(rule_base.infer, states), strict=True))
    examples = Examples.of(rule_base.spaces, states, actions)
    return Sketch.merged(rule_base.spaces, examples, strengths.T, size), examples


def score(dfql, path):
    episodes = dfql.json("eval", path, "--episodes", 60, "--seed", 7)["episodes"]
    return np.mean([episode["reward"] for episode in episodes])


def test_a_pruned_politree_is_small_and_scores_as_well(dfql, tmp_path):
    full, small = tmp_path / "full.json", tmp_path / "small.json"
    dfql("train", "mountain_car", "--learner", "rl_hnfp", "--steps", 4000, "--out", full)
    before, after = map(str.split, dfql("prune", full, "--out", small).splitlines()[1:3])
    pruned = dfql_ros.load(small)
    assert int(before[1]) == len(dfql_ros.load(full)) > 12 >= len(pruned) == int(after[1])
    assert not pruned.voting
    assert float(after[3]) >= 1.05 * float(before[3])  # the scores are negative
    assert score(dfql, small) >= 1.05 * score(dfql, full)


def test_rules_stay_as_they_are_when_nothing_smaller_will_do(dfql, tmp_path, monkeypatch):
    monkeypatch.setattr(pruning, "SIZES", (1,))
    monkeypatch.setattr(pruning, "TRIAL_STEPS", (200, 200, 200))
    text, full, small = (tmp_path / name for name in ("a.rules", "full.json", "small.json"))
    text.write_text("""
        SET velocity is back: falling, centre 0, width 0.0001
        SET velocity is forth: rising, centre 0, width 0.0001
        IF velocity is back THEN force -1
        IF velocity is forth THEN force 1""")
    dfql("train", "mountain_car", "--learner=fixed", "--prior", text, "--steps=1", "--out", full)
    assert "unchanged" in dfql("prune", full, "--out", small)
    assert dfql("rules", small) == dfql("rules", full)


@pytest.mark.parametrize(
    ("spaces", "far", "near"),
    [
        (TWO_OUTPUTS, "turn -20 AND speed 9e-6", "turn 20 AND speed 1e-6"),
        (DISCRETE, "action 0", "action 2"),
    ],
)
def test_repeated_rules_merge_and_refit_to_the_same_controller(spaces, far, near):
    text = SETS + 3 * f"IF front is far THEN {far}\nIF front is near THEN {near}\n"
    original, states = read_rules(text, spaces), random_states(spaces, 100)
    sketch, examples = merged(original, 2)
    small = sketch.fitted(examples, 200).rule_base(examples)
    assert len(small) == 2
    assert errors(original, states, np.array([small.predict(s) for s in states])).mean() < 0.02


def test_a_merged_set_stays_one_set_and_a_dropped_condition_stays_out():
    sketch, examples = merged(FORMS["mean"], 3)
    simpler = sketch.without(1, 0).sharing(0, 0).fitted(examples, 20).rule_base(examples)
    assert list(map(len, simpler.rules)) == [1, 2, 2]
    assert [fuzzy_set.input for fuzzy_set in simpler.sets] == [0, 0, 1, 1]


@pytest.mark.parametrize("form", ["mean", "discrete"])
def test_the_gradient_is_the_slope_of_the_loss(form):
    sketch, examples = merged(FORMS[form], 3)
    gradient = sketch._gradient(examples) / examples.states.shape[1]

    def objective(sketch):
        z = (examples.states.T[:, None] - sketch.centres) / np.exp(sketch.log_widths)
        summed_strength = np.exp(-(z**2).sum(axis=2)).sum(axis=1)
        return sketch.loss(examples) - ANCHOR * np.log(summed_strength).mean()

    for column, name in ((0, "centres"), (2, "log_widths"), (4, "consequents")):
        values = getattr(sketch, name).copy()
        values[1, 0] += 1e-7
        rise = objective(dataclasses.replace(sketch, **{name: values})) - objective(sketch)
        assert rise / 1e-7 == pytest.approx(gradient[1, column], rel=1e-3, abs=1e-6)
