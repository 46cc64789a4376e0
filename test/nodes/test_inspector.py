"""The inspector as a process, beside a real bridge and learner."""

import json
import re
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml

pytest.importorskip("rclpy")

import ros_harness
from diagnostic_msgs.msg import DiagnosticStatus
from visualization_msgs.msg import MarkerArray

from dfql_ros.files import config_folder

pytestmark = [pytest.mark.ros, pytest.mark.slow]

ros = ros_harness.ros


def test_every_view_leads_to_a_dead_sensor(ros):
    ros.start("sim_bridge", speed=0, **{"sim.dead_sensor": 1})
    ros.start("learner", preset="paper", rules=ros.folder / "rules.json")
    inspector = ros.start("inspector", page_port=0)
    rviz = yaml.safe_load((config_folder() / "rviz" / "dfql.rviz").read_text())
    topic = rviz["Visualization Manager"]["Displays"][1]["Topic"]["Value"]
    arrays, statuses = ros.listen(MarkerArray, topic), ros.diagnostics("inspector")

    cause = "front_left never changes"
    assert ros.next(statuses, lambda s: cause in s.message and s.level == DiagnosticStatus.WARN)
    assert cause in ros.trigger("inspector/summary").message
    assert "\nIF left is " in ros.trigger("inspector/rules").message
    assert re.search(r"\d%  IF left is .* THEN turn", ros.trigger("inspector/explain").message)
    address = re.search(r"live page: (\S+)", inspector.log)[1]
    with build_opener(ProxyHandler({})).open(f"{address}panels") as response:
        assert cause in json.load(response)["verdict"]

    markers = {marker.ns: marker for marker in ros.next(arrays).markers}
    assert len(markers["arena"].points) == 12  # both ends of six walls
    assert markers["trail"].points
    assert markers["rule"].text.startswith("IF left is")
    assert markers["rule"].header.frame_id == f"{ros.namespace[1:]}/odom"
    inspector.terminate()
    assert ros.exit_status(inspector) == 0
