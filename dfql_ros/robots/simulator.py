"""The built-in simulator: a differential drive with range sensors, in an arena."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from dfql_ros.kernels import kernel, row_max
from dfql_ros.parameters import setting
from dfql_ros.robots.arena import Arena
from dfql_ros.robots.driver import STOP, Command, Driver, Odometry, Reading, Truth
from dfql_ros.robots.dynamics import RAMP_PIECE, ramp
from dfql_ros.robots.geometry import Points, Pose, segment_distances
from dfql_ros.robots.profile import Profile
from dfql_ros.spaces import Floats


@dataclass
class Flaws:
    """Ways in which the simulated robot departs from its profile."""

    delay: float = setting(0.0, "Time until a command reaches the wheels, s.", 0, 1)
    weak_wheel: float = setting(0.0, "Share of its speed that the left wheel lacks.", 0, 0.9)
    uneven_sensors: float = setting(0.0, "Sensors' gains are off by up to this share.", 0, 0.9)
    reflectivity: float = setting(1.0, "Walls reflect this many times what is assumed.", 0.05, 5)
    dead_sensor: int = setting(-1, "Index of a sensor that never sees anything; -1 is none.", -1)


class Simulator(Driver):
    """A seeded robot: the same seed and commands give the same run."""

    simulated = True
    persistent = {
        "rng": "rng",
        "gains": "gains",
        "time": "time",
        "pose": "pose",
        "contacts": "contacts",
        "odometry": "odometry",
        "orders": "orders",
        "slack": "slack",
        "speed": "speed",
    }

    def __init__(self, profile: Profile, arena: Arena, seed: int, flaws: Flaws) -> None:
        super().__init__(profile)
        self.arena = arena
        self.flaws = flaws
        self.rng = np.random.default_rng([seed, 1])
        sensors = np.arange(len(profile.sensors))
        uneven = 1 + flaws.uneven_sensors * self.rng.uniform(-1, 1, len(sensors))
        self.gains: Floats = flaws.reflectivity * uneven * (sensors != flaws.dead_sensor)
        self.time = 0.0
        self.pose = arena.start
        self.contacts = 0
        self.odometry = Odometry(profile.body.wheel_base)
        #: Wheel speeds as (time from which they hold, left, right); the first is in force.
        self.orders: list[tuple[float, float, float]] = [(0.0, 0.0, 0.0)]
        #: Each wheel's travel that the encoders have not yet counted.
        self.slack = (0.0, 0.0)
        #: What the robot is doing, where acceleration limits make that differ from its orders.
        self.speed = STOP
        self._limits = Command(profile.body.acceleration, profile.body.turn_acceleration)
        # Past the curve's end the reading is its floor, less a count, so that nothing is seen.
        beyond = profile.response[-1] + [1e-12, -1]
        self._response: Floats = np.vstack([profile.response, beyond]).T.copy()
        self._sight = profile.body.radius + float(profile.response[-1, 0])
        self._survey(self.pose.position)
        #: A point, and how far from it the robot can go without touching.
        self._free = self.pose.position, 0.0

    def now(self) -> float:
        return self.time

    def drive(self, left: float, right: float) -> None:
        body, unit = self.profile.body, self.profile.body.speed_unit
        if body.command_unit:
            command = Command.from_wheel_speeds(left, right, body.wheel_base)
            left, right = command.rounded(body.command_unit).wheel_speeds(body.wheel_base)
        left, right = round(left / unit) * unit, round(right / unit) * unit
        self.orders.append(
            (self.time + self.flaws.delay, left * (1 - self.flaws.weak_wheel), right)
        )

    def reset(self, pose: Pose) -> None:
        self.pose, self.speed = pose, STOP
        self.orders = [(self.time, 0.0, 0.0)]

    def read(self) -> Reading:
        left, right = self.advance(self.period)
        counts = self.counts()
        return Reading(
            self.profile.ranges(counts),
            self.odometry.advance(left, right),
            (left / self.period, right / self.period),
            counts,
            Truth(self.pose, self.contacts),
        )

    def advance(self, duration: float) -> tuple[float, float]:
        """Let time pass, and return the travel that the encoders counted on each wheel."""
        end, orders = self.time + duration, self.orders
        (left, right), contacts = self.slack, self.contacts
        while self.time < end:
            while len(orders) > 1 and orders[1][0] <= self.time + 1e-9:
                del orders[0]
            until = orders[1][0] if len(orders) > 1 and orders[1][0] < end - 1e-9 else end
            _, left_speed, right_speed = orders[0]
            if self._limits != STOP:
                until, left_speed, right_speed = self._ramp(until, left_speed, right_speed)
            rolling = until - self.time
            rolling *= self._roll(left_speed * rolling, right_speed * rolling)
            left, right = left + left_speed * rolling, right + right_speed * rolling
            self.time = until
        self.contacts = min(self.contacts, contacts + 1)
        tick = self.profile.body.encoder_tick
        self.slack = math.remainder(left, tick), math.remainder(right, tick)
        return left - self.slack[0], right - self.slack[1]

    def counts(self) -> Floats:
        """Return the sensors' raw counts, with noise and saturation."""
        distances = self.cast(*self.profile.rays)
        noise = self.rng.standard_normal(len(distances))
        return _respond(distances, self._response, self.gains, noise, self.profile.body.noise)

    def cast(self, origins: Points, directions: Points) -> Floats:
        """Return, for each row of rays in the body frame, the least distance to a surface."""
        position = self.pose.position
        self._look_around(position)
        turn = cmath.rect(1, self.pose.heading)
        return _cast(origins, directions, position, turn, *self._nearby)

    def _ramp(self, until: float, left: float, right: float) -> tuple[float, float, float]:
        """Speed up or brake for a moment. Return its end, and the wheels' mean speeds in it."""
        wheel_base = self.profile.body.wheel_base
        target = Command.from_wheel_speeds(left, right, wheel_base)
        if self.speed != target and until > self.time + RAMP_PIECE + 1e-9:
            until = self.time + RAMP_PIECE
        self.speed, mean = ramp(self.speed, target, self._limits, until - self.time)
        return until, *mean.wheel_speeds(wheel_base)

    def _roll(self, left: float, right: float) -> float:
        """Move by the wheels' travel until a wall is met, and return the share that was made."""
        body, normal = self.profile.body, self.rng.standard_normal
        left, right = left * (1 + body.slip * normal()), right * (1 + body.slip * normal())
        distance, turn = (left + right) / 2, (right - left) / body.wheel_base
        start, made = self.pose, 0.0
        centre, room = self._free
        if abs(start.position - centre) + abs(distance) < room:
            self.pose = start.moved(distance, turn)
            return 1.0
        # No wall is nearer than the clearance, so the robot can safely go that far at a time.
        while made < 1:
            room = self._clearance(self.pose.position) - body.radius
            self._free = self.pose.position, room
            if room >= abs(distance) * (1 - made):
                made, ahead = 1.0, start.moved(distance, turn)
            else:
                reached = min(1.0, made + max(room, 1e-4) / abs(distance))
                ahead = start.moved(distance * reached, turn * reached)
                if self._clearance(ahead.position) < body.radius:
                    self.contacts, self.speed = self.contacts + 1, STOP
                    break
                made = reached
            self.pose = ahead
        return made

    def _clearance(self, position: complex) -> float:
        self._look_around(position)
        return min(_nearest(position, *self._nearby), self._sight)

    def _look_around(self, position: complex) -> None:
        if abs(position - self._surveyed) > self._sight:
            self._survey(position)

    def _survey(self, position: complex) -> None:
        """Keep just the segments that matter near here, so that a large arena costs no more."""
        starts, edges = self.arena.segments
        distances = segment_distances(position, starts, edges)
        near = distances <= max(2 * self._sight, distances.min())
        self._surveyed, self._nearby = (
            position,
            ((starts + edges / 2)[near, None], edges[near, None]),
        )


@kernel
def _nearest(position: complex, middles: Points, edges: Points) -> float:
    along = (position - middles) / edges
    return float(np.abs((along - np.minimum(np.maximum(along.real, -0.5), 0.5)) * edges).min())


@kernel
def _cast(
    origins: Points,
    directions: Points,
    position: complex,
    turn: complex,
    middles: Points,
    edges: Points,
) -> Floats:
    # In a segment's own frame it runs from -0.5 to 0.5, and a ray crosses it where y is 0.
    turns = turn / edges
    origin = origins.T.ravel() * turns + (position - middles) / edges
    direction = directions.T.ravel() * turns
    behind = origin.imag / (direction.imag + 1e-30)
    hit = (np.abs(origin.real - behind * direction.real) <= 0.5 + 1e-9) & (behind <= 0)
    return -row_max(np.where(hit, behind, -np.inf).reshape(-1, len(origins)).T)


@kernel
def _respond(
    distances: Floats, response: Floats, gains: Floats, noise: Floats, deviation: float
) -> Floats:
    levels = np.interp(distances, response[0], response[1]) * gains + noise * deviation
    counts: Floats = np.minimum(np.maximum(np.rint(levels), 0.0), response[1, 0])
    return counts
