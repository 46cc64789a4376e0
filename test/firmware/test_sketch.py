import math

import numpy as np
import pytest
import yaml
from board import FAIL, HANG, PACED, Board, build, build_chip, drive, fill_in, need_tools
from rule_samples import LIST

from dfql_ros.robots.khepera.sensing import Infrared
from dfql_ros.robots.profile import load_profile
from dfql_ros.training.config import resolve_env
from dfql_ros.training.loading import load_rules
from dfql_ros.training.make import make_task

WALL = LIST.replace("12 - 16 * left", "5 - 2 * left")
AVOID = """\
SET ahead_left is near: rising from 0.15 to 0.35
SET ahead_right is near: rising from 0.15 to 0.35
SET front_left is near: rising from 0.25 to 0.45
SET front_right is near: rising from 0.25 to 0.45
IF ahead_left is near THEN left_wheel 1 AND right_wheel -0.5
ELSE IF front_left is near THEN left_wheel 1 AND right_wheel 0
ELSE IF ahead_right is near THEN left_wheel -0.5 AND right_wheel 1
ELSE IF front_right is near THEN left_wheel 0 AND right_wheel 1
ELSE left_wheel 1 AND right_wheel 1
"""
#: Its turn tells what the sketch takes `left` to be.
TELL_LEFT = "ELSE turn 30 * left"


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    need_tools()
    folder = tmp_path_factory.mktemp("tools")
    build_chip(folder)
    return folder


@pytest.fixture
def export(dfql, tmp_path):
    def run(text, task="wall_following", robot="khepera1", command=dfql):
        (tmp_path / "mine.rules").write_text(text)
        options = ["--task", task, "--robot", robot, "--out", tmp_path / "my_robot"]
        return command("export", tmp_path / "mine.rules", "--format=arduino", *options)

    return run


@pytest.fixture
def flash(export, tools, tmp_path):
    """Return a board that runs the rules, the program's sizes, the rules and their behaviour."""
    boards = []

    def run(text, task="wall_following", robot="khepera1", arena=""):
        export(text, task, robot)
        fill_in(tmp_path / "my_robot")
        program, *sizes = build(tmp_path / "my_robot", tools)
        boards.append(Board(program, tools))
        values = {"behaviour": task, "robot": str(robot), "arena": arena}
        rules = load_rules(tmp_path / "mine.rules", values).rule_base
        return boards[-1], sizes, rules, make_task(resolve_env(values))

    yield run
    for board in boards:
        board.close()


def own_profile(folder, **changes):
    document = {**load_profile("khepera1").document, "dialect": "", "webots": "", **changes}
    (folder / "own.yaml").write_text(yaml.safe_dump({k: v for k, v in document.items() if v}))
    return folder / "own.yaml"


@pytest.mark.parametrize(
    ("task", "text", "robot"),
    [
        ("wall_following", WALL, "khepera1"),
        ("wall_following", WALL, "epuck"),
        ("obstacle_avoidance", AVOID, "khepera1"),
    ],
    ids=["wall", "wall-epuck", "avoidance"],
)
def test_an_uno_drives_as_well_as_python_within_its_means(flash, dfql, tmp_path, task, text, robot):
    board, (flash_bytes, static_ram), rules, behaviour = flash(text, task, robot)
    lap = drive(board, rules, behaviour, 3000)
    options = "--task", task, "--robot", robot, "--episodes=3"
    episodes = dfql.json("eval", tmp_path / "mine.rules", *options)["episodes"]
    expected = np.mean([episode["reward"] for episode in episodes])
    print(f"{lap}, Python's reward {expected:.1f}, {flash_bytes} B of flash, {static_ram} B static")
    assert lap.reward >= 0.95 * expected > 0 and lap.contacts == 0
    assert flash_bytes < 8000 and static_ram + lap.stack < 256 and lap.slowest < 0.005


def test_the_wall_followers_reflex_is_the_behaviours(flash):
    board, _, rules, behaviour = flash(WALL, arena="pen")
    lap = drive(board, rules, behaviour, 2000)
    assert lap.reward < 70, "the arena must make the rules fail, or no reflex would drive"
    assert lap.agreement > 0.995


