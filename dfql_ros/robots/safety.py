"""The safety filter, through which every command passes on its way to a driver."""

import cmath
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dfql_ros.parameters import setting
from dfql_ros.robots.driver import STOP, Command, Driver, Fault, Frame, Reading
from dfql_ros.robots.dynamics import stopping_path
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.obstacle_memory import ObstacleMemory
from dfql_ros.robots.wheel_monitor import WheelMonitor
from dfql_ros.snapshots import Stateful

#: However slow a robot is, a command holds for this many of its steps.
SHORTEST_TIMEOUT = 1.4
#: A command that is too fast for the room ahead is tried again at this share of its speed.
SLOWER = 0.8


@dataclass
class SafetySettings:
    """The gaps to obstacles are shares of the robot's reach."""

    command_timeout: float = setting(
        0.5, "The wheels stop so long after the last command, s, or 1.4 steps.", 0.05, 10
    )
    margin: float = setting(0.12, "Gap at a step's end; ahead, plus the profile's `nose`.", 0, 0.3)
    reverse_margin: float = setting(0.3, "The same in reverse, without a lidar.", 0, 0.7)
    braking_margin: float = setting(0.04, "Gap after braking from an ordinary step.", 0, 0.3)
    haste_margin: float = setting(0.25, "Gap kept by a robot that goes faster than that.", 0, 0.7)
    stall_time: float = setting(0.35, "Wheels that do not turn for so long are stopped, s.", 0, 10)
    stall_rest: float = setting(1.0, "They are tried again after so long, s.", 0, 60)


