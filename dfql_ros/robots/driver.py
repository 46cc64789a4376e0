"""The protocol that every driver follows, and what passes through it, all in SI units."""

import time
from abc import ABC, abstractmethod
from enum import IntEnum
from typing import NamedTuple

from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.profile import Profile
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats


class Command(NamedTuple):
    """Forward speed, m/s, and rate of turn to the left, rad/s."""

    linear: float
    angular: float

    def wheel_speeds(self, wheel_base: float) -> tuple[float, float]:
        difference = self.angular * wheel_base / 2
        return self.linear - difference, self.linear + difference

    def scaled(self, share: float) -> "Command":
        """Return the same arc at another speed."""
        return Command(self.linear * share, self.angular * share)

    def rounded(self, unit: float) -> "Command":
        """Return the nearest multiples of a unit, and a hair more, lest they be cut down."""
        if not unit:
            return self
        return Command(*(round(speed / unit) * unit * (1 + 1e-6) for speed in self))

    @classmethod
    def from_wheel_speeds(cls, left: float, right: float, wheel_base: float) -> "Command":
        return cls((left + right) / 2, (right - left) / wheel_base)


STOP = Command(0.0, 0.0)


class Fault(IntEnum):
    """Why the robot did not do what it was told in a step."""

    NONE = 0
    STOPPED = 1  # the emergency stop is latched
    WATCHDOG = 2  # no command came
    OVERRIDDEN = 3  # someone else's command was followed, or the command came late
    BLIND = 4  # a range is missing or invalid
    STALLED = 5  # the wheels do not turn
    LINK = 6  # the robot does not answer
    REBOOTED = 7  # the robot restarted, so it may have been carried off


class Truth(NamedTuple):
    """What only a simulator knows; for scoring, never for control."""

    pose: Pose
    contacts: int


class Reading(NamedTuple):
    """What a driver senses at one moment."""

    #: From the rim, in the order of the profile's sensors: inf is nothing seen, NaN is invalid.
    ranges: Floats
    odometry: Pose
    #: Measured over the last period, left and right, at the rims.
    wheel_speeds: tuple[float, float]
    #: Raw infrared counts in firmware order, where the robot has them.
    counts: Floats | None = None
    truth: Truth | None = None
    fault: Fault = Fault.NONE


class Frame(NamedTuple):
    """One numbered step, as the safety filter hands it to a behaviour."""

    number: int
    #: How long the next step will last, s.
    period: float
    ranges: Floats
    odometry: Pose
    #: The command that was asked for in the step that led here, and the one that was applied.
    requested: Command
    applied: Command
    #: The filter stepped in to keep the robot off an obstacle.
    blocked: bool
    fault: Fault
    #: The robot was put back at a start just before this frame.
    reset: bool
    #: Whether the robot is simulated, so that a reset can be granted.
    simulated: bool
    truth: Truth | None
    #: The share of the next step for which the wheels will go on with `applied`, as measured.
    lag: float = 0.0


class Driver(Stateful, ABC):
    """A robot, real or simulated. Only the safety filter drives one."""

    #: A simulator advances one period in each `read`, and grants resets. Others run in real time.
    simulated = False
    #: While readings have a fault or deserve a warning, the cause in one line, if it is known.
    trouble = ""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        #: The top speed of a wheel's rim, and the time of one step. A driver may change both.
        self.max_speed = profile.body.max_speed
        self.period = profile.period()
        #: A robot that does not see behind it is not allowed to reverse.
        self.sees_behind = bool(profile.rear_sensors.any())

    @abstractmethod
    def drive(self, left: float, right: float) -> None:
        """Set the speeds of the wheels' rims, from now on."""

    @abstractmethod
    def read(self) -> Reading:
        """Sense. A failure is reported in the reading's `fault`, not raised."""

    def now(self) -> float:
        """Return the time by which the watchdog runs, s: steady, or simulated."""
        return time.monotonic()

    def reset(self, pose: Pose) -> None:
        """Put a simulated robot at a pose, as a person has a real one. Odometry does not notice."""

    def close(self) -> None:
        """Let go of the robot; the wheels have been stopped."""


class Odometry(Stateful):
    """Dead reckoning from the travel of the two wheels."""

    persistent = {"pose": "pose"}

    def __init__(self, wheel_base: float) -> None:
        self.wheel_base = wheel_base
        self.pose = Pose()

    def advance(self, left: float, right: float) -> Pose:
        self.pose = self.pose.moved((left + right) / 2, (right - left) / self.wheel_base)
        return self.pose
