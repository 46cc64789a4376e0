"""The driver of a robot in Webots."""

import dataclasses
import math

import numpy as np

from dfql_ros.errors import RobotError
from dfql_ros.robots.arena import Arena
from dfql_ros.robots.driver import Driver, Odometry, Reading, Truth
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.profile import Profile
from dfql_ros.robots.webots.models import as_modelled, model_of
from dfql_ros.robots.webots.program import Webots

#: Within this of a wall the robot counts as touching, m. Webots' cylinders have flat sides.
TOUCHING = 2e-4


class WebotsDriver(Driver):
    """Its `profile` is that of Webots' model, with the response curve that Webots reports."""

    simulated = True

    def __init__(self, profile: Profile, arena: Arena, seed: int) -> None:
        super().__init__(as_modelled(profile))
        self.arena = arena
        self.contacts = 0
        self.odometry = Odometry(self.profile.body.wheel_base)
        self._model = model_of(profile)
        self._velocities = [0.0, 0.0]
        self._webots = Webots(profile, arena, seed)
        try:
            self._set_up()
        except RobotError:
            self.close()
            raise

    def _set_up(self) -> None:
        robot = self._webots.ask("set_up", list(self._model.sensors))
        if robot.get("missing") == "supervisor":
            raise RobotError("the robot in Webots needs `supervisor TRUE`, to be put at its start")
        if "missing" in robot:
            raise RobotError(
                f"the robot in Webots has no '{robot['missing']}', so it is no "
                f"{self.profile.body.webots}; name the right one with `robot`"
            )
        table = np.reshape(robot["table"], (-1, 3))[:, :2].astype(float)
        table[-1, 1] += 1e-6  # the last value is also what an empty view gives
        self.profile = dataclasses.replace(self.profile, response=table)
        self._top_velocity: float = robot["top_velocity"]
        self.max_speed = min(self.max_speed, self._top_velocity * self.profile.body.wheel_radius)
        steps = math.ceil(1000 * self.profile.period(self.max_speed) / robot["time_step"] - 1e-6)
        self._milliseconds = round(steps * robot["time_step"])
        self.period = self._milliseconds / 1000
        self._webots.ask("enable", self._milliseconds)
        self._step()  # sensors give NaN until they have been sampled

    def _step(self) -> None:
        state = self._webots.ask("step", self._milliseconds, self._velocities)
        self._time, self._pose = float(state["time"]), Pose(*state["pose"])
        self._angles, self._counts = np.split(np.array(state["values"]), [2])

    def now(self) -> float:
        return self._time

    def drive(self, left: float, right: float) -> None:
        top, radius = self._top_velocity, self.profile.body.wheel_radius
        # A rounding error over the limit would draw a warning at every step.
        self._velocities = [min(max(speed / radius, -top), top) for speed in (left, right)]

    def read(self) -> Reading:
        before = self._angles
        self._step()
        left, right = ((self._angles - before) * self.profile.body.wheel_radius).tolist()
        # The arena is asked, since Webots reports contact points only for a robot with physics.
        middle = self._pose.moved(self._model.offset, 0.0).position
        self.contacts += self.arena.clearance(middle) - self._model.radius < TOUCHING
        return Reading(
            self.profile.ranges(self._counts),
            self.odometry.advance(left, right),
            (left / self.period, right / self.period),
            np.maximum(np.rint(np.nan_to_num(self._counts)), 0.0),
            Truth(self._pose, self.contacts),
        )

    def reset(self, pose: Pose) -> None:
        self._webots.ask("place", *pose)

    def close(self) -> None:
        self._webots.close()
