"""A few small moves that measure how a robot's lidar is mounted, and how hard the robot brakes."""

import dataclasses
import itertools
import math
from collections.abc import Callable

import numpy as np

from dfql_ros.errors import RobotError
from dfql_ros.robots.driver import STOP, Command, Fault
from dfql_ros.robots.external import ExternalDriver
from dfql_ros.robots.geometry import Pose, wrap
from dfql_ros.robots.lidar import Scan
from dfql_ros.robots.profile import Lidar
from dfql_ros.robots.safety import SafetyFilter
from dfql_ros.robots.scan_matching import beats, misfit, remounted

#: The first moves, made before it is known where the lidar looks: rad, and m.
TURN, CREEP = 0.45, 0.15
#: The room that they need all round the rim, m.
ROOM = 0.25
#: It brakes from these speeds, m/s and rad/s, after a run-up of at most so many m or rad, or s.
TOP_SPEED, RUN_UP, RUN_UP_TIME = Command(0.3, 1.5), Command(0.3, 2.0), 3.0
#: A measured heading that is this near the stated one, or a quarter turn, is taken to be it, rad.
SNAP = math.radians(9)
TICK = 0.05


class TrialMoves:
    """`wait` lets so many of the robot's seconds pass, in which its messages come in."""

    def __init__(self, robot: SafetyFilter, wait: Callable[[float], None]) -> None:
        assert isinstance(robot.driver, ExternalDriver)
        self.robot, self.driver, self._wait = robot, robot.driver, wait
        self._sensed_at = -math.inf
        #: The path's length and the turn so far, which is not wrapped.
        self._travel = np.zeros(2)

    def mounting(self) -> Lidar:
        """Return the lidar with the heading and way up that explain a turn and a short drive."""
        stated, driver = self.driver.profile.lidar, self.driver
        assert stated
        driver.checks_motion = False
        views = [self._view()]
        self._check_room(views[0][0], stated)
        for command, travel in ((Command(0.0, 0.5), TURN), (Command(0.06, 0.0), CREEP)):
            self._move(command, travel, 10.0)
            views.append(self._view())
        driver.mount(found := _best_mounting(stated, views))
        driver.checks_motion = True
        self.robot.obstacles.forget()
        return found

    def braking(self) -> Command:
        """Return the two decelerations that halt it as far on as it did, delays included."""
        profile = self.driver.profile
        turn = min(TOP_SPEED.angular, 2 * profile.body.max_speed / profile.body.wheel_base)
        angular = self._brake_from(Command(0.0, turn))
        self._face_open_floor()
        linear = self._brake_from(Command(min(TOP_SPEED.linear, profile.body.max_speed), 0.0))
        return Command(linear, angular)

    def _check_room(self, echoes: Scan, lidar: Lidar) -> None:
        radius = self.driver.profile.body.radius
        room = np.nanmin(echoes.ranges, initial=math.inf) - radius - abs(lidar.pose.position)
        if room < ROOM:
            raise RobotError(
                f"something is {max(room, 0):.2f} m from the robot; give it {ROOM:g} m all round"
            )

    def _face_open_floor(self) -> None:
        """Turn towards the sector that is clearest, with its neighbours."""
        self._view_ranges()
        assert self.robot.reading
        headings = np.array([wrap(sensor.heading) for sensor in self.driver.profile.sensors])
        beside = np.cos(headings - headings[:, None]) > 0.5
        room = np.where(beside, np.fmin(self.robot.reading.ranges, 2.0), math.inf).min(axis=1)
        heading = headings[(room - 0.01 * abs(headings)).argmax()]
        self._move(Command(0.0, math.copysign(0.6, heading)), abs(heading), 10.0)

    def _brake_from(self, command: Command) -> float:
        axis = 0 if command.linear else 1
        speed = self._move(command, RUN_UP[axis], RUN_UP_TIME, halt=False)
        before = self._travel[axis]
        self._halt()
        return speed**2 / (2 * max(abs(float(self._travel[axis] - before)), 1e-4))

    def _move(self, command: Command, travel: float, limit: float, halt: bool = True) -> float:
        """Drive until that far, or for that long. Return the speed at the end."""
        axis = 0 if command.linear else 1
        trail, deadline = [(self.driver.posed_at, self._travel[axis])], self.driver.now() + limit
        while abs(trail[-1][1] - trail[0][1]) < travel and self.driver.now() < deadline:
            self._tick(command)
            trail.append((self.driver.posed_at, self._travel[axis]))
        if abs(trail[-1][1] - trail[0][1]) < travel / 4:
            raise RobotError("the robot does not move; check its motors, and `cmd_vel_topic`")
        if halt:
            self._halt()
        (then, there), (now, here) = trail[max(0, len(trail) - 9)], trail[-1]
        return float(abs(here - there) / (now - then)) if now > then else 0.0

    def _halt(self) -> None:
        """Stop, and wait until it has stood for half a second."""
        still, deadline = 0, self.driver.now() + 10.0
        while still < 10:
            if self.driver.now() > deadline:
                raise RobotError("the robot does not come to rest; is someone else driving it?")
            before = self._travel.copy()
            self._tick(STOP)
            still = still + 1 if (abs(self._travel - before) < [2e-4, 2e-3]).all() else 0

    def _view_ranges(self) -> None:
        self._halt()
        self.robot.sense()

    def _view(self) -> tuple[Scan, Pose]:
        self._view_ranges()
        if not self.driver.scans.echoes:
            raise RobotError(self.driver.trouble or "the lidar gives no scans")
        return self.driver.scans.echoes, self.driver.pose

    def _tick(self, command: Command) -> None:
        before = self.driver.pose
        self.robot.command(command)
        if self.robot.blocked:
            raise RobotError("something is in the robot's way; give it more room")
        self._wait(TICK)
        change = before.inverse().compose(self.driver.pose)
        self._travel += change.x, change.heading
        if self.driver.now() >= self._sensed_at + self.driver.period:
            self._sensed_at, fault = self.driver.now(), self.robot.sense().fault
            if fault in (Fault.BLIND, Fault.LINK, Fault.REBOOTED):
                raise RobotError(self.driver.trouble)


def _best_mounting(stated: Lidar, views: list[tuple[Scan, Pose]]) -> Lidar:
    def cost(lidar: Lidar, moves: bool = True) -> float:
        return sum(
            misfit(before, after, start.inverse().compose(end) if moves else Pose(), lidar, 0.05)
            for (before, start), (after, end) in itertools.pairwise(views)
        )

    candidates = remounted(stated, range(0, 360, 3))
    costs = np.array(list(map(cost, candidates)))
    best = candidates[costs.argmin()]
    if beats(cost(stated, moves=False), costs.min()):
        raise RobotError("the scan stood still while the wheels turned; is the robot on the floor?")
    turns = np.array([wrap(each.heading - best.heading) for each in candidates])
    alike = (abs(turns) < 0.7) & [each.upside_down == best.upside_down for each in candidates]
    if not beats(costs.min(), costs[~alike].min()):
        raise RobotError(
            "the lidar sees too little to tell how it is mounted; go nearer to a corner"
        )
    heading = best.heading + turns[alike & (costs < costs.min() + 0.02)].mean()
    for plain in (stated.heading, round(heading / (math.pi / 2)) * math.pi / 2, heading):
        if abs(wrap(heading - plain)) < SNAP:
            break
    return dataclasses.replace(best, heading=round(wrap(plain), 4))
