"""The mountain car (RL-HNFP paper, section 4.1)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from dfql_ros.parameters import setting
from dfql_ros.spaces import Variable
from dfql_ros.tasks.classic import PAPER_WEIGHT, ClassicEnv, ClassicSettings, clip

WALL, VALLEY, GOAL, TOP_SPEED = -1.2, -0.5, 0.5, 0.07
ACTIONS = {"A1": (-1, 0, 1), "A2": (-1, 0, 1), "A3": (-10, -5, -1, 0, 1, 5, 10)}
#: With A2, a force beyond this becomes a full one.
DEAD_BAND = 0.1


@dataclass
class MountainCarSettings(ClassicSettings):
    actions: str = setting("A3", "The paper's set of actions.", choices=tuple(ACTIONS))
    starts: str = setting(
        "uniform",
        "Any position and velocity, or at rest at -0.5 and -1.2 in turn.",
        choices=("uniform", "alternate"),
    )


class MountainCar(ClassicEnv):
    """Rock an underpowered car out of a valley, by Sutton and Barto's equations.

    Inputs: position, from -1.2 to 0.5, and velocity, within 0.07.
    Action: a force, clipped to 1 either way.
    Reward: -1 a step; or equations 10 and 11, with distance and speed as shares of their ranges.
    End: at position 0.5.
    """

    settings: MountainCarSettings

    def describe(self) -> tuple[tuple[Variable, ...], Variable, Sequence[float]]:
        inputs = (
            Variable("position", WALL, GOAL, words=("left", "right")),
            Variable("velocity", -TOP_SPEED, TOP_SPEED, words=("leftward", "rightward")),
        )
        force = Variable("force", -1.0, 1.0, words=("left", "right"))
        return inputs, force, ACTIONS[self.settings.actions]

    def start(self) -> list[float]:
        if self.settings.starts == "alternate":
            return [(VALLEY, WALL)[self.cycles % 2], 0.0]
        return [self.rng.uniform(WALL, GOAL), self.rng.uniform(-TOP_SPEED, TOP_SPEED)]

    def advance(self, force: float) -> tuple[list[float], float, bool]:
        if self.settings.actions == "A2" and abs(force) > DEAD_BAND:
            force = math.copysign(1.0, force)
        position, velocity = self.state
        velocity += 0.001 * clip(force, 1.0) - 0.0025 * math.cos(3 * position)
        velocity = clip(velocity, TOP_SPEED)
        position = min(position + velocity, GOAL)
        if position <= WALL:
            position, velocity = WALL, 0.0
        reward = -1.0
        if self.settings.reward == "paper":
            distance = (GOAL - position) / (GOAL - WALL)
            nearness = math.exp(-distance if velocity > 0 else distance - 1)
            reward = PAPER_WEIGHT * (nearness + math.exp(abs(velocity) / TOP_SPEED))
        return [position, velocity], reward, position >= GOAL
