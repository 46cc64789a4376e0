"""The example of docs/own_behaviour.md, run as it is printed."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from dfql_ros.learners import LEARNERS, PRESETS

PAGE = (Path(__file__).parents[2] / "docs" / "own_behaviour.md").read_text(encoding="utf-8")
TASK = "wanderer:Wanderer"


def block(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "wanderer.py").write_text(block("python"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "path_importer_cache", {})  # it remembers what "." was
    yield tmp_path
    sys.modules.pop("wanderer", None)


@pytest.mark.slow
def test_the_pages_commands_teach_the_robot_to_keep_off_walls(dfql, folder):
    train, test, *inspecting = (shlex.split(line)[1:] for line in block("bash").splitlines())
    dfql(*train)
    (learned,) = dfql.json(*test)["episodes"]
    at_random = dfql.json(
        "train", TASK, "--learner", "random", "--arena", "l_room", "--steps", 1000, "--out", "r"
    )
    assert learned["failures"] < at_random["episodes"][0]["failures"] / 3

    del sys.modules["wanderer"]
    printed = [dfql(*command) for command in inspecting]
    assert "wanderer" not in sys.modules
    assert re.search(r"IF (left|ahead|right) is .* THEN turn", printed[0])
    assert (folder / "wanderer.html").exists()
    assert (folder / "wanderer.h").exists()


@pytest.mark.parametrize("learner", [name for name in LEARNERS if name not in ("fixed", "random")])
def test_every_learner_leaves_rules_that_can_be_inspected(dfql, learner):
    preset = PRESETS[-1]
    dfql("train", TASK, "--learner", learner, "--preset", preset, "--steps", 100, "--out", "a.json")
    assert "THEN" in dfql("rules", "a.json")
    assert "turn" in dfql("explain", "a.json", 0.6, 0.4, 0)
    assert "ahead" in dfql("export", "a.json", "--format", "c")
    assert dfql.json("eval", "a.json", "--task", TASK, "--steps", 10)["steps"] == 10


def test_rules_written_by_hand_drive_it(dfql, folder):
    (folder / "mine.rules").write_text(
        "SET ahead is far: gaussian, centre 0, width 0.3\n"
        "SET ahead is near: gaussian, centre 1, width 0.6\n"
        "IF ahead is near THEN turn right 30 deg\nIF ahead is far THEN turn 0 deg\n"
    )
    options = ["--learner", "fixed", "--prior", "mine.rules", "--steps", 50, "--out", "a.json"]
    assert dfql.json("train", TASK, *options)["rules"] == 2


@pytest.mark.parametrize("command", [["eval"], ["prune", "--out", "b.json"]])
def test_commands_that_run_the_task_ask_for_its_name(dfql, command):
    dfql("train", TASK, "--preset", "paper", "--steps", 20, "--out", "a.json")
    del sys.modules["wanderer"]
    assert f"--task {TASK}" in dfql.error(*command, "a.json")
    assert "wanderer" not in sys.modules


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("pass", "must define observe and reward"),
        ("observe = reward = print", "must define `inputs`"),
        ("observe = reward = print; inputs = ['left']", "must define `inputs`"),
    ],
)
def test_an_unfinished_class_is_told_what_it_lacks(dfql, tmp_path, monkeypatch, body, cause):
    module = f"unfinished_{len(body)}"
    source = f"from dfql_ros.tasks import Behaviour\nclass Mine(Behaviour):\n    {body}\n"
    (tmp_path / f"{module}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert cause in dfql.error("train", f"{module}:Mine", "--out", tmp_path / "a.json")
