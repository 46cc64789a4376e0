"""Robot profiles: body, wheels and range sensors, in metres and radians."""

import cmath
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dfql_ros.documents import as_list, as_numbers, read_yaml, with_keys
from dfql_ros.errors import InputError, located
from dfql_ros.files import find_file
from dfql_ros.parameters import build, parameters_of, setting
from dfql_ros.robots.geometry import Points, Pose, wrap
from dfql_ros.spaces import MAX_INPUTS, Floats

#: The Khepera I's reach. Steps, safety distances and shipped arenas are stated for it.
REFERENCE_REACH = 0.05
REFERENCE_STEP = 0.008
SHARPEST_TURN = math.radians(30)
SHORTEST_PERIOD = 0.1
#: A sensor looks backwards from this heading on, rad.
BACKWARDS = math.radians(100)
#: A sensor can stand for a direction that is this far from its own, deg.
WIDEST_MISS = 30.0
#: In reaches. A curve that goes on farther is in the wrong unit.
LONGEST_CURVE = 50
DIALECTS = ("", "khepera", "khepera3", "khepera4", "epuck")
WEBOTS_MODELS = ("", "Khepera1", "Khepera2", "Khepera3", "Khepera4", "E-puck")
#: A sensor that gives metres has no curve, and is simulated with counts of this length, m.
METRIC_COUNT = 0.001
#: A robot whose profile states no `acceleration` is taken to brake at this rate, m/s^2.
ASSUMED_BRAKING = 0.5
#: In reaches. Farther off, a robot could pass between the rays that stand for a lidar's sector.
LIDAR_SIGHT = 3.0


@dataclass
class Body:
    """The scalar keys of a profile. Those of the Khepera I are the defaults."""

    radius: float = setting(0.0275, "Radius of the body about the axle's middle, m.", 0.005, 2)
    wheel_base: float = setting(0.053, "Distance between the wheels, m.", 0.005, 4)
    wheel_radius: float = setting(0.0075, "Radius of a wheel, m.", 0.001, 1)
    max_speed: float = setting(1.0, "Top speed of a wheel's rim, m/s.", 0.001, 10)
    acceleration: float = setting(0.0, "Limit in speeding up and braking, m/s^2, if known.", 0, 100)
    turn_acceleration: float = setting(0.0, "The same for turning, rad/s^2, if known.", 0, 10_000)
    speed_unit: float = setting(0.008, "Smallest step of a wheel's speed, m/s.", 1e-9, 1)
    command_unit: float = setting(
        0.0, "The base cuts m/s and rad/s down to multiples of this.", 0, 0.1
    )
    encoder_tick: float = setting(8e-5, "Travel of a wheel's rim for one count, m.", 1e-9, 1)
    slip: float = setting(0.02, "Simulated slip: deviation of a wheel's travel, as a share.", 0, 1)
    reach: float = setting(0.05, "Distance from the rim at which proximity is 0, m.", 0.005, 5)
    sensor_rate: float = setting(50.0, "Rate of fresh ranges, Hz.", 0.5, 10_000)
    field: float = setting(0.5236, "Width of a sensor's field of view, rad.", 0, math.pi)
    noise: float = setting(10.0, "Simulated sensor noise: deviation, in counts, or else in mm.")
    nose: float = setting(0.06, "Extra gap kept ahead, as a share of the reach.", 0, 0.5)
    padding: float = setting(0.0, "Taken off the ranges of sensors that leave wide gaps, m.", 0, 1)
    dialect: str = setting("", "The serial protocol; empty if there is none.", choices=DIALECTS)
    baud: int = setting(9600, "Baud rate of the serial link.", 300, 4_000_000)
    margin: float = setting(0.0, "Taken off a real robot's ranges until it is calibrated, m.", 0, 1)
    webots: str = setting("", "The robot's model in Webots, if it has one.", choices=WEBOTS_MODELS)


@dataclass
class Lidar:
    """The keys under `lidar`. A real scan brings its own beams and limits."""

    x: float = setting(0.0, "How far the lidar is ahead of the axle's middle, m.", -2, 2)
    y: float = setting(0.0, "How far it is to the left, m.", -2, 2)
    heading: float = setting(0.0, "Where its angle 0 points, rad.", -6.2832, 6.2832)
    upside_down: bool = setting(False, "Whether it hangs, so that its angles run clockwise.")
    trims: bool = setting(
        False, "Whether its driver cuts off the ends of a turn that have no echo."
    )
    beams: int = setting(360, "Simulated beams in a full turn.", 4, 10_000)
    range_min: float = setting(0.12, "The radius of its blind zone, m.", 0, 5)
    range_max: float = setting(3.5, "The greatest distance that is simulated, m.", 0.01, 100)

    @property
    def pose(self) -> Pose:
        return Pose(self.x, self.y, self.heading)

    def describe(self) -> str:
        return (
            f"{'upside down' if self.upside_down else 'upright'} at x {self.x:.3f} m, "
            f"y {self.y:.3f} m, with its angle 0 {_direction(math.degrees(self.heading))}"
        )


