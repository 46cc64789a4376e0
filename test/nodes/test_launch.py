"""The launch files, run by the real `ros2 launch` on the installed package."""

import shutil

import pytest

pytest.importorskip("launch_ros")

import ros_harness
from ament_index_python import get_packages_with_prefixes

from dfql_ros.training.rule_file import read_rule_file

pytestmark = [pytest.mark.ros, pytest.mark.slow]

if not (shutil.which("ros2") and "dfql_ros" in get_packages_with_prefixes()):
    pytest.skip("needs ros2 and a sourced colcon build", allow_module_level=True)

ros = ros_harness.ros


def launch(ros, file, *arguments):
    common = (f"namespace:={ros.namespace}", "speed:=0", "steps:=30", "page_port:=0")
    return ros.run("ros2", "launch", "dfql_ros", f"{file}.launch.py", *common, *arguments)


@pytest.mark.parametrize(
    ("file", "behaviour"),
    [
        *((n, n) for n in ("wall_following", "obstacle_avoidance", "optimum_path", "goal_seeking")),
        ("behaviour", "goal_seeking"),
    ],
)
def test_a_launch_file_learns_its_behaviour(ros, tmp_path, file, behaviour):
    rules = tmp_path / "my rulés.json"
    chosen = [f"behaviour:={behaviour}"] if file == "behaviour" else []
    process = launch(ros, file, f"rules:={rules}", "learning_rate:=1e-2", *chosen)
    assert ros.exit_status(process) == 0, process.log
    saved = read_rule_file(rules)
    assert (saved.task, saved.parameters["learning_rate"]) == (behaviour, 0.01)


def test_a_refusal_ends_the_launch_with_an_error(ros, tmp_path):
    (tmp_path / "taken.json").touch()
    process = launch(ros, "wall_following", f"save_to:={tmp_path / 'taken.json'}")
    assert ros.exit_status(process) != 0
    assert process.log.count("did not resume from it") == 1


def test_a_misspelt_argument_is_refused(ros):
    process = launch(ros, "wall_following", "lerner:=fql")
    assert ros.exit_status(process) != 0
    assert "did you mean 'learner'" in process.log
