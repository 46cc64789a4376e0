"""The plain data from which a run is diagnosed and drawn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.text_names import Wording
from dfql_ros.spaces import Floats, Spaces

Points = NDArray[np.complex128]

#: No trend is read from fewer episodes, or runs of steps, than this.
FEWEST_STRETCHES = 6


@dataclass(frozen=True)
class Scene:
    """A robot and its arena, in metres, with points as x + yj."""

    #: The walls, then the obstacles; none where the robot's surroundings are not known.
    polygons: tuple[Points, ...]
    goal: complex | None
    radius: float
    reach: float
    #: Where each sensor's axis leaves the rim, and its direction, in the robot's frame.
    rims: Points
    directions: Points

    def rays(self, pose: list[float], proximity: list[float]) -> tuple[Points, Points]:
        """Return where the sensors' rays start and end, in the arena's frame."""
        position, turn = complex(*pose[:2]), np.exp(1j * pose[2])
        ends = self.rims + self.directions * self.reach * (1 - np.array(proximity))
        return position + turn * self.rims, position + turn * ends

    def strokes(self, poses: Floats) -> list[Points]:
        """Return a trail's positions, cut wherever the robot was put somewhere else."""
        points = poses[:, 0] + 1j * poses[:, 1]
        cuts = np.flatnonzero(np.abs(np.diff(points)) > self.reach) + 1
        return np.split(points, cuts) if len(points) else []


@dataclass(frozen=True, eq=False)
class Record:
    """A controller, and the episode log of the run that made it. Tables hold the latest steps."""

    rule_base: RuleBase
    parameters: dict[str, Any]
    #: The inputs' lows and highs as the task states them; a learner may have narrowed its own.
    stated_range: Floats
    #: None for a task without a robot.
    scene: Scene | None
    steps: int
    #: The finished episodes, and the one under way.
    finished: list[dict[str, Any]]
    current: dict[str, Any]
    #: A row for every step: the inputs; and x, y and heading.
    states: Floats
    trail: Floats
    #: A row for every step that the learner chose: inputs, action, reward and failure.
    decisions: Floats
    #: For each of those rows, whether the action was not the controller's own.
    exploring: NDArray[np.bool_]

    @property
    def spaces(self) -> Spaces:
        return self.rule_base.spaces

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.rule_base)

    @cached_property
    def stretches(self) -> tuple[str, list[dict[str, Any]]]:
        """The name and the records of the spans by which progress is judged.

        They are episodes. But a robot's can take minutes, so where an episode is only a length
        of time, with no goal, they are at first runs of the latest steps.
        """
        has_goal = any(one["success"] is not None for one in [*self.finished, self.current])
        if not self.scene or has_goal or len(self.finished) >= FEWEST_STRETCHES:
            return "episode", self.finished
        length = 100
        count = len(self.decisions) // length
        spans = self.decisions[: count * length, -2:].reshape(count, length, 2).sum(axis=1)
        return f"{length} steps", [
            {"learner_steps": length, "reward": reward, "failures": failures, "success": None}
            for reward, failures in spans.tolist()
        ]

    @cached_property
    def strokes(self) -> list[Points]:
        return self.scene.strokes(self.trail) if self.scene else []


class Step(NamedTuple):
    """The learner's latest step, as it tells the inspector. Poses are x, y and heading."""

    steps: int
    state: list[float]
    #: None while a reflex drives.
    action: list[float] | None
    pose: list[float]
    odometry: list[float]
    proximity: list[float]
    goal: list[float] | None
    learning: bool
    needs_help: str
    #: The action is not the controller's own.
    exploring: bool = False
