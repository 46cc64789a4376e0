"""Arenas: walls and obstacles in metres and radians, read from YAML."""

import cmath
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dfql_ros.documents import as_list, as_number, as_numbers, read_yaml, with_keys
from dfql_ros.errors import InputError, located
from dfql_ros.files import find_file, shipped
from dfql_ros.robots.geometry import Points, Pose, segment_distances
from dfql_ros.robots.profile import Profile

MAX_SEGMENTS = 10_000
MAX_EXTENT_IN_RADII = 800
#: A circle is this many segments, whose middles lie within 0.3% of its radius.
CIRCLE_SEGMENTS = 48


@dataclass(frozen=True, eq=False)
class Arena:
    """Polygons: the walls, then the obstacles. `document` is what it was read from."""

    name: str
    document: Mapping[str, Any]
    polygons: tuple[Points, ...]
    start: Pose
    goal: complex | None

    @property
    def walls(self) -> Points:
        return self.polygons[0]

    @property
    def bounds(self) -> tuple[complex, complex]:
        """The lower left and the upper right corner of the walls' bounding box."""
        x, y = self.walls.real, self.walls.imag
        return complex(x.min(), y.min()), complex(x.max(), y.max())

    @cached_property
    def segments(self) -> tuple[Points, Points]:
        """Every segment's start, and the vector from there to its end."""
        return np.concatenate(self.polygons), np.concatenate(list(map(_edges, self.polygons)))

    def wall_boxes(self, thickness: float) -> Iterator[tuple[str, Pose, float]]:
        """Yield a box's name, middle and length for each segment: one face is on it, facing in."""
        for number, polygon in enumerate(self.polygons):
            edges = _edges(polygon)
            anticlockwise = (polygon.conj() * edges).imag.sum() > 0
            away = -1j if anticlockwise == (number == 0) else 1j
            for side, (start, edge) in enumerate(
                zip(polygon.tolist(), edges.tolist(), strict=True)
            ):
                length, heading = cmath.polar(edge)
                middle = start + edge / 2 + away * cmath.rect(thickness / 2, heading)
                yield f"{number}.{side}", Pose(middle.real, middle.imag, heading), max(length, 1e-6)

    def clearance(self, point: complex) -> float:
        """Return the distance to the nearest wall or obstacle; negative off the free floor."""
        distance = float(segment_distances(point, *self.segments).min())
        inside = [_contains(polygon, point) for polygon in self.polygons]
        return distance if inside[0] and not any(inside[1:]) else -distance


def load_arena(name_or_path: str, profile: Profile) -> Arena:
    arena = parse_arena(name_or_path, read_yaml(find_file("arena", name_or_path)), profile)
    with located(name_or_path):
        _check_obstacles(arena)  # not in `parse_arena`, as a rule file's arena must always open
    return arena


def parse_arena(name: str, document: Mapping[str, Any], profile: Profile) -> Arena:
    """Check an arena for a robot. Shipped arenas scale with the robot; a user's never does."""
    scale = profile.scale if name in shipped("arena") else 1.0
    with located(name):
        with_keys(document, ["walls", "start"], ["obstacles", "goal"])
        polygons = tuple(polygon * scale for polygon in _polygons(document))
        with located("start"):
            x, y, heading = as_numbers(document["start"], "x", "y", "heading")
            if abs(heading) > math.tau + 0.01:
                raise InputError(f"the heading is {heading:g}; it must be in radians, not degrees")
        with located("goal"):
            goal = _point(document["goal"]) * scale if document.get("goal") else None
        arena = Arena(name, document, polygons, Pose(x * scale, y * scale, heading), goal)
        _check_fit(arena, profile.body.radius)
    return arena


def _polygons(document: Mapping[str, Any]) -> list[Points]:
    with located("obstacles"):
        obstacles = as_list(document.get("obstacles", []))
    polygons, segments = [], 0
    for number, shape in enumerate([{"polygon": document["walls"]}, *obstacles]):
        with located(f"obstacle {number}" if number else "walls"):
            kinds = with_keys(shape, [], ["polygon", "circle"])
            if len(kinds) != 1:
                raise InputError("expected either 'polygon' or 'circle'")
            polygon = _circle(shape["circle"]) if "circle" in kinds else _polygon(shape["polygon"])
            segments += len(polygon)
            if segments > MAX_SEGMENTS:
                raise InputError(f"the arena has more than the limit of {MAX_SEGMENTS} segments")
            if "polygon" in kinds:
                _check_simple(polygon)
            polygons.append(polygon)
    return polygons


