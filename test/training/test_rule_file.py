"""No learning is lost, through `dfql train` and `dfql eval`."""

import json
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dfql_ros
from dfql_ros.cli import main
from dfql_ros.training.rule_file import read_rule_file
from dfql_ros.training.run import evaluate, train
from dfql_ros.training.saver import Saver

TRAIN = ("train", "wall_following", "--preset", "paper")
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def text():
    return train({"preset": "paper"}, steps=300).capture().to_text()


@pytest.fixture
def rules(tmp_path, text):
    path = tmp_path / "mes règles.json"
    path.write_text(text)
    return path


def start_training(path, *more, **options):
    command = [sys.executable, "-m", "dfql_ros", *TRAIN, "--out", path, "--steps", "1e9", *more]
    return subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True, **options)


def saved_steps(path):
    return read_rule_file(path).state("log", "steps") if path.exists() else 0


def wait_for_a_save_after(steps, path, process):
    while saved_steps(path) <= steps:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)


def test_json_has_the_documented_keys_and_an_exact_budget(dfql, tmp_path):
    result = dfql.json(*TRAIN, "--out", tmp_path / "new" / "a.json", "--steps", 1200, "--seed", 7)
    assert list(result) == [
        "task",
        "learner",
        "seed",
        "steps",
        "rules",
        "seconds",
        "coverage",
        "episodes",
    ]
    keys = ["steps", "learner_steps", "reward", "failures", "contacts", "distance", "success"]
    assert [list(episode) for episode in result["episodes"]] == [[*keys, "exploring_steps"]] * 2
    assert [episode["steps"] for episode in result["episodes"]] == [1000, 200]
    assert result["episodes"][0]["success"] is None
    assert 0 < result["coverage"] < 1
    assert dfql.log.splitlines()[0].endswith("a.json: new rule file, not resumed")


def test_a_resume_equals_a_straight_run_and_keeps_a_backup(dfql, rules, text, tmp_path):
    dfql("train", "wall_following", "--resume", rules, "--out", rules, "--steps", 300)
    assert "resumed" in dfql.log.splitlines()[0]
    assert "on the same robot" in dfql.log.splitlines()[0]
    dfql(*TRAIN, "--out", tmp_path / "straight.json", "--steps", 600)
    assert rules.read_bytes() == (tmp_path / "straight.json").read_bytes()
    assert Path(f"{rules}.bak").read_text() == text


def test_every_resume_keeps_its_own_backup(dfql, rules):
    starts = []
    for _ in range(3):
        starts.append(rules.read_bytes())
        dfql(*TRAIN, "--resume", rules, "--steps", 10)
    assert [Path(f"{rules}.bak{end}").read_bytes() for end in (".1", ".2", "")] == starts


def test_a_save_keeps_the_files_permissions_and_respects_a_read_only_one(dfql, rules):
    rules.chmod(0o600)
    dfql(*TRAIN, "--resume", rules, "--steps", 10)
    assert {path.stat().st_mode & 0o777 for path in rules.parent.iterdir()} == {0o600}
    rules.chmod(0o444)
    before = rules.read_bytes()
    assert "is read-only" in dfql.error(*TRAIN, "--resume", rules, "--steps", 1e9)
    assert rules.read_bytes() == before


def test_the_first_line_says_when_the_robot_differs(dfql, rules):
    dfql("train", "wall_following", "--resume", rules, "--robot", "epuck", "--steps", 10)
    assert "the robot differs: was khepera1, is epuck" in dfql.log.splitlines()[0]


def test_a_resumed_fixed_controller_follows_its_edited_rules(dfql, rules, tmp_path):
    prior, out = tmp_path / "mine.rules", tmp_path / "fixed.json"
    fixed = ("train", "wall_following", "--learner", "fixed", "--steps", 5)
    dfql(*fixed, "--out", out)
    prior.write_text(dfql("rules", rules))
    dfql(*fixed, "--resume", out, "--prior", prior)
    assert len(dfql_ros.load(out)) == len(dfql_ros.load(rules)) > 16


def test_a_users_arena_travels_in_the_file(dfql, tmp_path):
    arena, out = tmp_path / "mine.yaml", tmp_path / "a.json"
    arena.write_text("walls: [[0, 0], [1, 0], [1, 1], [0, 1]]\nstart: [0.05, 0.2, 1.57]")
    dfql(*TRAIN, "--arena", arena, "--out", out, "--steps", 50)
    before = dfql.json("eval", out, "--steps", 200)["episodes"]
    arena.unlink()
    assert dfql.json("eval", out, "--steps", 200)["episodes"] == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train wall_following --out FILE", "did not resume from it"),
        ("train mountain_car --resume FILE", "is for task wall_following, not mountain_car"),
        ("train wall_following --resume FILE --learner random", "is for learner dfql"),
        ("train wall_following --resume FILE -p similarity:=0.2", "similarity 0.3, which cannot"),
        ("train wall_following --resume FILE -p learnig_rate:=1", "did you mean 'learning_rate'"),
        ("train wall_following --resume FILE -p learning_rate:=2", "a number from 0 to 1"),
        ("train wall_following --resume FILE --steps 0", "--steps: 0 is not allowed"),
        ("train wall_following --resume FILE --prior none", "learned from another prior"),
        ("eval FILE --arena l_rom", "did you mean 'l_room'"),
        ("eval FILE --backend khepera", "needs `robot` to be named"),
    ],
)
def test_a_refusal_leaves_the_file_untouched(dfql, rules, text, arguments, cause):
    words = [rules if word == "FILE" else word for word in arguments.split()]
    assert cause in dfql.error(*words)
    assert rules.read_text() == text
    assert list(rules.parent.iterdir()) == [rules]


