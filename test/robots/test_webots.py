import math
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import webots_stand_in
from webots_stand_in.walls import boxes

from dfql_ros.episodes import failure_rate
from dfql_ros.files import shipped
from dfql_ros.robots.arena import load_arena, parse_arena
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.profile import load_profile
from dfql_ros.robots.webots import program
from dfql_ros.robots.webots.driver import WebotsDriver
from dfql_ros.robots.webots.world import world_text
from dfql_ros.training.rule_file import read_rule_file

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Webots is started on Linux only")
webots = webots_stand_in.webots
KHEPERA = load_profile("khepera1")
ROOM = load_arena("l_room", KHEPERA)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def train(tmp_path):
    return ["train", "wall_following", "--backend", "webots", "--out", tmp_path / "rules.json"]


@pytest.fixture
def driver(webots):
    driver = WebotsDriver(KHEPERA, ROOM, 0)
    yield driver
    driver.close()


@pytest.mark.parametrize("robot", ["khepera1", "khepera2", "khepera3", "khepera4", "epuck"])
def test_wall_following_is_learned_in_webots_with_no_contact(webots, dfql, train, robot):
    options = ["--robot", robot, "--arena", "bevelled_room", "--preset", "paper", "--prior", "none"]
    episodes = dfql.json(*train, *options, "--episodes", 3, "-p", "task.episode_steps:=400")[
        "episodes"
    ]
    assert sum(episode["contacts"] for episode in episodes) == 0
    assert not (webots.home / "bumped").exists()
    assert failure_rate(episodes[-1:]) < 20  # random actions make about 200
    wait_for(lambda: not webots.running)


def test_the_first_reading_is_valid_and_in_metres_from_the_rim(driver):
    reading = driver.read()
    assert reading.ranges[0] == pytest.approx(0.0256 - 0.0013 - 0.005, abs=5e-4)  # inset, padding
    assert reading.ranges[5] == math.inf
    assert reading.truth.pose == pytest.approx(ROOM.start)


def test_the_step_is_slowed_to_what_the_motors_of_the_model_allow(driver):
    assert driver.max_speed == pytest.approx(0.075)
    assert driver.period == 0.29
    driver.drive(1.0, 1.0)
    assert driver.read().odometry.x == pytest.approx(0.075 * 0.29, abs=0.0003)


def test_a_reset_moves_the_robot_but_not_its_odometry_and_a_contact_counts(driver):
    driver.reset(Pose(0.0286, 0.3, -2.0))
    reading = driver.read()
    assert reading.truth == (pytest.approx((0.0286, 0.3, -2.0)), 1)
    assert reading.odometry == Pose()


@pytest.mark.parametrize("winding", [1, -1])
def test_walls_have_a_face_on_each_segment_and_take_no_floor(winding):
    document = {
        "walls": [[0, 0], [1, 0], [1, 1], [0.5, 0.7], [0, 1]][::winding],
        "obstacles": [{"polygon": [[0.4, 0.2], [0.6, 0.2], [0.6, 0.4], [0.4, 0.4]][::winding]}],
        "start": [0.1, 0.1, 0],
    }
    arena = parse_arena("mine", document, KHEPERA)
    walls = boxes(world_text(KHEPERA, arena))
    for box, start, edge in zip(walls, *arena.segments, strict=True):
        assert np.abs(box - start).min() < 1e-5
        assert np.abs(box - start - edge).min() < 1e-5
        assert arena.clearance(box.mean()) < 0


@pytest.mark.parametrize("arena", shipped("arena"))
def test_a_world_is_well_formed(arena):
    text = world_text(KHEPERA, load_arena(arena, KHEPERA), seed=2**32 - 1)
    assert text.startswith("#VRML_SIM R2025a utf8\n")
    assert "randomSeed 2147483647" in text
    assert [text.count(mark) for mark in "{["] == [text.count(mark) for mark in "}]"]


def test_the_model_is_that_of_the_installed_release(webots, driver):
    assert (
        "/R2023b/projects/robots/k-team/khepera1/protos/Khepera1.proto"
        in (webots.home / "loaded.wbt").read_text()
    )


def test_a_running_webots_is_joined_and_left_running(webots, monkeypatch):
    (webots.home / "loaded.wbt").write_text(world_text(KHEPERA, ROOM))
    monkeypatch.setenv("WEBOTS_CONTROLLER_URL", "ipc://1235/dfql")
    WebotsDriver(KHEPERA, ROOM, 0).close()
    assert not (webots.home / "started.json").exists()


