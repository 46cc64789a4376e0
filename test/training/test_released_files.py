"""Rule files that a release wrote open whole, for ever. Never regenerate the fixtures."""

import json
from pathlib import Path

import pytest

import dfql_ros
from dfql_ros.learners import LEARNERS
from dfql_ros.learners.dfql import Dfql
from dfql_ros.training.config import resolve
from dfql_ros.training.migration import DROPPED_PARAMETERS
from dfql_ros.training.rule_file import parse_rule_file, read_rule_file
from dfql_ros.training.run import Run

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


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_migrated_file_keeps_its_controller_and_its_episodes(path):
    old = json.loads(path.read_text())["resume"]["agent"]["journal"]
    text = Run(resolve({}, read_rule_file(path))).capture().to_text()
    assert json.loads(text)["version"] == 2
    new = parse_rule_file(text, "new.json")
    for inputs, action in EXPECTED[path.stem]["predictions"]:
        assert new.rule_base.predict(inputs) == pytest.approx(action)
    log = new.state("log")
    episodes = zip(
        [*old["finished"], old["current"]], [*log["finished"], log["current"]], strict=True
    )
    assert all(before.items() <= after.items() for before, after in episodes)
    assert all(episode["exploring_steps"] is None for episode in log["finished"])


def test_a_learner_with_a_newer_state_is_handed_the_old_one_and_the_controller(monkeypatch):
    saved, handed = read_rule_file(FIXTURES / "version_1" / "dfql_paper.json"), []
    monkeypatch.setattr(Dfql, "state_version", 2)
    with pytest.raises(dfql_ros.InputError, match="unknown version 1"):
        Run(resolve({}, saved))
    monkeypatch.setattr(Dfql, "upgrade", lambda _, *arguments: handed.extend(arguments))
    assert Run(resolve({}, saved)).capture().state("learner", "version") == 2
    assert (handed[0], len(handed[1]["q"]), handed[2]) == (1, len(saved.rule_base), saved.rule_base)


def test_a_parameter_that_is_gone_is_ignored_and_a_dropped_one_gets_its_default(monkeypatch):
    content = json.loads((FIXTURES / "version_1" / "dfql_paper.json").read_text())
    content["controller"]["parameters"] |= {"gone": 1, "learning_rate": 0.9, "discount": 0.5}
    monkeypatch.setitem(DROPPED_PARAMETERS, ("dfql", "paper"), ("learning_rate",))
    run = Run(resolve({}, parse_rule_file(json.dumps(content), "old.json"))).advance(10)
    parameters = run.capture().parameters
    assert (parameters["learning_rate"], parameters["discount"]) == (0.3, 0.5)
    assert "gone" not in parameters
