"""A TurtleBot3 that keeps its last command for ever, with the quirks of real lidars' drivers."""

import math

import numpy as np

from dfql_ros.robots.arena import load_arena, parse_arena
from dfql_ros.robots.driver import STOP, Command
from dfql_ros.robots.lidar import LidarSimulator
from dfql_ros.robots.profile import load_profile, parse_profile
from dfql_ros.robots.simulator import Flaws

BURGER = load_profile("turtlebot3")


def burger(lidar=(), **changes):
    lidar = {**BURGER.document["lidar"], **dict(lidar)}
    return parse_profile("turtlebot3", {**BURGER.document, "lidar": lidar, **changes})


def hall(start, size=20, obstacles=()):
    walls = [[0, 0], [size, 0], [size, size], [0, size]]
    return parse_arena("mine", {"walls": walls, "start": start, "obstacles": obstacles}, BURGER)


class MockBase(LidarSimulator):
    """`profile` is the truth about it. `lidar` is what its driver does with a beam with no echo.

    An `lds01` sends 0, an `ld06` NaN, an `lds02` NaN and also cuts off the ends, and `rep117` inf.
    """

    def __init__(self, arena="bevelled_room", seed=0, delay=0.05, profile=BURGER, lidar="lds01"):
        arena = load_arena(arena, profile) if isinstance(arena, str) else arena
        super().__init__(profile, arena, seed, Flaws(delay=delay))
        self.commands, self.lidar = [], lidar
        #: Something too low for the lidar holds it, and its wheels spin.
        self.held = False

    @property
    def command(self):
        return self.commands[-1] if self.commands else STOP

    def follow(self, command):
        command = Command(*(int(speed * 100) / 100 for speed in command))
        if command != self.command:
            self.drive(*command.wheel_speeds(self.profile.body.wheel_base))
        self.commands.append(command)

    def roll(self, duration):
        before, travel = self.pose, self.advance(duration)
        if self.held:
            self.pose = before
        return self.odometry.advance(*travel)

    def real_scan(self):
        scan = self.sweep()
        if self.lidar == "rep117":
            return scan
        echoed = np.isfinite(scan.ranges) & (self.rng.random(len(scan.ranges)) > 0.05)
        ranges = np.where(echoed, scan.ranges, 0.0 if self.lidar == "lds01" else math.nan)
        if self.lidar != "lds02" or not echoed.any():
            return scan._replace(ranges=ranges)
        first, last = np.flatnonzero(echoed)[[0, -1]]
        return scan._replace(
            angle_min=scan.angles[first],
            range_min=0.0,
            range_max=100.0,
            ranges=ranges[first : last + 1],
        )