@dataclass(frozen=True, eq=False)
class Profile:
    """A round differential-drive robot. `document` is what it was read from."""

    name: str
    document: Mapping[str, Any]
    body: Body
    sensors: tuple[Pose, ...]
    #: Rows of (distance from the sensor, counts), with the counts falling.
    response: Floats
    #: A measured curve for each sensor, like `response` but with distances from the rim.
    calibration: tuple[Floats, ...] = ()
    #: With a lidar, each of `sensors` is a sector of its scan.
    lidar: Lidar | None = None

    @property
    def scale(self) -> float:
        """How many times larger than a Khepera I's this robot's world is."""
        return self.body.reach / REFERENCE_REACH

    @property
    def step(self) -> float:
        """The length of one step, m."""
        return REFERENCE_STEP * self.scale

    @property
    def braking(self) -> float:
        """The deceleration that can be counted on, m/s^2."""
        return self.body.acceleration or ASSUMED_BRAKING

    @cached_property
    def sight(self) -> float:
        """How far from the rim the floor is known to be free if nothing is seen, m."""
        body = self.body
        if self.lidar:
            return min(self.lidar.range_max - body.radius, LIDAR_SIGHT * body.reach)
        return body.reach

    @property
    def longest_step(self) -> float:
        """The most that a step can be in open space, in ordinary steps."""
        period = self.period()
        speed = min(self.body.max_speed, self.stoppable_speed(self.sight, period))
        return speed * period / self.step

    def stoppable_speed(self, distance: float, delay: float) -> float:
        """Return the top speed from which it halts within a distance, braking after a delay."""
        lost = self.braking * delay
        return math.sqrt(lost**2 + 2 * self.braking * distance) - lost

    def period(self, max_speed: float = math.inf) -> float:
        """Return the shortest period for the sharpest step, and for halting within another."""
        body = self.body
        travel = self.step + SHARPEST_TURN * body.wheel_base / 2
        driving = travel / min(max_speed, body.max_speed)
        halting = math.sqrt(self.step / (2 * self.braking))
        turning = math.sqrt(SHARPEST_TURN / (body.turn_acceleration or math.inf))
        period = max(SHORTEST_PERIOD, driving, halting, turning, 1 / body.sensor_rate)
        if unit := body.command_unit:  # so that a step's speed is one that the base can drive
            return self.step / (unit * max(1, math.floor(self.step / period / unit + 1e-9)))
        return period

    @cached_property
    def rays(self) -> tuple[Points, Points]:
        """Origins and directions in the body frame: a row a sensor, its middle and both edges."""
        headings = np.array([[sensor.heading] for sensor in self.sensors])
        directions = np.exp(1j * (headings + np.array([0, -0.5, 0.5]) * self.body.field))
        return np.array([[sensor.position] * 3 for sensor in self.sensors]), directions

    @cached_property
    def insets(self) -> Floats:
        """How far each sensor sits behind the rim, along its axis."""
        along = np.array([s.position * cmath.rect(1, -s.heading) for s in self.sensors])
        insets: Floats = np.sqrt(np.maximum(self.body.radius**2 - along.imag**2, 0)) - along.real
        return insets

    @cached_property
    def rear_sensors(self) -> NDArray[np.bool_]:
        return np.array([abs(wrap(sensor.heading)) > BACKWARDS for sensor in self.sensors])

    def sensor_towards(self, degrees: float) -> int:
        """Return the sensor that looks most nearly that far to the left of straight ahead."""
        origins, directions = self.rays
        seen = origins[:, 0] + directions[:, 0] * self.body.reach
        misses = np.angle(seen * cmath.rect(1, -math.radians(degrees)), deg=True)
        nearest = int(np.abs(misses).argmin())
        if abs(misses[nearest]) > WIDEST_MISS:
            raise InputError(
                f"robot {self.name} has no sensor that looks {_direction(degrees)}, which this "
                f"behaviour needs; the nearest looks {_direction(degrees + misses[nearest])}"
            )
        return nearest

    @cached_property
    def _inverse_response(self) -> Floats:
        return self.response[::-1, ::-1].T.copy()

    def ranges(self, counts: Floats) -> Floats:
        """Turn sensor counts into distances from the rim; inf where nothing is seen."""
        levels, distances = self._inverse_response
        ranges: Floats = np.interp(counts, levels, distances, left=math.inf) - self.insets
        return np.maximum(ranges - self.body.padding, 0.0)


