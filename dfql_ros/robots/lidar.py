"""Lidars: a scan as the ranges of a profile's sectors, and a simulator that makes scans."""

import cmath
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dfql_ros.robots.arena import Arena
from dfql_ros.robots.driver import Reading, Truth
from dfql_ros.robots.geometry import Points, Pose
from dfql_ros.robots.profile import METRIC_COUNT, Lidar, Profile
from dfql_ros.robots.simulator import Flaws, Simulator
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats

#: An echo within this many times the lidar's least range is at the edge of its blind zone.
BLIND_EDGE = 1.2
#: A surface that runs into the blind zone and does not come out is followed this far, rad.
LOOSE_END = math.radians(30)
_UNMOVED = Pose()


class Scan(NamedTuple):
    """The fields of a `sensor_msgs/LaserScan` that matter here."""

    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    ranges: Floats

    @property
    def angles(self) -> Floats:
        return self.angle_min + self.angle_increment * np.arange(len(self.ranges), dtype=float)

    def beams_towards(self, angles: Floats) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Return the beam at each angle, and whether there is one."""
        step = self.angle_increment
        beams = (((angles - self.angle_min) / step + 0.5) % (math.tau / abs(step))).astype(np.intp)
        within = beams < len(self.ranges)
        return np.where(within, beams, 0), within


class Beams(NamedTuple):
    #: In the body frame.
    origin: complex
    directions: Points
    #: How far along each beam the rim lies.
    to_rim: Floats
    #: Half a sector's width, enlarged for a scan so coarse that a sector could miss every beam.
    half_field: float
    #: A row a sector: which beams look into it.
    members: NDArray[np.bool_]


def sector_ranges(profile: Profile, scan: Scan, moved: Pose = _UNMOVED) -> Floats:
    """Return each sector's least distance from the rim: inf if clear, NaN with no valid beam.

    The scan is `resolved`. `moved` is where the robot is now, in the frame that it had then.
    """
    beams, distances = beams_of(profile, scan), scan.ranges
    hit = np.isfinite(distances)
    then = beams.origin + (beams.directions[hit] * np.maximum(distances, beams.to_rim)[hit])
    points = (then - moved.position) * cmath.rect(1, -moved.heading)
    valid = (beams.members & ~np.isnan(distances)).any(axis=1)
    if not valid.all():  # a turn may have swung a sector out of what was scanned
        points = np.concatenate([points, then])
    apart, inside = _in_sectors(profile, points, beams.half_field)
    nearest = np.where(inside, apart, math.inf).min(axis=1, initial=math.inf)
    return np.where(valid, np.maximum(nearest - profile.insets, 0.0), math.nan)


def beams_of(profile: Profile, scan: Scan) -> Beams:
    return _beams(profile, scan.angle_min, scan.angle_increment, len(scan.ranges))


@lru_cache(maxsize=4)
def _beams(profile: Profile, first: float, increment: float, count: int) -> Beams:
    lidar, body = profile.lidar, profile.body
    assert lidar
    angles = (first + increment * np.arange(count)) * (-1 if lidar.upside_down else 1)
    origin, directions = lidar.pose.position, np.exp(1j * (lidar.heading + angles))
    along = origin * directions.conj()
    to_rim = np.sqrt(np.maximum(body.radius**2 - along.imag**2, 0.0)) - along.real
    half_field = max(body.field / 2, 0.75 * abs(increment))
    _, members = _in_sectors(profile, origin + directions * (to_rim + body.reach), half_field)
    return Beams(origin, directions, to_rim, half_field, members)


def _in_sectors(
    profile: Profile, points: Points, half_field: float
) -> tuple[Floats, NDArray[np.bool_]]:
    """Return, a row a sector, each point's distance from its apex, and whether it lies within."""
    origins, directions = profile.rays
    offsets = (points - origins[:, :1]) * directions[:, :1].conj()
    apart = np.abs(offsets)
    return apart, offsets.real >= apart * math.cos(half_field + 1e-3)


def resolved(profile: Profile, scan: Scan, nan_is_clear: bool = False) -> Scan:
    """Return a scan whose beams each have a distance, inf for clear, or NaN for no information.

    REP-117 has -inf for too near. Many drivers send 0 or NaN for too near, too far and too dark
    alike, so a beam with no echo is judged by those on either side that have an answer.
    """
    assert profile.lidar
    ranges = scan.ranges
    answered = (ranges > 0) & (ranges >= scan.range_min)
    too_near = ranges == -math.inf
    distances = np.where(ranges > scan.range_max, math.inf, ranges)
    if not answered.any():  # a covered or broken lidar, for all that can be told
        distances = np.where(too_near, 0.0, math.nan)
    elif not answered.all():
        gaps = np.flatnonzero(~answered)
        unknown = np.isnan(ranges[gaps]) & (not nan_is_clear)
        alone = np.where(too_near[gaps], 0.0, np.where(unknown, math.nan, math.inf))
        hidden = _across_blind_zone(scan, answered, max(scan.range_min, profile.lidar.range_min))
        distances[gaps] = np.where(hidden < math.inf, hidden, alone)
    return scan._replace(ranges=distances)


