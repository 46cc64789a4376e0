import csv
import importlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import dfql_ros
from dfql_ros.cli import main
from dfql_ros.experiments.sweep import grid, run_all

ROOT = Path(__file__).parents[2]
QUICK = ["wall_following", "--preset", "paper", "--prior", "none", "--steps", "60"]
QUICK += ["-p", "task.episode_steps:=30", "--test-episodes", "1"]
ROOM = "walls: [[0, 0], [{0}, 0], [{0}, 0.5], [0, 0.5]]\nstart: [0.05, 0.2, 1.5708]\n"


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_outcomes_keep_their_order_past_an_exception_and_a_dead_process():
    def square(number):
        if number == 1:
            os._exit(1)
        return number**2 // (number != 2)

    outcomes = run_all(square, grid(number=range(4)), jobs=2)
    assert [outcome.result for outcome in outcomes] == [0, None, None, 9]
    assert "died" in outcomes[1].error
    assert "ZeroDivisionError" in outcomes[2].error


def test_only_missing_failed_and_damaged_runs_are_repeated(tmp_path):
    calls = []

    def inverse(number):
        calls.append(number)
        return 1 / number

    run_all(inverse, grid(number=[4]), directory=tmp_path, jobs=1)
    next(tmp_path.iterdir()).write_text('{"settings": {"num')
    run_all(inverse, grid(number=[0, 1, 4]), directory=tmp_path, jobs=1)
    outcomes = run_all(inverse, grid(number=[0, 1, 2, 4]), directory=tmp_path, jobs=1)
    assert calls == [4, 0, 1, 4, 0, 2]
    assert [outcome.result for outcome in outcomes] == [None, 1, 0.5, 0.25]


def test_a_sweep_writes_tables_a_plot_and_the_rules_that_train_would(dfql, tmp_path):
    varied = ["-p", "learning_rate:=0.05, 0.2", "--seeds", "7-8"]
    printed = dfql("sweep", *QUICK, *varied, "--jobs", 1, "--out", tmp_path)
    rows = table(tmp_path / "results.csv")
    assert [(row["learning_rate"], row["seed"]) for row in rows] == [
        (rate, seed) for rate in ("0.05", "0.2") for seed in "78"
    ]
    summary = table(tmp_path / "summary.csv")
    assert float(summary[0]["test_reward"]) >= float(summary[1]["test_reward"])
    assert len(printed.splitlines()) == 3
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")
    alone = tmp_path / "alone.json"
    dfql("train", *QUICK[:-2], "-p", "learning_rate:=0.2", "--seed", 8, "--out", alone)
    swept = dfql_ros.load(tmp_path / rows[-1]["rule_file"])
    assert swept.to_data() == dfql_ros.load(alone).to_data()


def test_a_failed_run_is_reported_as_text_and_stops_no_other(tmp_path, capsys):
    arguments = ["--arena", "l_room,=1+$x^$", "--seeds", "1", "--jobs", "1", "--out", str(tmp_path)]
    assert main(["sweep", *QUICK, *arguments]) == 1
    good, bad = table(tmp_path / "results.csv")
    assert (good["steps"], good["error"]) == ("60", "")
    assert bad["arena"] == "'=1+$x^$"
    assert "unknown arena" in bad["error"]
    assert "1 failed" in capsys.readouterr().err


def test_an_edited_arena_is_run_again(dfql, tmp_path):
    arena = tmp_path / "room.yaml"
    for width, runs in (0.6, 1), (0.6, 1), (0.4, 2):
        arena.write_text(ROOM.format(width))
        dfql("sweep", *QUICK, "--arena", arena, "--seeds", 1, "--jobs", 1, "--out", tmp_path)
        assert len(list(tmp_path.glob("runs/*.json"))) == runs


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "learning_rat:=0.1,0.2"], "did you mean 'learning_rate'"),
        (["--seeds", "9-3"], "rising range"),
        (["--seeds", "1,x"], "--seeds"),
        (["--seeds", "9000", "--learner", "dfql,random"], "the limit is 10000"),
        (["-p", "backend:=khepera", "--robot", "khepera2"], "runs in simulation"),
        (["--jobs", "0"], "--jobs"),
    ],
)
def test_a_sweep_that_cannot_run_is_refused_before_it_starts(dfql, tmp_path, arguments, cause):
    assert cause in dfql.error("sweep", *QUICK, *arguments, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_interrupted_sweep_goes_on_from_its_finished_runs(dfql, tmp_path):
    arguments = ["sweep", *QUICK, "--jobs", "2", "--out", str(tmp_path)]
    command = [sys.executable, "-m", "dfql_ros", *arguments, "--seeds", "5000"]
    with (tmp_path / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=ROOT, stderr=log, start_new_session=True)
    try:
        while process.poll() is None and len(list(tmp_path.glob("runs/[!.]*"))) < 2:
            time.sleep(0.05)
    finally:
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    assert process.wait(60) == 130
    assert "Traceback" not in (tmp_path / "log").read_text()
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/[!.]*")}
    dfql(*arguments, "--seeds", len(finished) + 2, "--jobs", 1)
    assert len(table(tmp_path / "results.csv")) == len(finished) + 2
    assert all(path.stat().st_mtime_ns == modified for path, modified in finished.items())


def test_a_dask_cluster_gives_the_results_of_local_runs(dfql, tmp_path):
    distributed = pytest.importorskip("distributed")
    arguments = ["sweep", *QUICK, "--seeds", 2]
    dfql(*arguments, "--jobs", 1, "--out", tmp_path / "local")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        dfql(*arguments, "--cluster", cluster.scheduler_address, "--out", tmp_path / "cluster")
    local, remote = (table(tmp_path / name / "summary.csv") for name in ("local", "cluster"))
    assert remote == local


def test_a_stored_run_is_repeated_once_its_code_has_changed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source, model = tmp_path / "my_study.py", tmp_path / "model.py"
    source.write_text("calls = []\ndef measure(): calls.append(1); return len(calls)")
    model.write_text("")
    measure = importlib.import_module("my_study").measure

    def result():
        return run_all(measure, [{}], directory=tmp_path / "runs", jobs=1, code=[model])[0].result

    assert [result(), result()] == [1, 1]
    for calls, path in enumerate((source, model), 2):
        path.write_text(path.read_text() + "\n# changed")
        assert [result(), result()] == [calls, calls]


@pytest.mark.parametrize(
    ("task", "actions", "runs"), [("cart_centering", "F1,F2", 2), ("gym:CartPole-v1", "a,b", 1)]
)
def test_actions_are_swept_unless_they_are_names(dfql, tmp_path, task, actions, runs):
    if task.startswith("gym:"):
        pytest.importorskip("gymnasium")
    short = "--preset paper --seeds 1 --steps 5 --test-episodes 1 --jobs 1"
    dfql("sweep", task, "-p", f"task.actions:={actions}", *short.split(), "--out", tmp_path)
    assert len(list((tmp_path / "rules").iterdir())) == runs
