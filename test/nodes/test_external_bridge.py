"""The external bridge as a real process, on a mock base that keeps its last command for ever."""

import math
import os
import signal
import time

import pytest

pytest.importorskip("rclpy")

import ros_harness
from geometry_msgs.msg import Twist, TwistStamped
from mock_base import BURGER, MockBase
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan, Range
from std_msgs.msg import Float64MultiArray

from dfql_ros.nodes.messages import pose_message
from dfql_ros.robots.driver import STOP, Command, Fault
from dfql_ros.training.rule_file import read_rule_file

pytestmark = [pytest.mark.ros, pytest.mark.slow]

ros = ros_harness.ros


class RosBase(MockBase):
    """Lives on the probe, so it runs while a test waits."""

    def __init__(self, node, topic="cmd_vel", kind=Twist, qos=10):
        super().__init__(delay=0.0)
        self.scanning, self.rolled_at = True, time.monotonic()
        self.scans = node.create_publisher(LaserScan, "scan", qos)
        self.poses = node.create_publisher(Odometry, "odom", qos)
        node.create_subscription(kind, topic, self.on_command, qos)
        node.create_timer(0.05, self.publish_odometry)
        node.create_timer(0.2, self.publish_scan)

    def catch_up(self):
        before, self.rolled_at = self.rolled_at, time.monotonic()
        return self.roll(self.rolled_at - before)

    def on_command(self, message):
        twist = getattr(message, "twist", message)
        self.catch_up()
        self.follow(Command(twist.linear.x, twist.angular.z))

    def publish_odometry(self):
        message = Odometry()
        message.pose.pose = pose_message(self.catch_up())
        self.poses.publish(message)

    def publish_scan(self):
        if self.scanning:
            scan = self.real_scan()
            self.scans.publish(LaserScan(**scan._asdict() | {"ranges": scan.ranges.tolist()}))


def guards(ros, topic):
    """Return the process ids of the guards that publish on a topic."""
    publishers = ros.node.get_publishers_info_by_topic(f"{ros.namespace}/{topic}")
    names = [publisher.node_name for publisher in publishers]
    return {int(name.rpartition("_")[2]) for name in names if name.startswith("_bridge_guard")}


def spin_on_the_spot(ros, base):
    """Keep asking the bridge to turn the base, and return the timer that does so."""
    publisher = ros.publisher(Float64MultiArray, "wheel_speeds_cmd")
    message = Float64MultiArray(data=[-1.0, 1.0])
    timer = ros.node.create_timer(0.1, lambda: publisher.publish(message))
    ros.until(lambda: base.command != STOP)
    return timer


def test_the_learner_drives_the_base_only_through_the_bridge_and_a_kill_is_survived(ros, tmp_path):
    base, frames, rules = RosBase(ros.node), ros.frames(), tmp_path / "rules.json"
    from_learner = ros.listen(Twist, "bypass")
    bridge = ros.start("external_bridge", robot="turtlebot3")
    # The learner is not told of the backend.
    learner = ros.start("learner", "-r", "cmd_vel:=bypass", robot="turtlebot3", rules=rules)
    ros.until(lambda: sum(frame.applied.linear > 0 and not frame.fault for frame in frames) >= 5)
    assert frames[-1].period == pytest.approx(BURGER.period())

    ros.until(lambda: base.command != STOP)
    bridge.kill()
    ros.until(lambda: base.command == STOP)
    learner.terminate()
    assert ros.exit_status(learner) == 0
    assert read_rule_file(rules).resume

    ros.until(lambda: not guards(ros, "cmd_vel"))
    base.follow(Command(0.0, 0.5))  # as if the guard had been killed too
    ros.start("external_bridge", robot="turtlebot3")
    ros.until(lambda: base.command == STOP)
    assert base.contacts == 0
    assert not from_learner


def test_a_stamped_best_effort_base_is_stopped_on_every_loss_of_control(ros):
    base = RosBase(ros.node, "mux/learner", TwistStamped, qos_profile_sensor_data)
    bypass, statuses = ros.listen(Twist, "cmd_vel"), ros.diagnostics("bridge")
    bridge = ros.start(
        "external_bridge",
        robot="turtlebot3",
        cmd_vel_topic="mux/learner",
        enable_stamped_cmd_vel=True,
    )
    spin_on_the_spot(ros, base).cancel()
    ros.until(lambda: base.command == STOP)

    spin_on_the_spot(ros, base)
    base.scanning = False
    ros.next(statuses, lambda status: status.message == "no messages on scan")
    ros.until(lambda: base.command == STOP and "no messages on scan" in bridge.log)
    base.scanning = True
    ros.until(lambda: base.command != STOP)

    (first,) = ros.until(lambda: guards(ros, "mux/learner"))
    os.kill(first, signal.SIGKILL)
    ros.until(lambda: guards(ros, "mux/learner") - {first} and base.command != STOP)
    bridge.send_signal(signal.SIGSTOP)
    ros.until(lambda: base.command == STOP)
    bridge.send_signal(signal.SIGCONT)
    ros.until(lambda: base.command != STOP)

    ros.switch("bridge/stop", True)
    ros.until(lambda: base.command == STOP)
    ros.switch("bridge/stop", False)
    ros.until(lambda: base.command != STOP)

    bridge.send_signal(signal.SIGTERM)
    assert ros.exit_status(bridge) == 0
    ros.until(lambda: base.command == STOP)
    assert not bypass


def test_range_topics_are_read_and_wrong_types_are_named(ros):
    topics = [f"ps{index}" for index in range(8)]
    publishers = [ros.node.create_publisher(Range, topic, 1) for topic in topics]
    message = Range(min_range=0.005, max_range=0.07, range=0.03)
    ros.node.create_timer(0.1, lambda: [publisher.publish(message) for publisher in publishers])
    wrong_base = ros.node.create_subscription(TwistStamped, "cmd_vel", print, 1)
    wrong_odometry = ros.node.create_publisher(Twist, "odom", 1)
    frames = ros.frames()
    bridge = ros.start("external_bridge", robot="epuck", range_topics=",".join(topics))
    ros.until(lambda: "cmd_vel is read as geometry_msgs/msg/TwistStamped" in bridge.log)
    assert "set enable_stamped_cmd_vel:=true" in bridge.log
    ros.node.destroy_subscription(wrong_base)
    ros.until(
        lambda: "odom carries geometry_msgs/msg/Twist, but the bridge needs Odo" in bridge.log
    )
    assert ros.next(frames).fault == Fault.LINK
    ros.node.destroy_publisher(wrong_odometry)
    odometry = ros.node.create_publisher(Odometry, "odom", 1)
    ros.node.create_timer(0.1, lambda: odometry.publish(Odometry()))
    ros.next(frames, lambda frame: math.isclose(frame.ranges[2], 0.018, abs_tol=1e-4))


def test_a_bad_topic_name_is_refused_in_one_line(ros):
    bridge = ros.start("external_bridge", robot="turtlebot3", scan_topic="my-scan")
    assert ros.exit_status(bridge) == 2
    assert "'my-scan' is not a valid topic name" in bridge.log
    assert "Traceback" not in bridge.log


def test_the_simulated_turtlebot3_publishes_its_scan(ros):
    scans = ros.listen(LaserScan, "scan", qos_profile_sensor_data)
    ros.start("sim_bridge", robot="turtlebot3")
    scan = ros.next(scans)
    assert len(scan.ranges) == 360
    assert scan.ranges[90] == pytest.approx(0.2, abs=0.03)