def _across_blind_zone(scan: Scan, answered: NDArray[np.bool_], blind_zone: float) -> Floats:
    """For each beam with no answer: the distance to a surface that runs on into the blind zone."""
    known, gaps = np.flatnonzero(answered), np.flatnonzero(~answered)
    following = np.searchsorted(known, gaps)
    sides = known[np.array([following - 1, following % len(known)])]
    step = abs(scan.angle_increment)
    apart = ((gaps - sides) * [[step], [-step]]) % math.tau
    edges = scan.ranges[sides]
    at_edge = edges < BLIND_EDGE * blind_zone
    nearer_side = apart == apart.min(axis=0)
    # In a gap that closes, a straight wall is nearest in the middle, and this is exact there.
    followed = at_edge & np.where(at_edge.all(axis=0), nearer_side, apart < LOOSE_END)
    across = np.where(followed, edges, 0.0) * np.cos(np.minimum(apart, math.pi / 2))
    distances: Floats = np.where(followed, across, math.inf).min(axis=0)
    return distances


class LastEchoes(Stateful):
    """Keeps track of what comes into the blind zone, where a corner would look like a flat wall."""

    persistent = {"points": "points"}

    def __init__(self, lidar: Lidar) -> None:
        self.lidar = lidar
        self.forget()

    def forget(self) -> None:
        #: In the odometry's frame.
        self.points: Points = np.empty(0, dtype=complex)

    def seen_from(self, pose: Pose) -> Points:
        """Return them as the lidar would see them, with the robot at a pose."""
        lidar = pose.compose(self.lidar.pose)
        seen: Points = (self.points - lidar.position) * cmath.rect(1, -lidar.heading)
        return seen.conj() if self.lidar.upside_down else seen

    def update(self, echoes: Scan, beams: Beams, pose: Pose) -> Floats:
        """Take a scan with NaN for no echo. Return each beam's hidden distance, or NaN."""
        earlier = self.seen_from(pose)
        earlier = earlier[abs(earlier) < 1.05 * max(echoes.range_min, self.lidar.range_min)]
        towards, within = echoes.beams_towards(np.angle(earlier))
        hidden = np.full(len(echoes.ranges), math.nan)
        np.fmin.at(hidden, towards[within], abs(earlier[within]))
        hidden[~np.isnan(echoes.ranges)] = math.nan
        points = beams.origin + beams.directions * np.fmin(echoes.ranges, hidden)
        if (kept := np.isfinite(points)).any():
            self.points = pose.position + points[kept] * cmath.rect(1, pose.heading)
        return hidden


class LidarSimulator(Simulator):
    """Senses by scans, which go through the same conversion as a real lidar's."""

    persistent = {"echoes": "echoes"}

    def __init__(self, profile: Profile, arena: Arena, seed: int, flaws: Flaws) -> None:
        super().__init__(profile, arena, seed, flaws)
        lidar = profile.lidar
        assert lidar
        nothing = np.full(lidar.beams, math.nan)
        #: The latest one.
        self.scan = Scan(0.0, math.tau / lidar.beams, lidar.range_min, lidar.range_max, nothing)
        self.echoes = LastEchoes(lidar)
        beams = self._beams = beams_of(profile, self.scan)
        self._rays = np.full((lidar.beams, 1), beams.origin), beams.directions.reshape(-1, 1)

    def reset(self, pose: Pose) -> None:
        super().reset(pose)
        self.echoes.forget()

    def read(self) -> Reading:
        left, right = self.advance(self.period)
        pose, scan = self.odometry.advance(left, right), self.sweep()
        echoes = scan._replace(ranges=np.where(np.isfinite(scan.ranges), scan.ranges, math.nan))
        hidden = self.echoes.update(echoes, self._beams, pose)
        distances = np.fmin(resolved(self.profile, scan).ranges, hidden)
        ranges = sector_ranges(self.profile, scan._replace(ranges=distances))
        return Reading(
            np.where(self.gains > 0, ranges, math.inf),
            pose,
            (left / self.period, right / self.period),
            truth=Truth(self.pose, self.contacts),
        )

    def sweep(self) -> Scan:
        """Take a scan where the robot stands. It follows REP-117."""
        ranges = self.cast(*self._rays)
        ranges += self.rng.normal(0.0, self.profile.body.noise * METRIC_COUNT, len(ranges))
        ranges[ranges > self.scan.range_max] = math.inf
        ranges[ranges < self.scan.range_min] = -math.inf
        self.scan = self.scan._replace(ranges=ranges)
        return self.scan
