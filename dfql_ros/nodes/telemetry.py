"""A bridge's topics for people and other tools, filled only while someone subscribes."""

import math
from array import array
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, LaserScan, Range
from std_msgs.msg import Float64MultiArray, Header, UInt16MultiArray

from dfql_ros.nodes.base import LATCHED, Node
from dfql_ros.nodes.messages import TFMessage, numbers_message, pose_message, quaternion
from dfql_ros.robots.driver import Command, Driver, Reading
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.lidar import LidarSimulator


class Telemetry:
    def __init__(self, node: Node, driver: Driver) -> None:
        self.node = node
        self.driver = driver
        self.profile = driver.profile
        self.wheel_angles = np.zeros(2)
        self.own_clock = driver.simulated and node.get_parameter("use_sim_time").value
        #: Each publisher, with the function that makes its message from a reading.
        self.topics: list[tuple[Any, Any]] = []
        if driver.simulated:
            self.add(Clock, "/clock", lambda _: Clock(clock=self._simulated_time()))
            self.add(Float64MultiArray, "ground_truth", self._ground_truth)
        self.add(Odometry, "odom", self._odometry)
        self.add(JointState, "joint_states", self._joint_states)
        if isinstance(driver, LidarSimulator):
            self.add(LaserScan, "scan", lambda _: self._scan(driver))
        else:
            self.add(UInt16MultiArray, "ir/raw", self._counts)
        for index in range(len(self.profile.sensors)):
            self.add(Range, f"ir/range_{index}", lambda reading, i=index: self._range(reading, i))
        if TFMessage:
            self.add(TFMessage, "/tf", self._transforms)
            mounts = [
                self._transform("base_link", f"ir_{index}", sensor)
                for index, sensor in enumerate(self.profile.sensors)
            ]
            if lidar := self.profile.lidar:
                mounts.append(self._transform("base_link", "base_scan", lidar.pose))
            static = node.create_publisher(TFMessage, "/tf_static", LATCHED)
            static.publish(TFMessage(transforms=mounts))

    def add(self, kind: type, topic: str, make: Any) -> None:
        """Advertise a topic. `make(reading)` gives its message, or None if there is none."""
        self.topics.append((self.node.side_publisher(kind, topic), make))

    def publish(self, reading: Reading) -> None:
        self.wheel_angles += np.nan_to_num(self._wheel_rates(reading)) * self.driver.period
        for publisher, make in self.topics:
            if publisher.get_subscription_count() and (message := make(reading)) is not None:
                publisher.publish(message)

    def header(self, frame: str) -> Header:
        # A simulator's own time is a step ahead of what it has last heard on /clock.
        stamp = self._simulated_time() if self.own_clock else self.node.get_clock().now().to_msg()
        return Header(stamp=stamp, frame_id=self.node.frame_id(frame))

    def _simulated_time(self) -> Any:
        return Time(nanoseconds=round(self.driver.now() * 1e9)).to_msg()

    def _wheel_rates(self, reading: Reading) -> list[float]:
        return [float(speed / self.profile.body.wheel_radius) for speed in reading.wheel_speeds]

    def _ground_truth(self, reading: Reading) -> Float64MultiArray | None:
        truth = reading.truth
        return numbers_message(*truth.pose, truth.contacts) if truth else None

    def _odometry(self, reading: Reading) -> Odometry:
        message = Odometry(header=self.header("odom"))
        message.child_frame_id = self.node.frame_id("base_link")
        message.pose.pose = pose_message(reading.odometry)
        velocity = Command.from_wheel_speeds(*reading.wheel_speeds, self.profile.body.wheel_base)
        message.twist.twist.linear.x, message.twist.twist.angular.z = map(float, velocity)
        return message

    def _joint_states(self, reading: Reading) -> JointState:
        return JointState(
            header=self.header("base_link"),
            name=["left_wheel", "right_wheel"],
            position=self.wheel_angles.tolist(),
            velocity=self._wheel_rates(reading),
        )

    def _counts(self, reading: Reading) -> UInt16MultiArray | None:
        if reading.counts is None or not np.isfinite(reading.counts).all():
            return None
        return UInt16MultiArray(data=reading.counts.clip(0, 0xFFFF).astype(int).tolist())

    def _scan(self, simulator: LidarSimulator) -> LaserScan:
        scan, lidar = simulator.scan, self.profile.lidar
        # The frame is upright, so a hanging lidar's angles run backwards in it.
        sign = -1.0 if lidar and lidar.upside_down else 1.0
        return LaserScan(
            header=self.header("base_scan"),
            angle_min=sign * scan.angle_min,
            angle_max=sign * (scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)),
            angle_increment=sign * scan.angle_increment,
            scan_time=simulator.period,
            range_min=scan.range_min,
            range_max=scan.range_max,
            ranges=array("f", scan.ranges.tolist()),
        )

    def _range(self, reading: Reading, index: int) -> Range:
        # REP-117: from the sensor, with inf for nothing in range and NaN for an invalid reading.
        inset, reach = float(self.profile.insets[index]), self.profile.body.reach
        distance = float(reading.ranges[index])
        return Range(
            header=self.header(f"ir_{index}"),
            radiation_type=Range.INFRARED,
            field_of_view=self.profile.body.field,
            min_range=0.0,
            max_range=inset + reach,
            range=math.inf if distance > reach else inset + distance,
        )

    def _transforms(self, reading: Reading) -> Any:
        return TFMessage(transforms=[self._transform("odom", "base_link", reading.odometry)])

    def _transform(self, parent: str, child: str, pose: Pose) -> TransformStamped:
        message = TransformStamped(header=self.header(parent))
        message.child_frame_id = self.node.frame_id(child)
        translation = message.transform.translation
        translation.x, translation.y = float(pose.x), float(pose.y)
        message.transform.rotation = quaternion(pose.heading)
        return message
