"""What the commands promise: they take text, refuse what they would ignore, and lose nothing."""

import shutil
import signal

import pytest

import dfql_ros
from dfql_ros.learners.dfql import Dfql
from dfql_ros.tasks.mountain_car import MountainCar
from dfql_ros.training.rule_file import read_rule_file
from dfql_ros.training.run import train

BY_HAND = """\
SET position is behind: falling, centre -0.5, width 0.1
SET velocity is back: falling, centre 0, width 0.001
SET velocity is on: rising, centre 0, width 0.001
IF velocity is back THEN force left 1
IF velocity is on THEN force right 1
"""
WRITERS = [
    "report wall.json",
    "export wall.json --format c",
    "export wall.json --format fll",
    "prune wall.json",
    "calibrate --robot khepera2 --port absent",
    "train wall_following --steps 5",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved = train({"preset": "paper"}, steps=100).capture()
    (tmp_path / "wall.json").write_text(saved.to_text())
    (tmp_path / "wall.rules").write_text(str(saved.rule_base), "utf-8-sig", newline="\r\n")
    (tmp_path / "car.rules").write_text(BY_HAND)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("rules car.rules", "THEN force left 1"),
        ("explain car.rules 0 -1e-2", "force left 1"),
        ("export car.rules --format c", "velocity"),
        ("report car.rules", "wrote car.html"),
        ("eval car.rules --episodes 2", "yes"),
        ("train --resume car.rules --out new.json --preset paper --steps 5", "5 steps"),
    ],
)
def test_text_serves_wherever_a_rule_file_does_once_its_task_is_named(dfql, command, expected):
    name, *words = command.split()
    if name == "train":
        assert expected in dfql(name, "mountain_car", *words)
    else:
        assert "name their --task" in dfql.error(name, *words)
        assert expected in dfql(name, *words, "--task", "mountain_car")


@pytest.mark.slow
def test_text_is_pruned(dfql):
    dfql("prune", "car.rules", "--task", "mountain_car", "--out", "small.json")
    assert read_rule_file("small.json").task == "mountain_car"


def test_printed_rules_need_no_task_and_drive_as_their_file_does(dfql):
    (text,), (file,) = (
        dfql.json("eval", name, "--steps", 100)["episodes"] for name in ("wall.rules", "wall.json")
    )
    assert (text["reward"], text["distance"]) == pytest.approx((file["reward"], file["distance"]))
    assert len(dfql_ros.load("wall.rules")) == len(dfql_ros.load("wall.json"))
    assert dfql_ros.load("car.rules", "mountain_car").predict([0, 0.01]) == pytest.approx(1, 1e-3)


def test_text_is_never_resumed_in_place(dfql, folder):
    assert "never overwritten" in dfql.error("train", "mountain_car", "--resume", "car.rules")
    assert (folder / "car.rules").read_text() == BY_HAND


@pytest.mark.parametrize("command", WRITERS)
@pytest.mark.parametrize("target", ["car.rules", "copy.json"])
def test_no_command_writes_over_a_users_file(dfql, folder, command, target):
    shutil.copy("wall.json", "copy.json")
    before = (folder / target).read_bytes()
    assert f"{target}: exists" in dfql.error(*command.split(), "--out", target)
    assert (folder / target).read_bytes() == before


@pytest.mark.parametrize("command", WRITERS[:3])
def test_a_command_replaces_its_own_output_until_that_is_edited(dfql, folder, command):
    words, out = [*command.split(), "--out", "out"], folder / "out"
    dfql(*words)
    out.write_text(out.read_text("utf-8"), "utf-8", newline="\r\n")  # as a checkout on Windows does
    dfql(*words)
    text = out.read_text("utf-8")
    for edited in (text.replace("left", "port", 1), text + "mine", text.rstrip() + " mine"):
        out.write_text(edited, "utf-8")
        assert "never overwritten" in dfql.error(*words)
        assert out.read_text("utf-8") == edited


