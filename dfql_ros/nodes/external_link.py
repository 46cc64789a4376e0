"""The topics of a robot that has a ROS driver of its own, joined to an `ExternalDriver`."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.exceptions import NameValidationException
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import LaserScan, Range

from dfql_ros.errors import InputError
from dfql_ros.nodes import guard
from dfql_ros.nodes.base import Node
from dfql_ros.nodes.clocks import RunningClock
from dfql_ros.nodes.messages import TFMessage, Velocities, pose_from
from dfql_ros.nodes.transforms import StaticTransforms
from dfql_ros.robots.driver import STOP, Command
from dfql_ros.robots.external import ExternalDriver, ExternalSettings
from dfql_ros.robots.guard import Guard
from dfql_ros.robots.lidar import Scan
from dfql_ros.robots.profile import Lidar, Profile

#: A best-effort subscription hears reliable publishers too.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
ALL_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
#: How often the command is repeated, for a base with a timeout or a lossy link, s.
REFRESH = 0.05
#: The guard stops the base after this long without a command, s.
PATIENCE = 0.5


class ExternalLink:
    """`stamped` says which twist the base takes; with None, its subscription does."""

    def __init__(
        self, node: Node, profile: Profile, settings: ExternalSettings, stamped: bool | None
    ) -> None:
        self._node, self._stamped = node, stamped
        self.sim_clock = RunningClock(node.ros_time) if node.uses_sim_time else None
        clock = self.sim_clock.now if self.sim_clock else time.monotonic
        driver = self.driver = ExternalDriver(profile, settings, self._send, clock)
        self.command_topic = node.resolve_topic_name(_checked(settings.cmd_vel_topic))
        #: None until it is known which twist the base takes.
        self.velocities: Velocities | None = None
        #: Called when a simulator has been reset; and with each message, and its topic's name.
        self.on_reset: Callable[[], None] = lambda: None
        self.on_message: Callable[[str, Any], None] = lambda topic, message: None
        self.transforms = StaticTransforms()
        #: The lidar as TF has it, if it does.
        self.mounting: Lidar | None = None
        self._frames = {"scan": "", "base": "base_link"}
        self._inputs: dict[str, type] = {}
        self._listeners, self._resets = 0, 0
        self._odometry_stamp = self._refreshed_at = -math.inf
        self._held = self._sent = False
        if stamped is not None:
            self._advertise(stamped)
        if profile.lidar:
            self._listen(LaserScan, settings.scan_topic, self._on_scan)
            # A robot in a namespace may have its own TF topics, as a TurtleBot 4 does.
            for topic in {"/tf_static", node.resolve_topic_name("tf_static")} if TFMessage else ():
                node.create_subscription(TFMessage, topic, self._on_transforms, ALL_LATCHED)
        else:
            for sensor, topic in enumerate(driver.sensor_topics):
                self._listen(Range, topic, partial(self._on_range, sensor))
        if driver.odom_topic:
            self._listen(Odometry, driver.odom_topic, self._on_odometry)
        node.every(REFRESH, self._refresh)

    def follow_clock(self) -> None:
        """Keep up with simulated time, which may run far faster than the timers. Call it often."""
        assert self.sim_clock
        now = self.sim_clock.now()
        if self.sim_clock.resets != self._resets:
            self._resets = self.sim_clock.resets
            self.on_reset()
        if now >= self._refreshed_at + 2 * REFRESH or (self._held and not self.sim_clock.paused):
            self._refresh()

    def mismatch(self) -> str:
        """Return the first topic whose other end has another type, as DDS does not complain."""
        if self.velocities:
            topic, kind = self.command_topic, self.velocities.type
            if not self._listeners and (other := _other_type(self._command_types(), kind)):
                stamped = "false" if self._stamped else "true"
                hint = f"; set enable_stamped_cmd_vel:={stamped}" if "/Twist" in other else ""
                return f"{topic} is read as {other}, but the bridge sends {kind.__name__}{hint}"
        for topic, kind in self._inputs.items():
            types = {each.topic_type for each in self._node.get_publishers_info_by_topic(topic)}
            if other := _other_type(types, kind):
                return f"{topic} carries {other}, but the bridge needs {kind.__name__}"
        return ""

    def close(self) -> None:
        if self.velocities:
            self._dismiss_guard()
            self._commands.wait_for_all_acked(Duration(seconds=1))

    def _advertise(self, stamped: bool) -> None:
        if self.velocities:
            self._dismiss_guard()
            self._node.destroy_publisher(self._commands)
        self.velocities = Velocities(self._node, stamped)
        kind = self.velocities.type
        self._commands: Any = self._node.create_publisher(kind, self.command_topic, 1)
        self._guard: Guard = Guard("-m", guard.__name__, self.command_topic, kind.__name__)

    def _dismiss_guard(self) -> None:
        if not self._listeners:  # it would wait for a base that is not there
            self._guard.beat(math.inf)
        self._guard.close()

    def _command_types(self) -> set[str]:
        readers = self._node.get_subscriptions_info_by_topic(self.command_topic)
        return {reader.topic_type for reader in readers}

    def _find_twist_type(self) -> None:
        names = {name.rpartition("/")[2] for name in self._command_types()}
        if names and not (self.velocities and self.velocities.type.__name__ in names):
            stamped = "TwistStamped" in names
            if stamped or "Twist" in names or not self.velocities:
                self._advertise(stamped)

    def _refresh(self) -> None:
        if self._stamped is None and not self._listeners:
            self._find_twist_type()
        # A base that was found only now may still be obeying the bridge that ran before this one.
        before = self._listeners
        self._listeners = self._commands.get_subscription_count() if self.velocities else 0
        if self._listeners > before:
            self.driver.repeat()
        self.driver.listened_to = self._listeners > 0
        self._refreshed_at, self._sent = self.driver.now(), False
        self.driver.refresh()
        if self.velocities and not self._sent:
            self._guard.beat(math.inf)

    def _send(self, command: Command) -> None:
        if self.velocities:
            # No time-out runs while /clock stands, and the robot may be rolling all the same.
            self._held, self._sent = bool(self.sim_clock and self.sim_clock.paused), True
            self._guard.beat(PATIENCE)
            self._commands.publish(self.velocities.message(STOP if self._held else command))

    def _listen(self, kind: type, topic: str, callback: Callable[[Any, float], None]) -> None:
        def receive(message: Any) -> None:
            callback(message, message.header.stamp.sec + message.header.stamp.nanosec / 1e9)
            self.on_message(topic, message)

        subscription = self._node.create_subscription(kind, _checked(topic), receive, NEWEST)
        self._inputs[subscription.topic_name] = kind

    def _on_scan(self, scan: LaserScan, stamp: float) -> None:
        self._note_frame("scan", scan.header.frame_id)
        self.driver.on_scan(scan_from(scan), scan.scan_time, stamp)

    def _on_range(self, sensor: int, message: Range, stamp: float) -> None:
        self.driver.on_range(sensor, message.range, message.min_range, message.max_range, stamp)

    def _on_odometry(self, message: Odometry, stamp: float) -> None:
        self._note_frame("base", message.child_frame_id)
        before, self._odometry_stamp = self._odometry_stamp, stamp
        if self.sim_clock and stamp < before:  # it may be here before /clock says so
            self.driver.restart_odometry()
            self.on_reset()
        self.driver.on_odometry(pose_from(message.pose.pose), stamp)

    def _note_frame(self, role: str, name: str) -> None:
        if name and name != self._frames[role]:
            self._frames[role] = name
            self._mount()

    def _on_transforms(self, message: Any) -> None:
        self.transforms.add(message.transforms)
        self._mount()

    def _mount(self) -> None:
        profile = self.driver.profile
        lidar = profile.lidar and self.transforms.mounting(profile.lidar, *self._frames.values())
        if lidar and lidar != self.mounting and abs(lidar.pose.position) <= profile.body.radius:
            self.mounting = lidar
            self.driver.mount(lidar)
            self._node.get_logger().info(f"by TF, the lidar is {lidar.describe()}")


def scan_from(message: LaserScan) -> Scan:
    limits = message.angle_min, message.angle_increment, message.range_min, message.range_max
    return Scan(*limits, np.array(message.ranges, dtype=float))


def _other_type(names: set[str], kind: type) -> str:
    return next((name for name in sorted(names) if not name.endswith(f"/{kind.__name__}")), "")


def _checked(topic: str) -> str:
    try:
        validate_topic_name(topic)
    except NameValidationException:
        raise InputError(f"'{topic}' is not a valid topic name") from None
    return topic
