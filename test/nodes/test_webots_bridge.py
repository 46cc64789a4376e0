import pytest

pytest.importorskip("rclpy")

import ros_harness
import webots_stand_in

from dfql_ros.robots.driver import Fault
from dfql_ros.training.rule_file import read_rule_file

pytestmark = [pytest.mark.ros, pytest.mark.slow]

ros, webots = ros_harness.ros, webots_stand_in.webots


def test_dfql_up_starts_webots_learns_through_a_pause_and_ends_it(webots, ros, dfql, tmp_path):
    frames, rules = ros.frames(), tmp_path / "rules.json"
    (webots.home / "paused").write_text("5000")
    graph = ros.up(
        backend="webots", robot="epuck", arena="bevelled_room", speed=0, steps=900, rules=rules,
        preset="paper", prior="none", nodes="bridge,learner",
    )  # fmt: skip
    ros.until((webots.home / "halted").exists)
    ros.until(lambda: ros.node.count_publishers(f"{ros.namespace}/frame"))
    statuses = ros.diagnostics("learner")
    ros.until(lambda: len(statuses) > 1)  # a second or more, twice the watchdog's time
    (webots.home / "paused").unlink()

    assert ros.exit_status(graph) == 0
    ros.until(lambda: not webots.running)
    assert frames[-1].truth.contacts == 0
    assert sum(frame.fault != Fault.NONE for frame in frames) <= 2
    assert read_rule_file(rules).parameters["robot"] == "epuck"
    (episode,) = dfql.json("eval", rules, "--backend", "webots", "--steps", 200)["episodes"]
    assert episode["failures"] <= 4  # random actions make about 25


def test_dfql_up_without_webots_says_how_to_get_it(ros, tmp_path):
    ros.environment["WEBOTS_HOME"] = str(tmp_path)
    graph = ros.up(backend="webots", nodes="bridge")
    assert ros.exit_status(graph) != 0
    assert "get R2025a from https://cyberbotics.com" in graph.log
