"""Cart centering (RL-HNFP paper, section 4.2)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from dfql_ros.errors import InputError
from dfql_ros.parameters import setting
from dfql_ros.spaces import Variable
from dfql_ros.tasks.classic import PAPER_WEIGHT, ClassicEnv, ClassicSettings, clip

PERIOD, MASS = 0.02, 2.0
ACTIONS = {
    "F1": (-150, -75, -50, -30, -20, -10, -5, 0, 5, 10, 20, 30, 50, 75, 150),
    "F2": (-150, -75, 0, 75, 150),
}
#: The cart is parked when both inputs are within this share of the limit.
PARKED = 0.05


@dataclass
class CartCenteringSettings(ClassicSettings):
    actions: str = setting("F1", "The paper's set of actions.", choices=tuple(ACTIONS))
    limit: float = setting(3.0, "Limit of position and velocity; the paper has 3 and 10.", 1, 100)
    start: float = setting(3.0, "Distance from the centre at which a cycle starts, m.")
    stretch: float = setting(
        1.0, "The track is this many times longer, and position is read to scale.", 0.1, 100
    )


class CartCentering(ClassicEnv):
    """Park a cart in the middle of a track, by equation 12. The track's ends stop it dead.

    Inputs: position, divided by `stretch`, and velocity, both within `limit`.
    Action: a force, within 150 N.
    Reward: -1 a step; or equation 13, with distance and speed as shares of the limit.
    Start: at rest, `start` to the right and to the left in turn.
    End: both inputs are within 5% of the limit.
    """

    settings: CartCenteringSettings

    def describe(self) -> tuple[tuple[Variable, ...], Variable, Sequence[float]]:
        limit, start = self.settings.limit, self.settings.start
        if start > (end := limit * self.settings.stretch) * 1.001:
            raise InputError(f"task.start is {start:g}, and the track ends at {end:g}")
        inputs = (
            Variable("position", -limit, limit, "m", ("left", "right")),
            Variable("velocity", -limit, limit, "m/s", ("leftward", "rightward")),
        )
        force = Variable("force", -150.0, 150.0, "N", ("left", "right"))
        return inputs, force, ACTIONS[self.settings.actions]

    def start(self) -> list[float]:
        settings = self.settings
        return [clip((-1) ** self.cycles * settings.start / settings.stretch, settings.limit), 0.0]

    def advance(self, force: float) -> tuple[list[float], float, bool]:
        limit = self.settings.limit
        position, velocity = self.state
        position += PERIOD * velocity / self.settings.stretch
        velocity = clip(velocity + PERIOD * force / MASS, limit)
        if abs(position) > limit:
            position, velocity = clip(position, limit), 0.0 if position * velocity > 0 else velocity
        reward = -1.0
        if self.settings.reward == "paper":
            pay = math.exp(-abs(position) / limit) + math.exp(abs(velocity) / limit)
            reward = PAPER_WEIGHT * pay if position * velocity < 0 else 0.0
        return [position, velocity], reward, max(abs(position), abs(velocity)) < PARKED * limit
