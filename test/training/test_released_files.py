"""Rule files that a release wrote open whole, for ever. Never regenerate the fixtures."""

import json
from pathlib import Path

import pytest

import dfql_ros
from dfql_ros.learners import LEARNERS
from dfql_ros.training.rule_file import read_rule_file

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILES = sorted((FIXTURES / "version_1").glob("*.json"))
#: For each file, its steps, and pairs of inputs and the action that the release gave for them.
EXPECTED = json.loads((FIXTURES / "version_1_expected.json").read_text())


def test_every_learner_has_a_fixture():
    assert {read_rule_file(path).parameters["learner"] for path in FILES} == set(LEARNERS)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_released_file_predicts_as_it_did_and_resumes(dfql, tmp_path, path):
    expected = EXPECTED[path.stem]
    for inputs, action in expected["predictions"]:
        assert dfql_ros.load(path).predict(inputs) == pytest.approx(action)
    task = read_rule_file(path).task
    result = dfql.json("train", task, "--resume", path, "--out", tmp_path / "a.json", "--steps", 50)
    assert result["steps"] == expected["steps"] + 50
    assert len(result["episodes"]) >= expected["episodes"]
