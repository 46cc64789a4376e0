"""The node behind `dfql check`: it listens to a robot's own driver, and says what it hears."""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from dfql_ros.errors import RobotError
from dfql_ros.nodes.base import Node
from dfql_ros.nodes.external_link import ExternalLink, scan_from
from dfql_ros.robots.external import ExternalSettings
from dfql_ros.robots.lidar import Scan
from dfql_ros.robots.profile import Profile
from dfql_ros.robots.safety import SafetyFilter
from dfql_ros.tables import aligned

#: It waits so long for the topics to be found, and then listens for so many of the robot's seconds.
DISCOVERY, LISTENING = 8.0, 3.0
#: Simulated time that stands for so long is given up on, s.
STANDSTILL = 30.0


class Checker(Node):
    """It has the bridge's name, so that the two cannot drive at once."""

    def __init__(self, profile: Profile, settings: ExternalSettings, stamped: bool | None) -> None:
        super().__init__("bridge")
        self.link = ExternalLink(self, profile, settings, stamped)
        self.driver = self.link.driver
        self.robot = SafetyFilter(self.driver)
        #: By topic: when each message came, and how old its stamp said that it was.
        self.heard: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self.scans: list[Scan] = []
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self)

    def wait(self, seconds: float) -> None:
        end, deadline = self.driver.now() + seconds, time.monotonic() + seconds + STANDSTILL
        while self.driver.now() < end:
            if time.monotonic() > deadline:
                raise RobotError("use_sim_time is on, and /clock stands still")
            self._spin()

    def listen(self) -> None:
        deadline = time.monotonic() + DISCOVERY
        while time.monotonic() < deadline and (self._missing() or not self.alone):
            self._spin()
        self.link.on_message = self._note
        self.wait(LISTENING)
        self.link.on_message = lambda topic, message: None

    def rate(self, topic: str) -> float:
        times = [arrival for arrival, _ in self.heard[topic]]
        return (len(times) - 1) / (times[-1] - times[0]) if len(set(times)) > 1 else 0.0

    def report(self) -> Iterator[str]:
        rows = [self._row(topic) for topic in self.driver.clocks]
        kind = self.link.velocities.type.__name__ if self.link.velocities else "unknown"
        listened = f"takes {kind}" if self.driver.listened_to else "has no subscriber"
        yield aligned(["topic", "rate, Hz", "age by its stamps, s"], rows)
        yield f"{self.link.command_topic} {listened}"
        if self.scans:
            yield from self._describe_lidar()

    def problem(self) -> str:
        """Return what would keep a bridge from driving."""
        frame = self.robot.sense()
        cause = self.link.mismatch() or (self.driver.trouble if frame.fault else "")
        if self._missing():
            others = self._topics_of("LaserScan", "Range", "Odometry", "Twist", "TwistStamped")
            cause += f"; there are {', '.join(others)}" if others else "; no robot is in sight"
        return cause

    def _spin(self) -> None:
        self._executor.spin_once(0.01)
        if self.link.sim_clock:
            self.link.follow_clock()

    def _missing(self) -> bool:
        unheard = any(clock.heard_at == -math.inf for clock in self.driver.clocks.values())
        return unheard or not self.driver.listened_to

    def _topics_of(self, *kinds: str) -> list[str]:
        return [
            f"{topic} ({kind})"
            for topic, types in sorted(self.get_topic_names_and_types())
            if self.count_publishers(topic) + self.count_subscribers(topic) > (topic in self._own)
            for kind in (name.rpartition("/")[2] for name in types)
            if kind in kinds
        ]

    @property
    def _own(self) -> set[str]:
        return {each.topic_name for each in itertools.chain(self.subscriptions, self.publishers)}

    def _note(self, topic: str, message: Any) -> None:
        stamp = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        self.heard[topic].append(
            (self.driver.now(), self.ros_time() - stamp if stamp else math.nan)
        )
        if hasattr(message, "ranges"):
            self.scans.append(scan_from(message))

    def _row(self, topic: str) -> list[str]:
        name, ages = self.resolve_topic_name(topic), [age for _, age in self.heard[topic]]
        if not ages:
            return [name, "0", "silent"]
        age = float(np.median(ages))
        return [name, f"{self.rate(topic):.1f}", "no stamps" if math.isnan(age) else f"{age:.3f}"]

    def _describe_lidar(self) -> Iterator[str]:
        reader, scan = self.driver.scans, self.scans[-1]
        ranges = np.concatenate([each.ranges for each in self.scans])
        span = math.degrees(abs(scan.angle_increment) * len(scan.ranges))
        yield (
            f"the lidar has {len(scan.ranges)} beams over {span:.0f} degrees, and claims to see "
            f"from {scan.range_min:.3g} to {scan.range_max:.3g} m"
        )
        kinds = {
            "0 or under range_min": np.isfinite(ranges)
            & ((ranges <= 0) | (ranges < scan.range_min)),
            "NaN": np.isnan(ranges),
            "inf or over range_max": ranges > scan.range_max,
            "-inf": ranges == -math.inf,
        }
        sent = [f"{kind} in {beams.mean():.1%}" for kind, beams in kinds.items() if beams.any()]
        yield f"beams with no echo: {', '.join(sent) or 'none here'}"
        if reader.ends_moved:
            yield "its driver cuts off the ends of a turn that have no echo"
        bearings = np.unique(np.angle(reader.own_parts, deg=True).round(-1).astype(int))
        where = f"at about {', '.join(map(str, bearings))} degrees of the scan; they are ignored"
        yield f"echoes of the robot's own parts: {where if len(bearings) else 'none'}"
        if reader.scan and not reader.ranges(self.driver.pose)[1]:
            yield "it has seen nothing behind the robot, which therefore does not reverse"
        source = "TF" if self.link.mounting else "the profile"
        yield f"by {source}, the lidar is {reader.lidar.describe()}"


@contextmanager
def checking(
    profile: Profile,
    settings: ExternalSettings,
    stamped: bool | None,
    namespace: str,
    use_sim_time: bool,
) -> Iterator[Checker]:
    """Yield the node, and stop the wheels on every way out."""
    arguments = ["-r", f"__ns:={namespace}", "-p", f"use_sim_time:={str(use_sim_time).lower()}"]
    rclpy.init(args=["--ros-args", *arguments], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = Checker(profile, settings, stamped)
        try:
            node.claim_name()
            yield node
        finally:
            node.robot.close()
            node.link.close()
            node.destroy_node()
    finally:
        rclpy.shutdown()
