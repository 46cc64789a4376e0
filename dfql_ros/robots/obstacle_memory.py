"""What a robot has lately seen around it, and whether a path would take it too near."""

import cmath
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from dfql_ros.kernels import kernel
from dfql_ros.robots.geometry import Points, Pose, wrap
from dfql_ros.robots.profile import Profile
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats

# Distances are shares of the reach.
#: Going forward, the near hits of so many frames count. Far ones are placed too roughly to keep.
NEAR, NEAR_FRAMES = 0.4, 20
#: A robot that has stood for so many frames sees nothing new, so it forgets ten times as slowly.
PAUSE = 5
#: Few sensors look back, so in reverse far hits of many steps count.
FAR, FAR_STEPS = 0.8, 60
#: Whoever puts a robot down is trusted to leave it this much room to back into, for so many steps.
ROOM_AT_START, FIRST_STEPS = 1.5, 15
#: What is known to be free is widened by this, to close the slits between one step and the next.
SLIT = 0.016
_LEADING_RIM = np.exp(1j * np.radians(np.linspace(-80, 80, 13)))
_NOWHERE = 1e6


class ObstacleMemory(Stateful):
    """Hits are points in the odometry's frame. They are remembered, as sensors have gaps."""

    persistent = {
        "near": "near",
        "far": "far",
        "places": "places",
        "views": "views",
        "frames": "frames",
        "stood": "stood",
        "steps": "steps",
        "pose": "pose",
        "origin": "origin",
    }

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        rays = profile.rays[0].size
        #: The last row has all hits of the latest frame, for a robot that needs room to brake.
        self.near: Points = np.empty((NEAR_FRAMES + 1, rays), dtype=complex)
        self.far: Points = np.empty((FAR_STEPS, rays), dtype=complex)
        #: For each row of `far`: the robot's position and the way it faced, and its ranges.
        self.places: Points = np.empty((FAR_STEPS, 2), dtype=complex)
        self.views: Floats = np.zeros((FAR_STEPS, len(profile.sensors)))
        self.frames, self.stood, self.steps = 0, 0, 0.0
        self.pose = Pose()
        self.forget()

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        if "places" not in snapshot:  # format 1
            snapshot = {**snapshot, "near": np.vstack([snapshot["near"], self.near[-1]])}
        super().restore(snapshot)

    def forget(self) -> None:
        """Begin anew, as the robot has been put down somewhere."""
        for points in (self.near, self.far, self.places):
            points.fill(_NOWHERE)
        self.origin, self.steps = self.pose, self.steps % 1

    def note(self, pose: Pose, ranges: Floats) -> float:
        """Remember a frame. Return its least range, which is NaN if any is invalid."""
        profile, body, position = self.profile, self.profile.body, pose.position
        moved = abs(position - self.pose.position)
        moved += abs(wrap(pose.heading - self.pose.heading)) * body.radius
        self.steps += min(1.0, max(0.1, moved / profile.step))  # standing forgets, but slowly
        self.stood = self.stood + 1 if moved < profile.step / 20 else 0
        self.frames += self.stood < PAUSE or self.stood % 10 == 0
        self.pose = pose
        row, facing = int(self.steps) % FAR_STEPS, cmath.rect(1, pose.heading)
        self.places[row], self.views[row] = (position, facing), ranges
        return _mark_hits(
            self.near,
            self.frames % NEAR_FRAMES,
            self.far[row],
            ranges,
            (NEAR if body.field else FAR) * body.reach,  # a single ray places even far hits well
            FAR * body.reach,
            profile.insets,
            *profile.rays,
            position,
            facing,
        )

    def in_the_way(self, start: Pose, path: list[complex], gaps: list[float]) -> bool:
        """Whether at some point a hit would be nearer than now, and within that point's gap."""
        radius = self.profile.body.radius
        return _approaches(self.near, start.position, np.array(path), np.array(gaps), radius)

    def behind(self, start: Pose, path: list[complex], gaps: list[float]) -> bool:
        """Like `in_the_way`, for reversing."""
        radius = self.profile.body.radius
        # A wall that is seen beside the robot may go on behind it, so the move counts from ahead.
        ahead = start.position + cmath.rect(1.2 * radius, start.heading)
        return _approaches(self.far, ahead, np.array(path), np.array(gaps), radius)

    def unseen(self, start: Pose, path: list[complex]) -> bool:
        """Whether a path leads onto floor that the robot has neither covered nor seen to be free.

        Out in the open, where nothing at all has been seen lately, any floor counts as free.
        """
        profile, body = self.profile, self.profile.body
        if self.far.real.min() > _NOWHERE / 2:
            return False
        centres = np.unique(path)[:, None]
        ahead = body.radius * np.exp(1j * np.angle(centres - start.position))
        rim = (centres + ahead * _LEADING_RIM).ravel()
        if self.steps < FIRST_STEPS:
            rim = rim[abs(rim - self.origin.position) > body.radius + ROOM_AT_START * body.reach]
        kept, slit = self.places[:, 0] != _NOWHERE, SLIT * body.reach
        offsets = (rim[:, None] - self.places[kept, 0]) / self.places[kept, 1]
        offsets = offsets[abs(offsets).min(axis=1) > body.radius + slit]
        origins, directions = profile.rays
        # By point, place and sensor, in that sensor's frame.
        seen = (offsets[:, :, None] - origins[:, 0]) / directions[:, 0]
        free = np.minimum(self.views[kept], body.reach) + profile.insets
        in_view = abs(seen.imag) < seen.real * math.tan(body.field / 2) + slit
        return not (in_view & (seen.real > 0) & (seen.real < free)).any(axis=(1, 2)).all()


@kernel
def _mark_hits(
    near: Points,
    row: int,
    far: Points,
    ranges: Floats,
    near_limit: float,
    far_limit: float,
    insets: Floats,
    origins: Points,
    directions: Points,
    position: complex,
    turn: complex,
) -> float:
    # A sensor does not say where in its field a thing is, so it is put on all three rays.
    seen = np.where(ranges < _NOWHERE, np.maximum(ranges, 0.0) + insets, _NOWHERE)
    hits = position + (origins + directions * seen.reshape(-1, 1)) * turn
    near[-1] = hits.ravel()
    near[row] = np.where((ranges < near_limit).reshape(-1, 1), hits, _NOWHERE).ravel()
    far[:] = np.where((ranges < far_limit).reshape(-1, 1), hits, _NOWHERE).ravel()
    return float(ranges.min())


@kernel
def _approaches(hits: Points, start: complex, path: Points, gaps: Floats, radius: float) -> bool:
    offsets, moves, radii = hits.ravel() - start, path - start, gaps + radius
    present = offsets.real**2 + offsets.imag**2
    near = present < (np.abs(moves) + radii).max() ** 2
    apart = np.abs(offsets[near] - moves.reshape(-1, 1))
    return bool((apart < np.minimum(np.sqrt(present[near]), radii.reshape(-1, 1))).any())