class SafetyFilter(Stateful):
    """Wraps a driver: keeps it off obstacles, and stops it when control or sight is lost.

    A command holds until the next one or the watchdog, and is checked again at every frame.
    """

    persistent = {
        "driver": "driver",
        "number": "number",
        "obstacles": "obstacles",
        "wheels": "wheels",
        "nearest": "nearest",
        "wanted": "wanted",
        "commanded_at": "commanded_at",
        "resting_until": "resting_until",
        "applied": "applied",
        "blocked": "blocked",
    }

    def __init__(
        self, driver: Driver, stopped: bool = False, settings: SafetySettings | None = None
    ) -> None:
        self.driver = driver
        self.profile = driver.profile
        self.settings = settings or SafetySettings()
        self.stopped = stopped
        self.number = -1
        self.obstacles = ObstacleMemory(self.profile)
        self.wheels = WheelMonitor(self.profile)
        #: The last frame's least range; NaN while the robot is blind, as it is before the first.
        self.nearest = math.nan
        self.wanted = STOP
        self.commanded_at = driver.now()
        self.resting_until = -math.inf
        self.applied = STOP
        # Of the step under way, for the next frame to report.
        self.blocked = False
        self.fault = Fault.NONE
        self.was_reset = False
        #: What the driver last sensed, with the parts that a frame leaves out.
        self.reading: Reading | None = None
        driver.drive(0.0, 0.0)

    @property
    def blind(self) -> bool:
        return math.isnan(self.nearest)

    @property
    def timeout(self) -> float:
        """How long a command holds, s."""
        return max(self.settings.command_timeout, SHORTEST_TIMEOUT * self.driver.period)

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        if "surroundings" in snapshot:  # format 1
            wheels = {**snapshot, "commanded": snapshot["rolling"]}
            snapshot = {**snapshot, "obstacles": snapshot["surroundings"], "wheels": wheels}
        super().restore(snapshot)

    def command(self, wanted: Command) -> None:
        """Drive as asked, or as nearly as is safe. What is not a number means stop."""
        self.wanted = wanted if math.isfinite(wanted.linear + wanted.angular) else STOP
        self.commanded_at = self.driver.now()
        self._decide()
        self._send()

    def set_stopped(self, stopped: bool) -> None:
        """Latch or release the emergency stop. A release waits for a new command."""
        self.stopped = stopped
        self.fault = Fault.STOPPED
        self.command(STOP)

    def watch(self) -> None:
        """Stop the wheels if commands have ceased. Call this often on a real robot."""
        if self._timed_out():
            self._reconsider()

    def reset(self, pose: Pose) -> None:
        """Start an episode: a simulator moves the robot to `pose`, and a person has on hardware."""
        self.command(STOP)
        self.driver.reset(pose)
        self.obstacles.forget()
        self.was_reset = True

    def sense(self) -> Frame:
        """End the step under way, and return its frame."""
        if self.driver.simulated and self.commanded_at < self.driver.now():
            self._reconsider()
        reading = self.reading = self.driver.read()
        self.number += 1
        nearest = self.obstacles.note(reading.odometry, reading.ranges)
        self.nearest = math.nan if reading.fault == Fault.LINK else nearest
        stalled = self._note_wheels(reading)
        fault = reading.fault or (Fault.BLIND if self.blind else self.fault or stalled)
        frame = Frame(
            self.number,
            self.driver.period,
            reading.ranges,
            reading.odometry,
            self.wanted,
            self.applied,
            self.blocked,
            fault,
            self.was_reset,
            self.driver.simulated,
            reading.truth,
            self.wheels.lag,
        )
        self.blocked, self.fault, self.was_reset = False, Fault.NONE, False
        if not self.driver.simulated:  # a real robot rolls on while the next command is awaited
            self._reconsider()
        return frame

    def close(self) -> None:
        try:
            self.driver.drive(0.0, 0.0)
        finally:
            self.driver.close()

    def _timed_out(self) -> bool:
        return self.driver.now() - self.commanded_at >= self.timeout - 1e-9

    def _reconsider(self) -> None:
        before = self.applied
        self._decide()
        if self.applied != before:
            self._send()

    def _decide(self) -> None:
        self.fault = (reason := self._reason_to_stop()) or self.fault
        command = STOP if reason else self._limited(self.wanted)
        # Haste is cut down. An ordinary step is made whole or refused, as a learner answers for it.
        while (blocked := self._collides(command)) and self._hasty(command):
            length = abs(command.linear) * self.driver.period
            command = command.scaled(max(SLOWER, self.profile.step / length))
        self.blocked = blocked
        self.applied = STOP if self.blocked else command

    def _send(self) -> None:
        self.driver.drive(*self.applied.wheel_speeds(self.profile.body.wheel_base))

    def _reason_to_stop(self) -> Fault:
        if self.stopped:
            return Fault.STOPPED
        if self._timed_out():
            return Fault.WATCHDOG
        if self.blind:
            return Fault.BLIND if self.wanted != STOP else Fault.NONE
        return Fault.STALLED if self.driver.now() < self.resting_until else Fault.NONE

    def _limited(self, command: Command) -> Command:
        """Slow a command to what the wheels can do, and to what can be stopped within sight."""
        profile, period = self.profile, self.driver.period
        fastest = abs(command.linear) + abs(command.angular) * profile.body.wheel_base / 2
        stoppable = profile.stoppable_speed(profile.sight, (1 + self.wheels.lag) * period)
        excess = max(fastest / self.driver.max_speed, abs(command.linear) / stoppable)
        return command if excess < 1 + 1e-9 else command.scaled(1 / excess)

    def _hasty(self, command: Command) -> bool:
        return abs(command.linear) * self.driver.period > self.profile.step * (1 + 1e-9)

    def _collides(self, command: Command) -> bool:
        """Whether the step would end too near an obstacle, or leave no room to halt after it."""
        if command == STOP:
            return False
        body, settings, obstacles = self.profile.body, self.settings, self.obstacles
        period, lag, speed = self.driver.period, self.wheels.lag, self.wheels.speed(command.linear)
        start = obstacles.pose.moved(speed.linear * lag * period, speed.angular * lag * period)
        time, gap = period, settings.braking_margin
        if hasty := self._hasty(command):  # the lag is an estimate, and a corner can hide nearby
            time, gap = period * (2 - lag), settings.haste_margin
        path = stopping_path(self.profile, start, speed, command, time)
        gaps = [gap * body.reach] * len(path)
        if not command.linear:  # a round robot can turn on the spot, once it has halted
            coasts = speed.linear**2 / (2 * self.profile.braking) > gap * body.reach
            return coasts and obstacles.in_the_way(start, path, gaps)
        new_floor = path[:] if hasty else path[-1:]  # the points of a short path overlap
        distance, turn = command.linear * period, command.angular * period
        end = start.moved(distance, turn)
        nose = cmath.rect(math.copysign(body.nose * body.reach, distance), end.heading)
        # The next frame may be a step late, so the robot must be able to go on for that long.
        path += [end.moved(distance * (1 - lag), turn * (1 - lag)).position, end.position + nose]
        if obstacles.in_the_way(start, path, [*gaps, 0.0, settings.margin * body.reach]):
            return True
        if distance > 0 or (self.profile.lidar and self.driver.sees_behind):
            return False
        return (
            not self.driver.sees_behind
            or obstacles.behind(start, path, [*gaps, 0.0, settings.reverse_margin * body.reach])
            or obstacles.unseen(start, new_floor)
        )

    def _note_wheels(self, reading: Reading) -> Fault:
        stalled = self.wheels.note(self.applied, reading, self.driver.period)
        lasting = stalled and self.wheels.stalled_for >= self.settings.stall_time
        if lasting or reading.fault == Fault.STALLED:
            self.resting_until = self.driver.now() + self.settings.stall_rest
        return Fault.STALLED if stalled else Fault.NONE
