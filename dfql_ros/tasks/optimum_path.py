"""The optimum path out of an office (thesis section 6.2)."""

import cmath
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from dfql_ros.errors import InputError
from dfql_ros.parameters import setting
from dfql_ros.robots.geometry import wrap
from dfql_ros.spaces import Floats, Variable
from dfql_ros.tasks.behaviour import Behaviour, BehaviourSettings, Senses

#: The centres and the half width of the three receptive fields of equation 6.1.
FIELDS, FIELD_WIDTH = (0.2, 0.5, 0.8), 0.45
SHARPEST = 20.0
#: The thesis's d_k of 300 counts, as a proximity.
TOO_NEAR = 300 / 1023
#: The goal is reached within this share of the sensors' reach.
ARRIVED = 0.6
AVOIDING, SEEKING = 0.9, 0.1
#: Bearings, deg: beyond the first the goal pulls no harder, and within the second it is faced.
PULL, FACING = 60.0, 30.0
#: The bias expects to lose this much in each step of a straight line to the goal.
HOPED_COST = 0.3


@dataclass
class PathSettings(BehaviourSettings):
    episode_steps: int = setting(500, "Control steps in an episode, at most.", 1)


def coarse_code(value: float) -> list[float]:
    """Equation 6.1, for a value between 0 and 1."""
    return [max(0.0, 1 - ((value - centre) / FIELD_WIDTH) ** 2) for centre in FIELDS]


class OptimumPath(Behaviour):
    """Find a short path, clear of the walls, from the arena's start to its goal.

    Inputs: x and y within the arena's bounds, and the goal's bearing from the robot, each coarse
    coded into three numbers from 0 to 1. They come from odometry; the learner sees no ranges.
    Action: the turn in a step, from 20 degrees left to 20 right.
    Reward (equations 6.2 and 6.3): minus the goal's bearing over 180 degrees; and -3 for a
    failure, or else minus the highest proximity if that is above 0.29.
    Failure: the safety filter refused the move, which is the thesis's virtual collision.
    Reflex: after a failure it turns to free space, and makes one step.
    Bias (equation 6.5): 0.9 of a turn around obstacles and 0.1 of the turn to the goal.
    An episode begins at the start, and ends at the goal or after 500 steps.
    """

    settings: PathSettings
    inputs = tuple(
        Variable(name, 0.0, 1.0)
        for names in (
            ("x_low", "x_middle", "x_high"),
            ("y_low", "y_middle", "y_high"),
            ("goal_left", "goal_ahead", "goal_right"),
        )
        for name in names
    )
    outputs = (Variable("turn", -SHARPEST, SHARPEST, "deg", ("left", "right")),)
    actions = (-20, -10, 0, 10, 20)
    default_arena = "office"
    default_prior = "builtin"
    episodic = True
    goal: complex
    persistent = {"skirting": "skirting"}

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if self.arena.goal is None:
            raise InputError(f"{self.arena.name}: optimum_path needs an arena with a `goal`")
        self.corner, far_corner = self.arena.bounds
        self.size = far_corner - self.corner
        self.sensors = [self.profile.sensor_towards(a) for a in (90, 45, 10, -10, -45, -90)]
        #: The bias keeps an obstacle on the left (1) or the right (-1), or has none to go round.
        self.skirting = 0

    def observe(self, senses: Senses) -> list[float]:
        offset = senses.pose.position - self.corner
        x, y = offset.real / self.size.real, offset.imag / self.size.imag
        return [*coarse_code(x), *coarse_code(y), *coarse_code(0.5 + self._bearing(senses) / 360)]

    def reward(self, before: Senses, action: Floats, after: Senses) -> float:
        nearest = max(after.proximity.tolist())
        crowding = 3.0 if after.blocked else nearest if nearest > TOO_NEAR else 0.0
        return -crowding - abs(self._bearing(after)) / 180

    def succeeded(self, senses: Senses) -> bool:
        return abs(self.goal - senses.pose.position) < ARRIVED * self.profile.body.reach

    def advise(self, senses: Senses) -> tuple[Floats, float]:
        bearing = self._bearing(senses)
        seeking = min(max(bearing, -PULL), PULL)
        turn = AVOIDING * self._avoiding_turn(senses, bearing) + SEEKING * seeking
        steps = abs(self.goal - senses.pose.position) / self.profile.step
        return np.array([min(max(turn, -SHARPEST), SHARPEST)]), -HOPED_COST * steps

    def _avoiding_turn(self, senses: Senses, bearing: float) -> float:
        """Go round an obstacle until the robot faces the goal again.

        Merely turning away from it would circle in a recess for ever.
        """
        near: list[float] = senses.proximity.take(self.sensors).tolist()
        left, right = near[:3], near[:2:-1]
        if abs(bearing) < FACING and max(near[1:5]) < TOO_NEAR:
            self.skirting = 0
        elif not self.skirting and max(near[1:5]) >= TOO_NEAR:
            self.skirting = 1 if sum(left) > sum(right) else -1
        side, diagonal, _ = left if self.skirting > 0 else right
        crowding = max(side, 1.6 * diagonal) + 2 * max(near[2:4])
        return self.skirting * (crowding - TOO_NEAR) * 2.5 * SHARPEST

    def _bearing(self, senses: Senses) -> float:
        """Return how far to the right of straight ahead the goal lies, deg."""
        pose = senses.pose
        return math.degrees(wrap(pose.heading - cmath.phase(self.goal - pose.position)))
