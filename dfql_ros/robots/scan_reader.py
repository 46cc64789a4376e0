"""Making sense of a real lidar's scans, by what its earlier ones showed."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from dfql_ros.robots.geometry import Points, Pose
from dfql_ros.robots.lidar import LastEchoes, Scan, beams_of, resolved, sector_ranges
from dfql_ros.robots.profile import Profile
from dfql_ros.spaces import Floats

#: The robot's own parts are learned from so many first scans, as their echoes come and go.
FIRST_SCANS = 5
#: Echoes that lie this close together are of one thing, m.
SAME_THING = 0.035
#: If this share of the beams had an echo well within range, they cannot all be clear next.
CANNOT_VANISH = 0.05


class ScanReader:
    """Points are in the lidar's frame here."""

    def __init__(self, profile: Profile) -> None:
        assert profile.lidar
        self.profile, self.lidar = profile, profile.lidar
        self.own_parts: Points = np.empty(0, dtype=complex)
        #: The last scan, with a distance, inf or NaN in each beam; and with its echoes alone.
        self.scan: Scan | None = None
        self.echoes: Scan | None = None
        #: Why the last scan cannot be believed, and what else is worth a warning.
        self.trouble = self.notice = ""
        #: For each sector, whether the lidar has ever shown that it can see there.
        self.proven = np.zeros(len(profile.sensors), dtype=bool)
        self.ends_moved = self.sends_inf = False
        self._scans = 0
        self._span = math.nan
        self._taken_at = Pose()
        self._last_echoes = LastEchoes(self.lidar)

    def forget(self) -> None:
        """The robot has been carried somewhere else."""
        self._last_echoes.forget()

    def take(self, scan: Scan, pose: Pose) -> None:
        """Take a scan, and the pose at which it was made."""
        self.scan = self.echoes = None
        self.trouble = self.notice = ""
        usable = math.isfinite(scan.angle_min + scan.angle_increment) and scan.range_max > 0
        if not (usable and scan.angle_increment and len(scan.ranges)):
            return
        scan = self._whole(scan)
        ranges, beams = scan.ranges, beams_of(self.profile, scan)
        echoed = (ranges > 0) & (ranges >= scan.range_min) & (ranges <= scan.range_max)
        clear = ranges > scan.range_max
        self.sends_inf |= bool(clear.any())
        own = self._own(scan, echoed, beams.to_rim)
        echoed &= ~own
        near = np.count_nonzero(abs(self._last_echoes.seen_from(pose)) < 0.8 * scan.range_max)
        if clear.any() and not echoed.any() and near > CANNOT_VANISH * len(ranges):
            self.trouble = "shows nothing at all, though walls were in sight; has the lidar failed?"
            return
        self.echoes = scan._replace(ranges=np.where(echoed, ranges, math.nan))
        self.proven |= (beams.members & (echoed | clear)).any(axis=1)
        if (inside := echoed & (ranges < beams.to_rim - SAME_THING)).any():
            bearing = cmath.phase(beams.directions[inside][0])
            self.notice = (
                f"has an echo inside the robot's radius, at {math.degrees(bearing):.0f} degrees"
            )
        # A lidar that says `inf` for no echo means something else by NaN.
        scan = scan._replace(ranges=np.where(own, math.nan, ranges))
        distances = resolved(self.profile, scan, nan_is_clear=not self.sends_inf).ranges
        distances = np.fmin(distances, self._last_echoes.update(self.echoes, beams, pose))
        self.scan, self._taken_at = scan._replace(ranges=np.where(own, math.nan, distances)), pose

    def ranges(self, pose: Pose) -> tuple[Floats, bool]:
        """Return the sectors' ranges from where the robot is now, and whether it sees behind."""
        rear = self.profile.rear_sensors
        if self.scan is None:
            return np.full(len(rear), math.nan), False
        # A scan can be most of a step old, and the robot may have turned by 20 degrees since.
        ranges = sector_ranges(self.profile, self.scan, self._taken_at.inverse().compose(pose))
        unseen = rear & np.isnan(ranges)
        sees_behind = bool(rear.any() and self.proven[rear].all() and not unseen.any())
        return np.where(unseen, math.inf, ranges), sees_behind

    def _whole(self, scan: Scan) -> Scan:
        """Put back the ends of a turn, for a driver that cuts off those that have no echo."""
        step = abs(scan.angle_increment)
        span, before = step * len(scan.ranges), self._span
        self._span = span
        self.ends_moved |= abs(span - before) > 3 * step
        missing = round((math.tau - span) / step)
        if not ((self.lidar.trims or self.ends_moved) and 0 < missing < 100_000):
            return scan
        return scan._replace(ranges=np.append(scan.ranges, np.zeros(missing)))

    def _own(self, scan: Scan, echoed: NDArray[np.bool_], to_rim: Floats) -> NDArray[np.bool_]:
        """Return which beams end on the robot's own parts.

        Those are the things within its radius at the start, unless they go on outside it.
        """
        too_near = scan.ranges == -math.inf
        (seen,) = np.nonzero(echoed | too_near)
        distances = np.where(too_near, max(scan.range_min, self.lidar.range_min), scan.ranges)[seen]
        points = distances * np.exp(1j * scan.angles[seen])
        self._scans += bool(len(seen))
        if len(seen) and self._scans <= FIRST_SCANS:
            outside = ~too_near[seen] & (distances >= to_rim[seen])
            edges = abs(distances - np.roll(distances, 1)) > SAME_THING
            things = edges.cumsum() % max(1, edges.sum())  # the last goes on into the first
            if outside.any() or (scan.ranges > scan.range_max).any():  # else the lidar is covered
                self.own_parts = np.append(
                    self.own_parts, points[~np.isin(things, things[outside])]
                )
        own = np.zeros(len(scan.ranges), dtype=bool)
        near = distances < to_rim[seen] + self.lidar.range_min
        apart = abs(points[near, None] - self.own_parts).min(axis=1, initial=math.inf)
        own[seen[near]] = apart < SAME_THING / 2
        return own
