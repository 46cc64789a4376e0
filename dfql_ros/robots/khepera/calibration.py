"""Measuring each infrared sensor's floor and response, by backing away from a wall."""

import cmath
import math
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from dfql_ros.errors import RobotError
from dfql_ros.parameters import values_of
from dfql_ros.robots.driver import STOP, Command, Fault, Frame
from dfql_ros.robots.geometry import wrap
from dfql_ros.robots.profile import SHARPEST_TURN, Profile
from dfql_ros.robots.safety import SafetyFilter
from dfql_ros.spaces import Floats

#: Gaps between the rim and the wall at which to measure, as shares of the reach.
GAPS = (0.05, 0.15, 0.25, 0.4, 0.55, 0.75, 1.0, 1.3)
SAMPLES = 6
AIM = math.radians(3)
#: A sensor that sees less far, as a share of the reach, cannot keep the robot off a wall.
SHORTEST_SIGHT = 0.5
#: How long faults may last, s.
PATIENCE = 10.0


def calibrate(
    robot: SafetyFilter, progress: Callable[[Iterable[float]], Iterable[float]] = iter
) -> list[Floats]:
    """Return each sensor's curve. The robot starts with its front touching a flat wall.

    At each gap it turns every sensor to the wall, and then turns back the way it came, which
    undoes any error in the wheel base.
    """
    profile, rig = robot.profile, _Rig(robot)
    if rig.frame.ranges[profile.sensor_towards(0)] > 0.4 * profile.body.reach:
        raise RobotError("no wall is in sight; put the robot with its front touching one")
    facing = [round(-wrap(sensor.heading), 2) for sensor in profile.sensors]
    gaps, counts, deviations = [], [], []
    for share in progress(GAPS):
        rig.turn_to(0.0)
        gaps.append(rig.back_to(share * profile.body.reach))
        samples = {}
        for heading in sorted(set(facing)):
            rig.turn_to(heading)
            samples[heading] = rig.sample()
        counts.append([samples[h][:, sensor].mean() for sensor, h in enumerate(facing)])
        deviations += [taken.std(axis=0, ddof=1) for taken in samples.values()]
    # At the last gap a sensor mostly looks at nothing, which gives its floor.
    floors = np.median([taken.mean(axis=0) for taken in samples.values()], axis=0)
    thresholds = floors + np.maximum(3 * np.median(deviations, axis=0), 1.0)
    return [
        _curve(profile, sensor, np.array(gaps), column, thresholds[sensor])
        for sensor, column in enumerate(np.transpose(counts))
    ]


def calibrated_document(profile: Profile, curves: list[Floats]) -> dict[str, Any]:
    return values_of(profile.body) | {
        "sensors": [list(sensor) for sensor in profile.sensors],
        "response": profile.response.tolist(),
        "calibration": [curve.tolist() for curve in curves],
    }


def _curve(profile: Profile, sensor: int, gaps: Floats, counts: Floats, threshold: float) -> Floats:
    """Return a sensor's curve, up to where it sinks into the noise of its floor."""
    pose, body = profile.sensors[sensor], profile.body
    # A sensor beside the body's axis looks out over a part of the rim that is set back.
    along = (pose.position * cmath.rect(1, -pose.heading)).real
    distances = gaps + body.radius - along - profile.insets[sensor]
    nudge = 0.2 * np.arange(len(counts))  # so that even saturated counts fall
    falling = np.minimum.accumulate(counts + nudge) - nudge
    sight = float(np.interp(-threshold, -falling, distances, left=0.0))
    if sight < SHORTEST_SIGHT * body.reach:
        raise RobotError(
            f"sensor {sensor} sees the wall only up to {sight * 1000:.0f} mm, and "
            f"{SHORTEST_SIGHT * body.reach * 1000:.0f} are needed; use a white wall, out of the sun"
        )
    seen = (falling > threshold + 0.15) & (distances < sight - 2e-4)
    last = [sight, max(threshold, falling[-1])]
    curve: Floats = np.vstack([np.column_stack([distances, falling])[seen], last])
    return np.column_stack([curve[:, 0].round(4), curve[:, 1].round(1)])


class _Rig:
    """Slow moves by odometry. The wall is ahead of where the robot starts."""

    def __init__(self, robot: SafetyFilter) -> None:
        self.robot, self.driver, self.profile = robot, robot.driver, robot.profile
        self._due = time.monotonic()
        self.frame = self._sound_step(STOP)
        self.origin = self.frame.odometry
        #: Not wrapped, so that turns are undone.
        self.heading = 0.0

    def back_to(self, gap: float) -> float:
        """Reverse until the gap is at least that, and return what it is."""
        self.robot.obstacles.forget()  # the wall, seen askew, would seem to be beside it
        while (remaining := gap - self._gap()) > 0:
            self._step(Command(-self._wheel_speed(remaining), 0.0))
        self.sample()  # to let it come to rest
        return self._gap()

    def turn_to(self, heading: float) -> None:
        lever = self.profile.body.wheel_base / 2
        while abs(error := heading - self.heading) > AIM:
            speed = self._wheel_speed(min(abs(error), 1.5 * SHARPEST_TURN) * lever)
            self._step(Command(0.0, math.copysign(speed / lever, error)))

    def sample(self) -> Floats:
        rows = []
        for _ in range(SAMPLES + 1):
            self._step(STOP)
            assert self.robot.reading
            rows.append(self.robot.reading.counts)
        return np.array(rows[1:], dtype=float)

    def _gap(self) -> float:
        return -self.origin.inverse().compose(self.frame.odometry).x

    def _wheel_speed(self, remaining: float) -> float:
        """Cover less than half of the way in a step, as the wheels may obey a step late."""
        travel = max(0.4 * remaining, self.profile.step / 10)
        return max(travel / self.driver.period, self.profile.body.speed_unit)

    def _step(self, command: Command) -> None:
        before, self.frame = self.frame, self._sound_step(command)
        self.heading += wrap(self.frame.odometry.heading - before.odometry.heading)

    def _sound_step(self, command: Command) -> Frame:
        """Make a step, and wait out any fault that leaves the odometry right."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            self.robot.command(command)
            time.sleep(max(0.0, self._due - time.monotonic()))
            self._due = time.monotonic() + self.driver.period
            frame = self.robot.sense()
            if frame.blocked:
                raise RobotError("something is behind the robot or beside it; give it more room")
            if frame.fault in (Fault.REBOOTED, Fault.OVERRIDDEN, Fault.STALLED):
                raise RobotError("the robot rebooted, stalled or was moved; start again")
            if not frame.fault:
                return frame
            command = STOP
        raise RobotError(self.driver.trouble or "the robot gives no valid readings")
