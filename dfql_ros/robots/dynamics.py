"""How a robot's speed follows its commands when its acceleration is limited."""

import math

from dfql_ros.robots.driver import STOP, Command
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.profile import Profile

#: While its speed changes, a robot's path is taken as arcs that last this long at most, s.
RAMP_PIECE = 0.05
#: The most that a path turns between two of its points, rad.
LONGEST_TURN = 0.6


def ramp(speed: Command, target: Command, limits: Command, time: float) -> tuple[Command, Command]:
    """Return the speed after following `target` for a time, and the mean speed on the way.

    `limits` are the two accelerations, which act apart, as in ros2_control. One of 0 is no limit.
    """
    linear, mean_linear = _ramp(speed.linear, target.linear, limits.linear, time)
    angular, mean_angular = _ramp(speed.angular, target.angular, limits.angular, time)
    return Command(linear, angular), Command(mean_linear, mean_angular)


def _ramp(speed: float, target: float, limit: float, time: float) -> tuple[float, float]:
    if not limit or speed == target:
        return target, target
    needed = abs(target - speed) / limit
    if needed <= time:
        return target, target + (speed - target) * needed / (2 * time)
    end = speed + math.copysign(limit * time, target - speed)
    return end, (speed + end) / 2


def stopping_path(
    profile: Profile, start: Pose, speed: Command, command: Command, time: float
) -> list[complex]:
    """Return where a robot may pass that follows a command for a time, and then brakes to a halt.

    It may obey as slowly as its limits allow, or at once. The last point is where it then halts.
    """
    limits = Command(profile.braking, profile.body.turn_acceleration)
    spacing = profile.body.radius / 2
    path = _path(start, command, command, time, limits, spacing)
    if speed.linear == command.linear and not limits.angular:
        return path
    return _path(start, speed, command, time, limits, spacing) + path


def _path(
    pose: Pose, speed: Command, command: Command, time: float, limits: Command, spacing: float
) -> list[complex]:
    points = []
    for target in (command, STOP):
        travel = max(abs(speed.linear), abs(target.linear)) * time
        turn = abs(target.angular) * time if travel else 0.0
        pieces = math.ceil(max(travel / spacing, turn / LONGEST_TURN))
        for _ in range(pieces):
            speed, mean = ramp(speed, target, limits, time / pieces)
            pose = pose.moved(mean.linear * time / pieces, mean.angular * time / pieces)
            points.append(pose.position)
        time = abs(speed.linear) / limits.linear
    return points
