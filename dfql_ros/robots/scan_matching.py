"""Checking that scans change as the odometry says that the robot moves."""

import cmath
import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from dfql_ros.robots.driver import Fault
from dfql_ros.robots.geometry import Pose, wrap
from dfql_ros.robots.lidar import Scan
from dfql_ros.robots.profile import Lidar, Profile
from dfql_ros.spaces import Floats

#: Two scans are compared once they are so many steps or radians apart.
BASELINE, BASELINE_TURN = 1.5, 0.6
#: Another explanation counts if it leaves less than this share of the misfit, and this much less.
BETTER_SHARE, BETTER_BY = 0.7, 0.11
#: So many echoes are compared, at most and at least.
MOST_POINTS, FEWEST_POINTS = 120, 15


def misfit(before: Scan, after: Scan, motion: Pose, lidar: Lidar, scale: float) -> float:
    """Return how badly a motion and a mounting explain the second scan's echoes, from 0 to 1.

    An echo that is off by `scale` counts fully. The turn is known only roughly, as wheels slip
    and stamps are off, so the best one near it is taken.
    """
    (echoed,) = np.nonzero(np.isfinite(before.ranges))
    echoed = echoed[:: math.ceil(len(echoed) / MOST_POINTS) or 1]
    sign = -1 if lidar.upside_down else 1
    points = before.ranges[echoed] * np.exp(1j * sign * before.angles[echoed])
    moved = lidar.pose.inverse().compose(motion).compose(lidar.pose)
    points = (points - moved.position) * cmath.rect(1, -moved.heading)
    slack = 0.12 + 0.3 * abs(motion.heading)
    beams, within = after.beams_towards(
        sign * (np.angle(points) + np.arange(-slack, slack, 0.015)[:, None])
    )
    # A point falls between beams, whose ranges differ widely on a wall that is seen askew.
    around = np.array([np.roll(after.ranges, shift) for shift in (-1, 0, 1)])
    least, most = around.min(axis=0)[beams], around.max(axis=0)[beams]
    errors = np.where(within, abs(np.clip(abs(points), least, most) - abs(points)), math.nan)
    compared = np.isfinite(errors).sum(axis=1)
    totals = np.nansum(np.minimum(errors / (scale + 0.02 * abs(points)), 1.0), axis=1)
    enough = compared >= max(FEWEST_POINTS, len(points) / 3)
    return float((totals[enough] / compared[enough]).min(initial=1.0))


def remounted(lidar: Lidar, degrees: Sequence[int]) -> list[Lidar]:
    """Return the lidar turned by each angle, first as it stands and then the other way up."""
    return [
        dataclasses.replace(lidar, heading=wrap(lidar.heading + math.radians(by)), upside_down=down)
        for down in (lidar.upside_down, not lidar.upside_down)
        for by in degrees
    ]


class MotionCheck:
    """Finds a lidar that is mounted another way than it is said to be, and wheels that spin.

    A bare corridor fits every explanation alike, and a person beside it is too little to count.
    """

    def __init__(self, profile: Profile) -> None:
        assert profile.lidar
        self.lidar, self.baseline = profile.lidar, BASELINE * profile.step
        self._mountings = remounted(profile.lidar, range(0, 360, 45))
        self.forget()

    def forget(self) -> None:
        self._reference: tuple[Scan, Pose] | None = None
        #: The explanation that fitted better last time: an index of `_mountings`, or -1 for rest.
        self._suspect = 0

    def check(self, echoes: Scan, pose: Pose) -> tuple[Fault, str]:
        """Return a fault and its likely cause, once two comparisons have disagreed."""
        before, start = self._reference = self._reference or (echoes, pose)
        motion = start.inverse().compose(pose)
        if abs(motion.position) < self.baseline and abs(motion.heading) < BASELINE_TURN:
            return Fault.NONE, ""
        self._reference = echoes, pose
        told = misfit(before, echoes, motion, self.lidar, self.baseline)
        others = [
            misfit(before, echoes, motion, each, self.baseline) for each in self._mountings[1:]
        ]
        misfits = np.array(
            [told, *others, misfit(before, echoes, Pose(), self.lidar, self.baseline)]
        )
        best, suspect = self._simplest(misfits), self._suspect
        if not beats(misfits[best], told):
            if beats(told, misfits[suspect]):
                self._suspect = 0
            return Fault.NONE, ""
        self._suspect = best
        if not suspect or (suspect < 0) != (best < 0):
            return Fault.NONE, ""
        if best < 0:
            return Fault.STALLED, (
                "stands still while the wheels turn; they spin against something that the lidar "
                "cannot see, or the lidar has frozen"
            )
        seeming = self._mountings[best]
        way_up = "upside down" if seeming.upside_down else "upright"
        return Fault.BLIND, (
            f"does not move as the wheels do; the lidar seems to be {way_up}, with its angle 0 at "
            f"about {math.degrees(seeming.heading):.0f} degrees, so run `dfql check`"
        )

    def _simplest(self, misfits: Floats) -> int:
        """Return the best explanation. Of two that are nearly as good, rest, or the same way up."""
        handicaps = np.repeat([1.1, 1.2, 1.0], [len(self._mountings) // 2] * 2 + [1])
        best = int((misfits * handicaps).argmin())
        return best if best < len(self._mountings) else -1


def beats(misfit: float, other: float) -> bool:
    """Whether one explanation is clearly better than another."""
    return misfit < min(BETTER_SHARE * other, other - BETTER_BY)