def test_a_sweep_replaces_its_own_tables_until_they_are_edited(dfql, folder):
    sweep = ["sweep", "mountain_car", "--learner", "fql", "--steps", 5, "--jobs", 1, "--out", "s"]
    sweep += ["--test-episodes", 1, "-p", "task.episode_steps:=5"]
    dfql(*sweep, "--seeds", 1)
    dfql(*sweep, "--seeds", 2)
    (folder / "s" / "summary.csv").write_text("my notes")
    assert "summary.csv: exists" in dfql.error(*sweep)
    assert (folder / "s" / "summary.csv").read_text() == "my notes"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--robot epuck", "robot: mountain_car has no robot"),
        ("--arena pen", "arena: mountain_car has no robot"),
        ("--port /dev/ttyS0", "port: mountain_car has no robot"),
        ("-p sim.delay:=0.1", "sim.delay: mountain_car has no robot"),
        ("--prior builtin", "no built-in advice"),
        ("-p steps:=5", "unknown parameter 'steps'"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(dfql, options, cause):
    assert cause in dfql.error("train", "mountain_car", "--out", "new.json", *options.split())


def test_a_command_that_only_reads_rules_refuses_an_unknown_parameter(dfql):
    assert "did you mean 'task.episode_steps'" in dfql.error(
        "rules", "wall.rules", "-p", "task.episode_step:=5"
    )


def test_a_failure_within_the_learner_is_not_saved_over_the_last_good_file(dfql, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Dfql, "add_values", lambda *_: 1 / 0)
        dfql("train", "wall_following", "--resume", "wall.json", "--arena", "pen")
    dfql("train", "wall_following", "--resume", "wall.json", "--steps", 1)


def interrupt_twice(monkeypatch, owner, method, at):
    original, calls = getattr(owner, method), iter(range(1, 10**6))

    def interrupted(*arguments):
        if next(calls) == at:
            signal.raise_signal(signal.SIGINT)
            signal.raise_signal(signal.SIGINT)
        return original(*arguments)

    monkeypatch.setattr(owner, method, interrupted)


@pytest.mark.parametrize(
    ("owner", "method", "at", "steps"),
    [
        (Dfql, "add_values", 1, 1),  # between a new rule's premise and its q-values
        (Dfql, "learn", 40, 40),
        (MountainCar, "advance", 40, 39),
        (Dfql, "snapshot", 2, 100),  # in the last save
    ],
)
def test_a_second_ctrl_c_anywhere_leaves_a_file_that_resumes(
    dfql, monkeypatch, owner, method, at, steps
):
    interrupt_twice(monkeypatch, owner, method, at)
    dfql("train", "mountain_car", "--preset", "paper", "--steps", 100, "--out", "a.json")
    resumed = dfql.json("train", "mountain_car", "--resume", "a.json", "--steps", 10)
    assert resumed["steps"] == steps + 10


def test_a_port_with_no_backend_does_not_train_a_simulated_robot_instead(dfql):
    command = "train wall_following --preset paper --steps 5 --out new.json --port absent"
    assert "add backend khepera" in dfql.error(*command.split())
    dfql(*command.split(), "--backend", "sim")


def test_only_a_sketch_takes_a_robot(dfql):
    assert "only a sketch" in dfql.error("export", "wall.json", "--format", "c", "--robot", "epuck")


def test_a_gymnasium_tasks_own_names_are_asked_for_and_may_be_repeated(dfql, folder):
    pytest.importorskip("gymnasium")
    names = {"inputs": ["x", "v"], "actions": ["back", "coast", "on"]}
    dfql_ros.DFQL("gym:MountainCar-v0", preset="paper", **names).learn(20).save("gym.json")
    (folder / "gym.rules").write_text(dfql("rules", "gym.json", "-p", "task.inputs:=x,v"))
    assert "has its own names" in dfql.error("rules", "gym.json", "-p", "task.inputs:=v,x")
    text = "rules", "gym.rules", "--task", "gym:MountainCar-v0"
    assert "as task.inputs and task.actions" in dfql.error(*text)
    assert "as task.inputs and task.actions" in dfql.error(*text, "-p", "task.inputs:=x,v")