def test_a_task_without_a_robot_refuses_a_back_end(dfql, tmp_path):
    arguments = ("train", "mountain_car", "--backend", "webots", "--out", tmp_path / "a.json")
    assert "has no robot" in dfql.error(*arguments)


def test_a_robot_that_never_answers_leaves_no_file(dfql, tmp_path, monkeypatch):
    monkeypatch.setattr("dfql_ros.tasks.pilot.OUTAGE_LIMIT", 0.2)
    robot = ("--backend", "khepera", "--robot", "khepera2", "--port", tmp_path / "absent")
    assert "no such port" in dfql.error(*TRAIN, *robot, "--out", tmp_path / "a.json")
    assert list(tmp_path.iterdir()) == []


def test_with_learning_off_the_robot_drives_by_predict_and_nothing_is_written(dfql, rules, text):
    dfql("eval", rules, "--steps", 100)
    assert list(rules.parent.iterdir()) == [rules]
    assert rules.read_text() == text
    predict = dfql_ros.load(rules).predict
    decisions = evaluate(read_rule_file(rules), {}, steps=100).log.decisions.rows()
    expected = [predict(row[:4])[0] for row in decisions]
    np.testing.assert_allclose(decisions[:, 4], expected, atol=1e-3)


def test_a_file_that_an_editor_saved_resumes_alike(dfql, rules, text, tmp_path):
    edited = tmp_path / "edited.json"
    reformatted = json.dumps(json.loads(text), indent=1).replace(".0,", ",")
    edited.write_text(reformatted, "utf-8-sig", newline="\r\n")
    for path in (rules, edited):
        dfql("train", "wall_following", "--resume", path, "--steps", 100)
    assert edited.read_bytes() == rules.read_bytes()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: "", "is damaged"),
        (lambda text: "[" * 100_000, "is damaged"),
        (lambda text: "{}", "not a dfql_ros rule file"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "format version 3"),
        (lambda text: text.replace('"traces"', '"x"'), "is damaged: the saved state does not"),
        (lambda text: text.replace('"base64": "', '"base64": "AAAA'), "is damaged"),
    ],
)
def test_a_damaged_file_is_refused_by_name_and_left_untouched(dfql, rules, text, damage, cause):
    rules.write_text(damage(text))
    line = dfql.error("train", "wall_following", "--resume", rules, "--steps", 10)
    assert f"{rules}: " in line
    assert cause in line
    assert rules.read_text() == damage(text)


@given(st.data())
def test_whatever_value_is_replaced_a_resume_runs_or_is_refused(rules, text, data):
    content = part = json.loads(text)
    while True:
        key = data.draw(st.sampled_from(list(part if isinstance(part, dict) else range(len(part)))))
        if not (isinstance(part[key], dict | list) and part[key] and data.draw(st.integers(0, 5))):
            break
        part = part[key]
    part[key] = data.draw(st.sampled_from([None, "x", -1, 1e300, [], {}, [1, 2]]))
    rules.write_text(damaged := json.dumps(content))
    if main(["train", "wall_following", "--resume", str(rules), "--steps", "5"]):
        assert rules.read_text() == damaged
    else:
        assert len(dfql_ros.load(rules))


def test_a_second_learner_on_the_same_file_is_refused(dfql, rules):
    with closing(Saver(rules, rules, 1.0)):
        assert "another learner" in dfql.error(*TRAIN, "--resume", rules)


def test_a_folder_that_cannot_be_written_is_reported_before_any_step(dfql, rules):
    assert "cannot be written" in dfql.error(*TRAIN, "--out", rules / "a.json", "--steps", 1e9)


def test_a_full_disk_ends_the_run_at_once_and_leaves_the_last_good_file(rules, text):
    resource = pytest.importorskip("resource")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(text) // 2, len(text) // 2))

    process = start_training(rules, "--resume", rules, preexec_fn=limit_file_size)
    log = process.communicate(timeout=120)[1]
    assert process.returncode != 0
    assert "cannot be written" in log
    assert "Traceback" not in log
    assert rules.read_text() == text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_saves_and_exits_cleanly(tmp_path, number):
    path = tmp_path / "a.json"
    process = start_training(path, "--json", stdout=subprocess.PIPE)
    wait_for_a_save_after(0, path, process)
    process.send_signal(number)
    output, log = process.communicate(timeout=60)
    assert process.returncode == 0
    assert "Traceback" not in log
    assert saved_steps(path) == json.loads(output)["steps"]


def test_a_run_killed_while_it_saves_goes_on_from_its_last_save(rules):
    for delay in np.random.default_rng(0).uniform(0, 0.05, 4):
        before = saved_steps(rules)
        with start_training(rules, "--resume", rules, "-p", "save_interval:=0.01") as process:
            wait_for_a_save_after(before, rules, process)
            time.sleep(delay)
            process.kill()
        assert saved_steps(rules) > before