@pytest.mark.parametrize(
    ("task", "text", "robot", "arena"),
    [
        ("obstacle_avoidance", "ELSE left_wheel 1 AND right_wheel 1", "khepera1", "office"),
        ("obstacle_avoidance", "ELSE left_wheel -1 AND right_wheel -0.5", "epuck", "pen"),
        ("wall_following", "ELSE turn left 6", "khepera3", "pen"),  # where corners slip from sight
    ],
)
def test_blind_rules_touch_nothing(flash, task, text, robot, arena):
    board, _, rules, behaviour = flash(text, task, robot, arena)
    assert drive(board, rules, behaviour, 2000).contacts == 0


def test_it_keeps_time_and_stops_when_its_sensors_fail_or_hang(flash):
    board, *_ = flash(WALL)
    beside_a_wall = [347] + [0] * 7
    assert board.first[:2] == (0, 0)
    answers = [board.step(beside_a_wall, PACED) for _ in range(4)]
    assert np.diff([answer.time for answer in answers]) == pytest.approx(0.1, abs=0.0005)
    assert min(answers[-1][:2]) > 0
    assert board.step(beside_a_wall, FAIL)[:2] == (0, 0)
    assert board.step([math.nan] + [0] * 7)[:2] == (0, 0)
    assert min(board.step(beside_a_wall)[:2]) > 0
    restarted = board.step(beside_a_wall, HANG)
    assert restarted[:2] == (0, 0) and restarted.delay < 0.6


def test_a_robot_that_sees_nothing_gives_up_after_thirty_seconds(flash):
    board, *_ = flash(WALL)
    moving = [any(board.step([0] * 8)[:2]) for _ in range(310)]
    assert moving == [True] * 300 + [False] * 10


@pytest.mark.parametrize("kind", ["curve", "calibrated", "metres"])
def test_readings_become_proximities_as_the_profile_says(flash, tmp_path, kind):
    curves = [[[0.001 * i, 900], [0.02, 400 + i], [0.06, 100]] for i in range(8)]
    changes = {"curve": {}, "calibrated": {"calibration": curves}, "metres": {"response": None}}
    path = own_profile(tmp_path, margin=None, padding=0.002, **changes[kind])
    board, _, _, behaviour = flash(TELL_LEFT, robot=path)
    profile = behaviour.profile
    for reading in (0.03, 0.02, 0.04) if kind == "metres" else (347, 450, 300):
        readings = np.array([reading] + [math.inf if kind == "metres" else 0] * 7)
        ranges = readings - profile.insets - 0.002
        ranges = ranges if kind == "metres" else Infrared(profile).ranges(readings)
        left, right, *_ = board.step(readings)
        turn = math.degrees((left - right) * profile.period() / profile.body.wheel_base)
        assert turn / 30 == pytest.approx(1 - ranges[0] / profile.body.reach, abs=1e-4)


def test_a_sketch_that_is_not_filled_in_builds(export, tools, tmp_path):
    export(AVOID, "obstacle_avoidance", "khepera4")
    assert build(tmp_path / "my_robot", tools)[0].exists()


def test_exporting_again_keeps_what_the_user_filled_in(export, dfql, tmp_path):
    folder = tmp_path / "my_robot"
    export(WALL)
    fill_in(folder)
    filled = (folder / "my_robot.ino").read_text()
    export(AVOID, "obstacle_avoidance")
    assert (folder / "my_robot.ino").read_text() == filled
    assert "left_wheel" in (folder / "rules.h").read_text()

    (folder / "safety.h").write_text("// mine\n")
    assert "safety.h" in export(WALL, command=dfql.error)
    assert "left_wheel" in (folder / "rules.h").read_text()


def test_what_no_sketch_can_do_is_refused(export, dfql, tmp_path):
    assert "has a lidar" in export(WALL, robot="turtlebot3", command=dfql.error)
    assert "ranges alone" in export("ELSE turn 0", "optimum_path", command=dfql.error)
    command = "export", tmp_path / "mine.rules", "--format=arduino", "--task=wall_following"
    assert "--out FOLDER" in dfql.error(*command)
    assert "no sketch named 'my robot'" in dfql.error(*command, "--out", tmp_path / "my robot")
    assert not list(tmp_path.glob("my?robot"))