def _point(value: object) -> complex:
    return complex(*as_numbers(value, "x", "y"))


def _polygon(value: object) -> Points:
    points = np.array([_point(row) for row in as_list(value)], dtype=complex)
    corners: Points = points[_edges(points) != 0]  # a repeated point, such as the first, is one
    if len(corners) < 3:
        raise InputError("a polygon needs three or more different points")
    return corners


def _circle(value: object) -> Points:
    circle = with_keys(value, ["centre", "radius"])
    with located("centre"):
        centre = _point(circle["centre"])
    with located("radius"):
        radius = as_number(circle["radius"])
        if radius < 1e-6:
            raise InputError(f"must be positive, got {radius:g}")
    angles = np.linspace(0, math.tau, CIRCLE_SEGMENTS, endpoint=False)
    return np.array([centre + cmath.rect(radius, angle) for angle in angles])


def _edges(polygon: Points) -> Points:
    return np.roll(polygon, -1) - polygon


def _contains(polygon: Points, point: complex) -> bool:
    offsets = polygon - point
    return bool(abs(np.angle(np.roll(offsets, -1) * offsets.conj()).sum()) > math.pi)


def _check_simple(polygon: Points) -> None:
    """Refuse a polygon whose sides cross, sweeping it from left to right."""
    ends = np.roll(polygon, -1)
    order = np.minimum(polygon.real, ends.real).argsort()
    starts, ends = polygon[order], ends[order]
    lefts, rights = np.minimum(starts.real, ends.real), np.maximum(starts.real, ends.real)
    for index, stop in enumerate(lefts.searchsorted(rights, side="right")):
        start, edge = starts[index], ends[index] - starts[index]
        # In this side's own frame it runs from 0 to 1, so others cross it at y = 0.
        a, b = (starts[index + 1 : stop] - start) / edge, (ends[index + 1 : stop] - start) / edge
        across = (a.imag * b.imag < 0) & (np.minimum(abs(a.imag), abs(b.imag)) > 1e-9)
        a, b = a[across], b[across]
        for along in (a.real * b.imag - b.real * a.imag) / (b.imag - a.imag):
            if 1e-9 < along < 1 - 1e-9:
                at = start + along * edge
                raise InputError(
                    f"two sides cross at ({at.real:.4g}, {at.imag:.4g}); "
                    "list the corners in their order round the polygon"
                )


def _check_obstacles(arena: Arena) -> None:
    low, high = arena.bounds
    for number, corners in enumerate(arena.polygons[1:], 1):
        x, y = corners.real, corners.imag
        if x.min() > high.real or x.max() < low.real or y.min() > high.imag or y.max() < low.imag:
            raise InputError(
                f"obstacle {number}: lies outside the walls, at ({x.mean():.4g}, {y.mean():.4g}); "
                "lengths are in metres"
            )


def _check_fit(arena: Arena, radius: float) -> None:
    low, high = arena.bounds
    extent = max((high - low).real, (high - low).imag)
    if extent > MAX_EXTENT_IN_RADII * radius:
        raise InputError(
            f"walls: they span {extent:g} m, and the limit for this robot is "
            f"{MAX_EXTENT_IN_RADII * radius:g} m; lengths are in metres, not millimetres"
        )
    for key, point, room in (("start", arena.start.position, radius), ("goal", arena.goal, 0.0)):
        if point is None or (clearance := arena.clearance(point)) > room:
            continue
        if not _contains(arena.walls, point):
            raise InputError(f"{key}: lies outside the walls")
        if clearance <= 0:
            raise InputError(f"{key}: lies inside an obstacle")
        raise InputError(
            f"{key}: lies {clearance:.3g} m from a wall or obstacle, "
            f"less than the robot's radius of {radius:g} m"
        )
