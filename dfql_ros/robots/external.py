"""A robot that has a driver of its own, seen through its topics. The bridge node feeds it."""

import dataclasses
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dfql_ros.errors import InputError
from dfql_ros.parameters import setting
from dfql_ros.robots.driver import STOP, Command, Driver, Fault, Reading
from dfql_ros.robots.geometry import Pose, wrap
from dfql_ros.robots.lidar import Scan
from dfql_ros.robots.profile import SHARPEST_TURN, Lidar, Profile
from dfql_ros.robots.scan_matching import MotionCheck
from dfql_ros.robots.scan_reader import ScanReader
from dfql_ros.robots.stamps import TopicClock
from dfql_ros.spaces import Floats

#: However slow a sensor is, one of its messages may be lost, but not two.
SHORTEST_SILENCE = 2.5
#: A stop is repeated for this long, s. Then nothing is sent, so that a mux can let others drive.
STOP_REPEAT = 1.0
NO_ODOMETRY = "none"


@dataclass
class ExternalSettings:
    cmd_vel_topic: str = setting("cmd_vel", "Where an external robot takes its commands.")
    scan_topic: str = setting("scan", "Its LaserScan topic, if its profile has a lidar.")
    range_topics: str = setting("", "Else its Range topics, in the profile's order, with commas.")
    odom_topic: str = setting("odom", "Its Odometry topic; none reckons from the commands.")
    sensor_timeout: float = setting(
        0.5, "It stops when a topic is silent or late for so long, s, or 2.5 scans.", 0.05, 10
    )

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
    A stamp is on the sender's clock, and 0 if there is none.
    """

    def __init__(
        self,
        profile: Profile,
        settings: ExternalSettings,
        send: Callable[[Command], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__(profile)
        self.sensor_topics = settings.sensor_topics(profile)
        self.odom_topic = None if settings.odom_topic == NO_ODOMETRY else settings.odom_topic
        #: Whether scans are held against the motion, for which reckoning is too rough.
        self.checks_motion = bool(self.odom_topic)
        #: Whether anyone subscribes to the commands.
        self.listened_to = True
        self._command_topic = settings.cmd_vel_topic
        self._send, self._clock = send, clock
        self._timeout = max(settings.sensor_timeout, SHORTEST_SILENCE / profile.body.sensor_rate)
        topics = [*self.sensor_topics, *filter(None, [self.odom_topic])]
        self.clocks = {topic: TopicClock() for topic in topics}
        self._ranges = np.full(len(profile.sensors), math.nan)
        #: Recent times and poses, the newest last; and the newest of them at the last frame.
        self._trail = deque([(self.now(), Pose())], maxlen=200)
        self._framed = self._trail[-1]
        self._reported: Pose | None = None
        self._measured = self._command = STOP
        #: What can explain a move: the commands of this step and the last, and where they began.
        self._told: deque[list[Command]] = deque([[STOP]], maxlen=2)
        self._quiet_from = math.inf
        self._fault, self._cause = Fault.NONE, ""
        if profile.lidar:
            self.mount(profile.lidar)

    @property
    def pose(self) -> Pose:
        return self._trail[-1][1]

    @property
    def posed_at(self) -> float:
        return self._trail[-1][0]

    def now(self) -> float:
        return self._clock()

    def mount(self, lidar: Lidar) -> None:
        """Take the lidar to be mounted so."""
        self.profile = dataclasses.replace(self.profile, lidar=lidar)
        self.scans, self._motion_check = ScanReader(self.profile), MotionCheck(self.profile)
        #: Standing, the robot cannot find out that it was wrong about this, so it stays.
        self._misfit = ""

    def reset(self, pose: Pose) -> None:
        if self.profile.lidar:
            self.scans.forget()
            self._motion_check.forget()
            self._misfit = ""

    def restart_odometry(self) -> None:
        """Take the next pose to be where the robot is now, whatever it says."""
        self._reported = None

    def on_scan(self, scan: Scan, duration: float = 0.0, stamp: float = 0.0) -> None:
        """Take a scan. It is placed where the robot was half way through its sweep."""
        topic, half = self.sensor_topics[0], duration / 2 if 0 < duration < self._timeout else 0.0
        stamped = self._note_stamp(topic, stamp)
        # Drivers stamp a sweep's start or its end, and none can send it before the end.
        middle = min(stamped + half, self.now() - half)
        self.clocks[topic].delay -= 2 * half  # so the sweep itself is no lateness
        self._reckon()
        pose = min(self._trail, key=lambda entry: abs(entry[0] - middle))[1]
        self.scans.take(scan, pose)
        if self.checks_motion and self.scans.echoes and not self._silence():
            fault, cause = self._motion_check.check(self.scans.echoes, pose)
            if fault:
                self._halt(fault, f"{topic} {cause}")
            if fault == Fault.BLIND:
                self._misfit = cause
        else:
            self._motion_check.forget()

    def on_range(
        self, sensor: int, distance: float, least: float, greatest: float, stamp: float = 0.0
    ) -> None:
        """Take a Range message. Drivers older than REP-117 send the limits for what is beyond."""
        self._note_stamp(self.sensor_topics[sensor], stamp)
        if distance < least:
            distance = 0.0
        elif 0 < greatest <= distance:
            distance = math.inf
        distance -= self.profile.insets[sensor] + self.profile.body.padding
        self._ranges[sensor] = np.maximum(distance, 0.0)

    def on_odometry(self, pose: Pose, stamp: float = 0.0) -> None:
        if not (self.odom_topic and math.isfinite(sum(pose))):
            return
        before = self._trail[-1][0]
        moment = max(before, self.clocks[self.odom_topic].note(stamp, self.now()))
        change = (self._reported or pose).inverse().compose(pose)
        if abs(change.position) > self.profile.body.reach + 2 * self.max_speed * (moment - before):
            self._halt(Fault.REBOOTED, f"the pose on {self.odom_topic} jumped")
            self.reset(pose)
            change = Pose()
        self._trail.append((moment, self.pose.compose(change)))
        self._reported = pose

    def drive(self, left: float, right: float) -> None:
        self._reckon()
        body = self.profile.body
        command = Command.from_wheel_speeds(left, right, body.wheel_base)
        self._command = command.rounded(body.command_unit)
        self._told[-1].append(self._command)
        self.repeat()
        self.refresh()

    def repeat(self) -> None:
        """Send the command for a while yet, even if it is a stop: someone may have missed it."""
        self._quiet_from = self.now() + STOP_REPEAT

    def refresh(self) -> None:
        self._reckon()
        if self._command != STOP:
            self._check_topics()
            self.repeat()
        if self.now() < self._quiet_from:
            self._send(self._command)

    def silent_topics(self) -> list[str]:
        since = self.now() - self._timeout
        return [topic for topic, clock in self.clocks.items() if clock.heard_at < since]

    def read(self) -> Reading:
        self._reckon()
        ranges = self._sense() if self._check_topics() else np.full_like(self._ranges, math.nan)
        self._measure()
        fault, self.trouble = self._fault, self._cause
        self._fault, self._cause = Fault.NONE, ""
        if not fault and self.profile.lidar and self.scans.notice:
            self.trouble = f"{self.sensor_topics[0]} {self.scans.notice}"
        # Behind a velocity smoother, a base takes several steps to get from one speed to the next.
        self._told.append([self._command, *[self._measured] * (fault != Fault.OVERRIDDEN)])
        wheels = self._measured.wheel_speeds(self.profile.body.wheel_base)
        return Reading(ranges, self.pose, wheels, fault=fault)

    def _note_stamp(self, topic: str, stamp: float) -> float:
        return self.clocks[topic].note(stamp, self.now(), self.clocks.get(self.odom_topic or ""))

    def _note(self, fault: Fault, cause: str) -> None:
        if fault > self._fault:  # the later faults are the graver
            self._fault, self._cause = fault, cause

    def _halt(self, fault: Fault, cause: str) -> None:
        self._note(fault, cause)
        self._reckon()
        self._command = STOP

    def _silence(self) -> tuple[Fault, str] | None:
        """Return the fault, if a topic is silent or late."""
        late = [topic for topic, clock in self.clocks.items() if clock.delay > self._timeout]
        if topics := self.silent_topics():
            cause = f"no messages on {', '.join(topics)}"
        elif topics := late:
            cause = (
                f"{', '.join(late)} comes over {self._timeout:g} s late, by the stamps; "
                "check the network, and that the robot's computers agree on the time"
            )
        else:
            return None
        return Fault.LINK if self.odom_topic in topics else Fault.BLIND, cause

    def _check_topics(self) -> bool:
        """Halt unless all is well with them. Return whether there are ranges to go by."""
        if silence := self._silence():
            self._halt(*silence)
            return False
        if not self.listened_to:
            self._halt(Fault.LINK, f"nothing subscribes to {self._command_topic}")
        if self.profile.lidar and (cause := self._misfit or self.scans.trouble):
            self._halt(Fault.BLIND, f"{self.sensor_topics[0]} {cause}")
            return False
        return True

    def _sense(self) -> Floats:
        ranges = self._ranges.copy()
        if self.profile.lidar:
            ranges, self.sees_behind = self.scans.ranges(self.pose)
        for sensor in np.flatnonzero(np.isnan(ranges))[:1]:
            topic = self.sensor_topics[0 if self.profile.lidar else sensor]
            degrees = math.degrees(wrap(self.profile.sensors[sensor].heading))
            self._note(Fault.BLIND, f"{topic} has no valid range towards {degrees:.0f} degrees")
        return ranges

    def _reckon(self) -> None:
        """Without odometry, take the robot to have done as it was told."""
        if not self.odom_topic:
            now, (linear, angular) = self.now(), self._command
            elapsed = now - self._trail[-1][0]
            self._trail.append((now, self.pose.moved(linear * elapsed, angular * elapsed)))

    def _measure(self) -> None:
        """Find the speeds since the last frame, and whether our commands can explain them."""
        then, before = self._framed
        if (elapsed := self._trail[-1][0] - then) < self.period / 2:
            return
        self._framed = self._trail[-1]
        change = before.inverse().compose(self.pose)
        distance = math.copysign(abs(change.position), change.x)
        self._measured = Command(distance / elapsed, change.heading / elapsed)
        told = np.array([STOP, *self._told[0], *self._told[-1]])
        slack = np.array([self.profile.step / 2, SHARPEST_TURN / 4]) / self.period
        low, high = 1.2 * told.min(axis=0) - slack, 1.2 * told.max(axis=0) + slack
        if (np.clip(self._measured, low, high) != self._measured).any():
            self._note(Fault.OVERRIDDEN, f"{self.odom_topic} shows a move that was not commanded")
