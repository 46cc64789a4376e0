"""Goal seeking (RL-HNFP paper, section 4.4)."""

import cmath
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from dfql_ros.errors import InputError
from dfql_ros.parameters import setting
from dfql_ros.robots.geometry import Pose, wrap
from dfql_ros.robots.profile import REFERENCE_STEP, Body
from dfql_ros.spaces import Floats, Variable
from dfql_ros.tasks.behaviour import Behaviour, BehaviourSettings, Move, Senses, proximity_input
from dfql_ros.tasks.classic import PAPER_WEIGHT, reward_setting

FULL_POWER = 20.0
POWERS = (-10, 0, 10, 20)
#: That of a Khepera I, whose wheel travels one step at full power. Every robot turns alike, deg.
TURN_PER_POWER = math.degrees(REFERENCE_STEP / Body.wheel_base) / FULL_POWER
#: In steps: the goal's radius, the farthest goal told apart, and the nearest random start.
ARRIVED, FARTHEST, NEAREST_START = 5.0, 100.0, 25.0
FAILURE_COST = 20.0
#: The directions, in degrees to the left, whose sensors make up each proximity.
GROUPS = {"left": (90, 45), "ahead": (10, -10), "right": (-45, -90), "behind": (170, -170)}
START_ATTEMPTS = 1000


@dataclass
class GoalSeekingSettings(BehaviourSettings):
    episode_steps: int = setting(300, "Control steps in an episode, at most.", 1)
    reward: str = reward_setting()
    starts: str = setting(
        "anywhere",
        "A simulator's starts: random; random with the straight way barred; or the arena's.",
        choices=("anywhere", "barred", "arena"),
    )


class GoalSeeking(Behaviour):
    """Drive to a goal that odometry locates, round whatever is in the way.

    Inputs: the goal's distance, in steps, and its bearing; the proximities on four sides.
    Action: the power of each wheel, within 20. Rules choose among pairs that make headway.
    Reward: the steps gained on the goal, less 1, and less 20 for a failure; or equation 16.
    Failure: the safety filter refused the move. The robot then turns to free space.
    Start: see `starts`. At the arena's, every other episode faces a quarter turn to the left.
    End: within 5 steps of the goal, which is 4 cm for a Khepera I.
    """

    settings: GoalSeekingSettings
    goal: complex
    inputs = (
        Variable("goal_distance", 0.0, FARTHEST, "steps", ("near", "far")),
        Variable("goal_bearing", -180.0, 180.0, "deg", ("left", "right")),
        *map(proximity_input, GROUPS),
    )
    outputs = tuple(
        Variable(name, -FULL_POWER, FULL_POWER, words=("backward", "forward"))
        for name in ("left_wheel", "right_wheel")
    )
    actions = tuple((left, right) for left in POWERS for right in POWERS if left + right > 0)
    default_arena = "square_with_obstacle"
    episodic = True
    persistent = {"started": "started"}

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if self.arena.goal is None:
            raise InputError(f"{self.arena.name}: goal seeking needs an arena with a 'goal'")
        self.groups = np.array(
            [[self.profile.sensor_towards(degrees) for degrees in pair] for pair in GROUPS.values()]
        )
        self.started = 0

    def observe(self, senses: Senses) -> list[float]:
        sides = map(max, senses.proximity.take(self.groups).tolist())
        distance = min(self._distance(senses), FARTHEST)
        return [distance, math.degrees(self._bearing(senses)), *sides]

    def move(self, action: Floats) -> Move:
        left, right = action.tolist()
        return Move((left + right) / (2 * FULL_POWER), (left - right) * TURN_PER_POWER)

    def reward(self, before: Senses, action: Floats, after: Senses) -> float:
        if self.settings.reward == "paper":
            pay = math.exp(-self._distance(after) / FARTHEST) + math.exp(-abs(self._bearing(after)))
            return PAPER_WEIGHT * pay * (1 - float(after.proximity.max()))
        return self._distance(before) - self._distance(after) - 1 - FAILURE_COST * after.blocked

    def succeeded(self, senses: Senses) -> bool:
        return self._distance(senses) < ARRIVED

    def next_start(self) -> Pose:
        self.started += 1
        if self.settings.starts == "arena":
            return self.arena.start.moved(0.0, 0.0 if self.started % 2 else math.pi / 2)
        low, high = self.arena.bounds
        for _ in range(START_ATTEMPTS):
            point = complex(*self.rng.uniform((low.real, low.imag), (high.real, high.imag)))
            if self._may_start_at(point):
                return Pose(point.real, point.imag, self.rng.uniform(-math.pi, math.pi))
        return self.arena.start  # the arena has no such place

    def _may_start_at(self, point: complex) -> bool:
        body, steps = self.profile.body, abs(self.goal - point) / self.profile.step
        if steps < NEAREST_START or self.arena.clearance(point) < body.radius + body.reach / 2:
            return False
        way = np.linspace(point, self.goal, int(steps))
        barred = (self.arena.clearance(place) < body.radius for place in way)
        return self.settings.starts == "anywhere" or any(barred)

    def _distance(self, senses: Senses) -> float:
        return abs(self.goal - senses.pose.position) / self.profile.step

    def _bearing(self, senses: Senses) -> float:
        """Return how far to the right the goal lies, rad."""
        return wrap(senses.pose.heading - cmath.phase(self.goal - senses.pose.position))
