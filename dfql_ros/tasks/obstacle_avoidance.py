"""Obstacle avoidance (thesis section 4.6)."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from dfql_ros.parameters import setting
from dfql_ros.spaces import Floats, Variable
from dfql_ros.tasks.behaviour import Behaviour, BehaviourSettings, Move, Senses, proximity_input

#: Each input, and how far to the left of straight ahead it looks, deg.
SENSORS = {
    "left": 90,
    "front_left": 45,
    "ahead_left": 10,
    "ahead_right": -10,
    "front_right": -45,
    "right": -90,
}
DETECTED = 0.2
#: Of the sum of the six proximities: the level of a collision, and the fall that is a retreat.
COLLISION, RETREAT = 2.0, 0.1
#: One side is the more crowded when its proximities add up to this much more.
LOPSIDED = 0.1


@dataclass
class AvoidanceSettings(BehaviourSettings):
    reward: str = setting(
        "sound",
        "`sound` pays for driving on; `printed`, the thesis's, for any retreat from an obstacle.",
        choices=("sound", "printed"),
    )
    wander: float = setting(
        4.0,
        "Deviation of the forward reflex's random turn in a step, deg; the thesis has 0.",
        0,
        10,
    )


class ObstacleAvoidance(Behaviour):
    """Roam, and steer clear of whatever comes into sight.

    Inputs: the six front proximities, from 0 to 1.
    Action: the speeds of the two wheels, from -1 to 1; 1 is one step's length in a step.
    Reward, `sound`: -1 for a failure; else 0.1 times the forward speed, doubled in reverse,
    less 0.1 for standing still or for turning to the more crowded side.
    Reward, `printed`: 1 if the proximities' sum falls by 0.1; else -1 for a failure; else 0.
    Failure: the proximities add up to more than 2, or the safety filter refused the move.
    Reflex: forward while no proximity reaches 0.2; a turn to free space after a refusal.
    Episodes are 1000 steps, and follow each other without a reset.
    """

    settings: AvoidanceSettings
    inputs = tuple(map(proximity_input, SENSORS))
    outputs = tuple(
        Variable(name, -1.0, 1.0, words=("back", "forward"))
        for name in ("left_wheel", "right_wheel")
    )
    actions = tuple(itertools.product((1, 0, -1), repeat=2))
    default_arena = "pen"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.sensors = [self.profile.sensor_towards(degrees) for degrees in SENSORS.values()]

    def observe(self, senses: Senses) -> Floats:
        return senses.proximity.take(self.sensors)

    def move(self, action: Floats) -> Move:
        left, right = action.tolist()
        turn = (left - right) * self.profile.step / self.profile.body.wheel_base
        return Move((left + right) / 2, math.degrees(turn))

    def failed(self, senses: Senses) -> bool:
        return self._crowding(senses) > COLLISION

    def reward(self, before: Senses, action: Floats, after: Senses) -> float:
        if after.blocked:
            return -1.0
        if self.settings.reward == "printed":
            retreated = self._crowding(before) - self._crowding(after) >= RETREAT
            return 1.0 if retreated else -float(self.failed(after))
        if self.failed(after):
            return -1.0
        speed, turn = after.driven
        near = self.observe(before).tolist()
        lean = sum(near[3:]) - sum(near[:3])
        # Only steps with something in sight are paid, which would make it pay to circle a post.
        lingers = (turn * lean > 0 and abs(lean) > LOPSIDED) or not (speed or turn)
        # Reversing costs more than winning the ground back earns, so rocking never pays.
        return 0.1 * (min(speed, 2 * speed) - lingers)

    def reflex(self, senses: Senses, failed: bool) -> Move | None:
        escape = super().reflex(senses, failed)
        if escape is None and max(self.observe(senses).tolist()) < DETECTED:
            # Dead straight runs between the same few walls would settle into a loop.
            return Move(1.0, self.rng.normal(0.0, self.settings.wander))
        return escape

    def _crowding(self, senses: Senses) -> float:
        return float(sum(self.observe(senses).tolist()))


def indices(states: Floats, rewards: Floats) -> dict[str, Floats]:
    """Return I, L+ and L- (section 4.6.2) after each of a learner's steps, one a row.

    They are running means: of the proximities' sum, and of the moves rewarded and punished.
    """
    steps = np.arange(1, len(rewards) + 1)
    series = {"I": states.sum(axis=1), "L+": rewards > 0, "L-": rewards < 0}
    return {name: np.cumsum(values) / steps for name, values in series.items()}
