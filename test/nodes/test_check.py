"""`dfql check` as a real process, on a mock base."""

import math
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

pytest.importorskip("rclpy")

import ros_harness
from geometry_msgs.msg import TransformStamped, TwistStamped
from mock_base import BURGER, burger, hall
from ros_base import RosBase
from sensor_msgs.msg import LaserScan

from dfql_ros.nodes.check import checking
from dfql_ros.robots.driver import STOP
from dfql_ros.robots.external import ExternalSettings
from dfql_ros.robots.profile import load_profile

pytestmark = [pytest.mark.ros, pytest.mark.slow]

ros = ros_harness.ros


def command(ros, *words):
    return [sys.executable, "-m", "dfql_ros", "check", "-p", f"namespace:={ros.namespace}", *words]


def test_it_reports_measures_and_writes_the_profile(ros, tmp_path):
    truth = burger({"heading": math.pi}, acceleration=0.4, turn_acceleration=3.0)
    room = hall([0.9, 1.2, 0], 4)
    base = RosBase(ros.node, kind=TwistStamped, arena=room, profile=truth, lidar="ld06")
    check = ros.run(*command(ros, "--radius", 0.11, "--out", tmp_path / "mine.yaml", "--yes"))
    assert ros.exit_status(check) == 0, check.log
    for finding in ("cmd_vel takes TwistStamped", "no echo: NaN in", "angle 0 straight back"):
        assert finding in check.log
    mine = load_profile(str(tmp_path / "mine.yaml"))
    assert (abs(mine.lidar.heading), mine.lidar.range_min) == pytest.approx(
        (math.pi, 0.16), abs=1e-3
    )
    assert 0.15 < mine.body.acceleration < 0.5
    assert 3 < mine.body.sensor_rate < 6
    assert (base.contacts, base.command) == (0, STOP)


@pytest.mark.parametrize("at_a_terminal", [True, False])
def test_it_moves_nothing_without_consent(ros, tmp_path, at_a_terminal):
    base, (keyboard, terminal) = RosBase(ros.node), os.openpty()
    os.write(keyboard, b"n\n")
    words = command(ros, "--robot", "turtlebot3", "--out", tmp_path / "mine.yaml")
    stdin = terminal if at_a_terminal else subprocess.DEVNULL
    with subprocess.Popen(words, stdin=stdin, env=ros.environment) as check:
        assert ros.exit_status(check) == 0
    os.close(keyboard)
    os.close(terminal)
    assert set(base.commands) == {STOP}
    assert load_profile(str(tmp_path / "mine.yaml")).body.acceleration == 1.0


def test_it_names_the_topics_that_there_are_when_one_is_missing(ros, tmp_path):
    RosBase(ros.node)
    out = tmp_path / "mine.yaml"
    check = ros.run(*command(ros, "--robot", "turtlebot3", "-p", "scan_topic:=laser", "--out", out))
    assert ros.exit_status(check) == 1
    error = check.log.splitlines()[-1]
    assert error.startswith("dfql: error: no messages on laser; there are")
    assert f"{ros.namespace}/scan (LaserScan)" in error
    assert "/laser (" not in error
    assert not out.exists()


@pytest.mark.parametrize("scan_first", [True, False])
def test_the_mounting_is_taken_from_tf(ros, monkeypatch, scan_first):
    """The messages are handed over, as ROS from PyPI has no `tf2_msgs` to carry them."""
    monkeypatch.setenv("ROS_HOME", ros.environment["ROS_HOME"])
    mount, scan = TransformStamped(child_frame_id="laser"), LaserScan()
    mount.header.frame_id, scan.header.frame_id = "base_link", "laser"
    mount.transform.translation.x = 0.05
    mount.transform.rotation.w, mount.transform.rotation.z = 0.0, 1.0
    with checking(BURGER, ExternalSettings(), None, ros.namespace, use_sim_time=False) as node:
        arrivals = [
            lambda: node.link._on_transforms(SimpleNamespace(transforms=[mount])),
            lambda: node.link._on_scan(scan, 0.0),
        ]
        for arrive in arrivals[:: -1 if scan_first else 1]:
            arrive()
        assert node.driver.scans.lidar.pose == pytest.approx((0.05, 0.0, math.pi))