def _direction(degrees: float) -> str:
    degrees = round(math.remainder(degrees, 360))
    if degrees % 180 == 0:
        return "straight back" if degrees else "straight ahead"
    return f"{abs(degrees)} degrees to the {'left' if degrees > 0 else 'right'}"


def load_profile(name_or_path: str) -> Profile:
    profile = parse_profile(name_or_path, read_yaml(find_file("robot", name_or_path)))
    # Not in `parse_profile`, as a rule file's profile must always open.
    response = [profile.response] if "response" in profile.document else []
    for key, curves in (("response", response), ("calibration", profile.calibration)):
        end = max((curve[-1, 0] for curve in curves), default=0.0)
        if end > LONGEST_CURVE * profile.body.reach:
            raise InputError(
                f"{name_or_path}: {key}: it ends at {end:g}, and the reach is "
                f"{profile.body.reach:g}; distances are in metres, not centimetres"
            )
    return profile


def parse_profile(name: str, document: Mapping[str, Any]) -> Profile:
    with located(name):
        with_keys(
            document,
            ["radius", "wheel_base", "max_speed", "reach", "sensors"],
            [*parameters_of(Body), "response", "calibration", "lidar"],
        )
        body = build(Body, document)
        if body.wheel_base > 2 * body.radius:
            raise InputError("wheel_base: the wheels lie outside the body; check it and the radius")
        with located("sensors"):
            sensors = _sensors(document["sensors"], body)
        with located("lidar"):
            lidar = _lidar(document["lidar"], body) if "lidar" in document else None
        with located("calibration"):
            calibration = _calibration(document.get("calibration", []), len(sensors))
        return Profile(
            name, document, body, sensors, _curve(document, body, lidar), calibration, lidar
        )


def _curve(document: Mapping[str, Any], body: Body, lidar: Lidar | None) -> Floats:
    if "response" not in document:
        if body.dialect:
            raise InputError("missing key 'response': a robot with a dialect gives counts")
        farthest = lidar.range_max if lidar else body.radius + 2 * body.reach
        return np.array([[0.0, math.ceil(farthest / METRIC_COUNT)], [farthest, 1.0]])
    with located("response"):
        if lidar:
            raise InputError("a lidar gives metres, not counts; remove this key or 'lidar'")
        response = _response(document["response"])
        if response[-1, 0] < body.reach:
            raise InputError(f"it ends at {response[-1, 0]:g}, short of the reach, {body.reach:g}")
        return response


def _lidar(value: object, body: Body) -> Lidar:
    lidar = build(Lidar, with_keys(value or {}, [], parameters_of(Lidar)))
    if abs(lidar.pose.position) > body.radius:
        raise InputError("it lies outside the body; x and y are in metres")
    if not lidar.range_min < body.radius + body.reach < lidar.range_max:
        raise InputError("radius plus reach must lie between range_min and range_max")
    return lidar


def _calibration(value: object, sensors: int) -> tuple[Floats, ...]:
    rows = as_list(value)
    if rows and len(rows) != sensors:
        raise InputError(f"there are {len(rows)} curves for {sensors} sensors")
    curves = []
    for index, row in enumerate(rows):
        with located(f"sensor {index}"):
            curves.append(_response(row))
    return tuple(curves)


def _sensors(value: object, body: Body) -> tuple[Pose, ...]:
    rows = as_list(value)
    if not 1 <= len(rows) <= MAX_INPUTS:
        raise InputError(f"there are {len(rows)}; the limits are 1 and {MAX_INPUTS}")
    sensors = []
    for index, row in enumerate(rows):
        with located(f"sensor {index}"):
            sensor = Pose(*as_numbers(row, "x", "y", "heading"))
        if abs(sensor.position) > body.radius * 1.001:
            raise InputError(f"sensor {index} lies outside the body; positions are in metres")
        if abs(sensor.heading) > math.tau:
            raise InputError(
                f"sensor {index} points at {sensor.heading:g}; headings are in radians"
            )
        sensors.append(sensor)
    return tuple(sensors)


def _response(value: object) -> Floats:
    response = np.array([as_numbers(row, "distance", "counts") for row in as_list(value)])
    if len(response) < 2 or not (np.diff(response, axis=0) * [1, -1] > 0).all():
        raise InputError("expected two or more rows, with distances rising and counts falling")
    if response[-1, 0] > 10:
        raise InputError(f"it ends at {response[-1, 0]:g}; distances are in metres")
    return response