@pytest.mark.parametrize(
    ("robot", "field", "message"),
    [("epuck", "supervisor TRUE", "has no 'ps0'"), ("khepera1", "", "needs `supervisor TRUE`")],
)
def test_a_world_with_the_wrong_robot_is_refused(
    webots, monkeypatch, dfql, train, robot, field, message
):
    (webots.home / "loaded.wbt").write_text(
        world_text(KHEPERA, ROOM).replace("supervisor TRUE", field)
    )
    monkeypatch.setenv("WEBOTS_CONTROLLER_URL", "ipc://1235/dfql")
    assert message in dfql.error(*train, "--robot", robot)


def test_without_a_display_webots_runs_under_xvfb(webots, monkeypatch, dfql, train, tmp_path):
    monkeypatch.delenv("DISPLAY")
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install xvfb" in dfql.error(*train)
    (tmp_path / "xvfb-run").write_text('#!/bin/sh\nshift\n"$@"\n')
    (tmp_path / "xvfb-run").chmod(0o755)
    dfql(*train, "--steps", 3)
    assert "--no-rendering" in webots.started["arguments"]


def test_a_missing_webots_says_how_to_get_it(monkeypatch, dfql, train):
    monkeypatch.delenv("WEBOTS_HOME", raising=False)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(program, "USUAL_HOMES", ())
    assert "not installed: get R2025a from https://cyberbotics.com" in dfql.error(*train)


def test_a_webots_that_fails_to_start_is_quoted(webots, dfql, train):
    (webots.home / "broken").touch()
    assert "Unable to initialize the rendering system" in dfql.error(*train)


def test_a_robot_with_no_model_is_refused(webots, dfql, train):
    assert "turtlebot3 has no model in Webots" in dfql.error(*train, "--robot", "turtlebot3")


def test_signal_handlers_survive_the_controller_library(webots):
    hang_up = signal.signal(signal.SIGHUP, signal.SIG_IGN)  # as under nohup
    before = signal.getsignal(signal.SIGINT)
    WebotsDriver(KHEPERA, ROOM, 0).close()
    assert signal.signal(signal.SIGHUP, hang_up) == signal.SIG_IGN
    assert signal.getsignal(signal.SIGINT) is before


def test_one_program_can_open_webots_again(webots):
    for _ in range(2):
        with closing(WebotsDriver(KHEPERA, ROOM, 0)) as driver:
            assert driver.read().truth.pose == pytest.approx(ROOM.start)


@pytest.mark.parametrize("snap", [False, True])
def test_the_socket_is_found_under_a_snap_and_with_tmpdir_set(webots, monkeypatch, tmp_path, snap):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    if snap:
        home = webots_stand_in.Installation(tmp_path / "snap/webots/current").home
        monkeypatch.setenv("WEBOTS_HOME", str(home))
    WebotsDriver(KHEPERA, ROOM, 0).close()


def test_a_library_that_gives_up_is_quoted(webots, monkeypatch, dfql, train):
    (webots.home / "started.json").write_text('{"sockets": "elsewhere"}')
    monkeypatch.setenv("WEBOTS_CONTROLLER_URL", "ipc://1235/dfql")
    assert "failed: Cannot connect to Webots instance" in dfql.error(*train)


@pytest.mark.parametrize(("heading", "contacts"), [(math.pi, 1), (0.0, 0)])
def test_the_khepera_3_touches_with_its_body_which_is_ahead_of_its_axle(webots, heading, contacts):
    profile = load_profile("khepera3")
    with closing(WebotsDriver(profile, load_arena("square", profile), 0)) as driver:
        driver.reset(Pose(0.0676, 0.3, heading))
        assert driver.read().truth.contacts == contacts


@pytest.fixture
def training(webots, train):
    """`dfql train` as a process, held in a step by a paused Webots."""
    (webots.home / "paused").touch()
    process = subprocess.Popen(
        [sys.executable, "-m", "dfql_ros", *map(str, train), "--steps", "1000000"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        stderr=subprocess.PIPE,
    )
    wait_for((webots.home / "halted").exists)
    yield process
    process.kill()
    process.communicate()


def test_webots_ends_with_a_killed_controller(webots, training):
    assert webots.running
    training.kill()
    wait_for(lambda: not webots.running)


@pytest.mark.parametrize(
    ("end", "cause"), [("quit", "Webots has quit"), ("crash", "Webots failed")]
)
def test_closing_webots_ends_the_run_with_its_rules_saved(
    webots, dfql, train, monkeypatch, end, cause
):
    read = WebotsDriver.read

    def read_until_closed(driver):
        if driver.now() > 10:
            (webots.home / end).touch()
        return read(driver)

    monkeypatch.setattr(WebotsDriver, "read", read_until_closed)
    assert cause in dfql.error(*train)
    assert read_rule_file(train[-1]).resume
    wait_for(lambda: not webots.running)
