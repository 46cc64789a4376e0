"""A robot that has a driver of its own, seen through its topics. The bridge node feeds it."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dfql_ros.errors import InputError
from dfql_ros.parameters import setting
from dfql_ros.robots.driver import STOP, Command, Driver, Fault, Reading
from dfql_ros.robots.geometry import Pose, wrap
from dfql_ros.robots.lidar import Scan, covered_sectors, sector_ranges
from dfql_ros.robots.profile import SHARPEST_TURN, Profile
from dfql_ros.spaces import Floats

#: A topic is silent after this long, s. At 5 Hz one scan may be lost, but not two.
SILENCE = 0.5
#: A stop is repeated for this long, s. Then nothing is sent, so that a mux can let others drive.
STOP_REPEAT = 1.0
NO_ODOMETRY = "none"


@dataclass
class ExternalSettings:
    cmd_vel_topic: str = setting("cmd_vel", "Where an external robot takes its commands.")
    scan_topic: str = setting("scan", "Its LaserScan topic, if its profile has a lidar.")
    range_topics: str = setting("", "Else its Range topics, in the profile's order, with commas.")
    odom_topic: str = setting("odom", "Its Odometry topic; none reckons from the commands.")

    def sensor_topics(self, profile: Profile) -> list[str]:
        if profile.lidar:
            if self.range_topics:
                raise InputError(f"range_topics: {profile.name} has a lidar; use scan_topic")
            return [self.scan_topic]
        topics = self.range_topics.replace(",", " ").split()
        if len(topics) != len(profile.sensors):
            raise InputError(
                f"range_topics: {profile.name} has {len(profile.sensors)} sensors and no lidar, "
                f"so name as many Range topics, with commas between them; got {len(topics)}"
            )
        return topics


class ExternalDriver(Driver):
    """Takes messages through the `on_` methods, and gives commands to `send`.

    Call `refresh` several times a step: it is what stops the robot when a topic falls silent.
    """

    def __init__(
        self, profile: Profile, settings: ExternalSettings, send: Callable[[Command], None]
    ) -> None:
        super().__init__(profile)
        self.sensor_topics = settings.sensor_topics(profile)
        self.odom_topic = None if settings.odom_topic == NO_ODOMETRY else settings.odom_topic
        #: Whether anyone subscribes to the commands.
        self.listened_to = True
        self._command_topic = settings.cmd_vel_topic
        self._send = send
        self._heard = dict.fromkeys([*self.sensor_topics, settings.odom_topic], -math.inf)
        self._ranges = np.full(len(profile.sensors), math.nan)
        self._scan: tuple[Scan, Pose] | None = None
        #: Recent times and poses, the newest last; and the newest of them at the last frame.
        self._trail = deque([(self.now(), Pose())], maxlen=50)
        self._framed = self._trail[-1]
        self._reported: Pose | None = None
        self._measured = self._command = STOP
        #: A base lags, so its motion is compared with the commands of this step and the last.
        self._told: deque[list[Command]] = deque([[STOP]], maxlen=2)
        self._quiet_from = math.inf
        self._fault, self._cause = Fault.NONE, ""

    @property
    def _pose(self) -> Pose:
        return self._trail[-1][1]

    def on_scan(self, scan: Scan, duration: float = 0.0) -> None:
        """Take a scan. It is placed where the robot was half way through its sweep."""
        now = self._heard[self.sensor_topics[0]] = self.now()
        self._reckon()
        middle = now - (duration / 2 if 0 < duration < SILENCE else 0.0)
        self._scan = scan, min(self._trail, key=lambda entry: abs(entry[0] - middle))[1]

    def on_range(self, sensor: int, distance: float, least: float, greatest: float) -> None:
        """Take a Range message. Drivers older than REP-117 send the limits for what is beyond."""
        self._heard[self.sensor_topics[sensor]] = self.now()
        if distance < least:
            distance = 0.0
        elif 0 < greatest <= distance:
            distance = math.inf
        distance -= self.profile.insets[sensor] + self.profile.body.padding
        self._ranges[sensor] = np.maximum(distance, 0.0)

    def on_odometry(self, pose: Pose) -> None:
        if not (self.odom_topic and math.isfinite(sum(pose))):
            return
        now = self._heard[self.odom_topic] = self.now()
        change = (self._reported or pose).inverse().compose(pose)
        possible = self.profile.body.reach + 2 * self.max_speed * (now - self._trail[-1][0])
        if abs(change.position) > possible:
            self._halt(Fault.REBOOTED, f"the pose on {self.odom_topic} jumped")
            change = Pose()
        self._trail.append((now, self._pose.compose(change)))
        self._reported = pose

    def drive(self, left: float, right: float) -> None:
        self._reckon()
        self._command = Command.from_wheel_speeds(left, right, self.profile.body.wheel_base)
        self._told[-1].append(self._command)
        self.repeat()
        self.refresh()

    def repeat(self) -> None:
        """Send the command for a while yet, even if it is a stop: someone may have missed it."""
        self._quiet_from = self.now() + STOP_REPEAT

    def refresh(self) -> None:
        self._reckon()
        if self._command != STOP:
            self._check_silence()
            self.repeat()
        if self.now() < self._quiet_from:
            self._send(self._command)

    def silent_topics(self) -> list[str]:
        topics = [*self.sensor_topics, *filter(None, [self.odom_topic])]
        return [topic for topic in topics if self.now() - self._heard[topic] > SILENCE]

    def read(self) -> Reading:
        self._reckon()
        sensed = not self._check_silence()
        ranges = self._sense() if sensed else np.full_like(self._ranges, math.nan)
        self._measure()
        fault, self.trouble = self._fault, self._cause
        self._fault, self._cause = Fault.NONE, ""
        self._told.append([self._command])
        wheels = self._measured.wheel_speeds(self.profile.body.wheel_base)
        return Reading(ranges, self._pose, wheels, fault=fault)

    def _note(self, fault: Fault, cause: str) -> None:
        if fault > self._fault:  # the later faults are the graver
            self._fault, self._cause = fault, cause

    def _halt(self, fault: Fault, cause: str) -> None:
        self._note(fault, cause)
        self._reckon()
        self._command = STOP

    def _check_silence(self) -> bool:
        if silent := self.silent_topics():
            fault = Fault.LINK if self.odom_topic in silent else Fault.BLIND
            self._halt(fault, f"no messages on {', '.join(silent)}")
        elif not self.listened_to:
            self._halt(Fault.LINK, f"nothing subscribes to {self._command_topic}")
        return bool(silent)

    def _sense(self) -> Floats:
        ranges = self._sectors(*self._scan) if self._scan else self._ranges.copy()
        for sensor in np.flatnonzero(np.isnan(ranges))[:1]:
            topic = self.sensor_topics[0 if self._scan else sensor]
            degrees = math.degrees(wrap(self.profile.sensors[sensor].heading))
            self._note(Fault.BLIND, f"{topic} has no valid range towards {degrees:.0f} degrees")
        return ranges

    def _sectors(self, scan: Scan, taken_at: Pose) -> Floats:
        if not (math.isfinite(scan.angle_min + scan.angle_increment) and scan.range_max > 0):
            return np.full_like(self._ranges, math.nan)
        # A scan can be most of a step old, and the robot may have turned by 20 degrees since.
        ranges = sector_ranges(self.profile, scan, taken_at.inverse().compose(self._pose))
        rear = self.profile.rear_sensors
        unseen = rear & ~covered_sectors(self.profile, scan)
        self.sees_behind = bool(rear.any() and not unseen.any())
        return np.where(unseen, math.inf, ranges)

    def _reckon(self) -> None:
        """Without odometry, take the robot to have done as it was told."""
        if not self.odom_topic:
            now, (linear, angular) = self.now(), self._command
            elapsed = now - self._trail[-1][0]
            self._trail.append((now, self._pose.moved(linear * elapsed, angular * elapsed)))

    def _measure(self) -> None:
        """Find the speeds since the last frame, and whether our commands can explain them."""
        then, before = self._framed
        if (elapsed := self._trail[-1][0] - then) < self.period / 2:
            return
        self._framed = self._trail[-1]
        change = before.inverse().compose(self._pose)
        distance = math.copysign(abs(change.position), change.x)
        self._measured = Command(distance / elapsed, change.heading / elapsed)
        told = np.array([STOP, *self._told[0], *self._told[-1]])
        slack = np.array([self.profile.step / 2, SHARPEST_TURN / 4]) / self.period
        low, high = 1.2 * told.min(axis=0) - slack, 1.2 * told.max(axis=0) + slack
        if (np.clip(self._measured, low, high) != self._measured).any():
            self._note(Fault.OVERRIDDEN, f"{self.odom_topic} shows a move that was not commanded")
