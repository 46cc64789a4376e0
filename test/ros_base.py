"""The mock base on ROS topics. It lives on the probe, so it runs while a test waits."""

import time

from geometry_msgs.msg import Twist
from mock_base import MockBase
from nav_msgs.msg import Odometry
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan

from dfql_ros.nodes.messages import pose_message
from dfql_ros.robots.driver import Command
from dfql_ros.robots.geometry import Pose


class RosBase(MockBase):
    """With a real-time `factor`, it is a simulator that publishes /clock; 0 pauses it."""

    def __init__(self, node, topic="cmd_vel", kind=Twist, qos=10, factor=None, **options):
        super().__init__(**{"delay": 0.0} | options)
        self.factor, self.rolled_at = factor, time.monotonic()
        self.scanning, self.scan_delay = True, 0.0
        #: Its clock is not ours, unless it is a simulator's.
        self.epoch = 1e9 if factor is None else 0.0
        self.scanned_at = self.posed_at = 0.0
        self.scans = node.create_publisher(LaserScan, "scan", qos)
        self.poses = node.create_publisher(Odometry, "odom", qos)
        self.clock = None if factor is None else node.create_publisher(Clock, "/clock", 10)
        self.subscription = node.create_subscription(kind, topic, self.on_command, qos)
        node.create_timer(0.01, self.publish)

    def stamp(self, ago=0.0):
        return Time(nanoseconds=round(1e9 * (self.epoch + self.time - ago))).to_msg()

    def catch_up(self):
        before, self.rolled_at = self.rolled_at, time.monotonic()
        elapsed = self.rolled_at - before
        # A simulator that is held up falls behind, and does not leap.
        return self.roll(elapsed if self.factor is None else min(elapsed, 0.02) * self.factor)

    def restart(self):
        """As a simulator's reset button does."""
        self.reset(self.arena.start)
        self.epoch, self.odometry.pose = -self.time, Pose()

    def on_command(self, message):
        twist = getattr(message, "twist", message)
        self.catch_up()
        self.follow(Command(twist.linear.x, twist.angular.z))

    def publish(self):
        pose = self.catch_up()
        if self.clock:
            self.clock.publish(Clock(clock=self.stamp()))
        if self.time >= self.posed_at + 0.04:
            self.posed_at, message = self.time, Odometry()
            message.header.stamp, message.pose.pose = self.stamp(), pose_message(pose)
            self.poses.publish(message)
        if self.scanning and self.time >= self.scanned_at + 0.195:
            self.scanned_at, scan = self.time, self.real_scan()
            fields = {
                name: float(value) for name, value in scan._asdict().items() if name != "ranges"
            }
            message = LaserScan(**fields, ranges=scan.ranges.tolist())
            message.header.stamp = self.stamp(self.scan_delay)
            self.scans.publish(message)
