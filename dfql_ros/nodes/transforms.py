"""A lidar's mounting, from the static transforms of TF."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from dfql_ros.robots.profile import Lidar
from dfql_ros.spaces import Floats


class StaticTransforms:
    def __init__(self) -> None:
        #: For each frame: its parent, and its pose there as a homogeneous matrix.
        self._parents: dict[str, tuple[str, Floats]] = {}

    def add(self, transforms: Iterable[Any]) -> None:
        """Take `geometry_msgs/TransformStamped` messages."""
        for each in transforms:
            parent, child = each.header.frame_id.lstrip("/"), each.child_frame_id.lstrip("/")
            self._parents[child] = parent, _matrix(each.transform)

    def mounting(self, lidar: Lidar, frame: str, base: str) -> Lidar | None:
        """Return the lidar as it is mounted on `base`, if the two frames are connected."""
        (root, scanner), (base_root, body) = self._from_root(frame), self._from_root(base)
        if root != base_root or not frame or not np.isfinite(scanner + body).all():
            return None
        pose = np.linalg.solve(body, scanner).round(6).tolist()
        heading = math.atan2(pose[1][0], pose[0][0])
        return dataclasses.replace(
            lidar, x=pose[0][3], y=pose[1][3], heading=heading, upside_down=pose[2][2] < 0
        )

    def _from_root(self, frame: str) -> tuple[str, Floats]:
        frame, pose = frame.lstrip("/"), np.eye(4)
        for _ in self._parents:  # no chain is longer, and a loop ends here
            if frame in self._parents:
                frame, step = self._parents[frame]
                pose = step @ pose
        return frame, pose


def _matrix(transform: Any) -> Floats:
    q, t = transform.rotation, transform.translation
    cross = np.array([[0, -q.z, q.y], [q.z, 0, -q.x], [-q.y, q.x, 0]])
    norm = q.w**2 + q.x**2 + q.y**2 + q.z**2 or math.nan
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * (q.w * cross + cross @ cross) / norm
    matrix[:3, 3] = t.x, t.y, t.z
    return matrix
