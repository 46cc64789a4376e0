"""The inverted pendulum (RL-HNFP paper, section 4.3)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from dfql_ros.parameters import setting
from dfql_ros.spaces import Variable
from dfql_ros.tasks.classic import PAPER_WEIGHT, ClassicEnv, ClassicSettings

PERIOD, GRAVITY = 0.02, 9.8
POLE_MASS, TOTAL_MASS, HALF_LENGTH = 0.1, 1.1, 0.5
CART_FRICTION, POLE_FRICTION = 0.0005, 0.000002
MAX_ANGLE, MAX_POSITION = math.radians(12), 2.4
#: As much as 200 steps of the worst way of staying up.
FALL_REWARD = -100.0


@dataclass
class InvertedPendulumSettings(ClassicSettings):
    episode_steps: int = setting(2000, "Steps after which a cycle is cut; the paper has 50,000.", 1)
    disturbance: float = setting(
        0.05, "Every input starts within this of 0. The paper's 0 needs no control.", 0, 0.2
    )


class InvertedPendulum(ClassicEnv):
    """Balance a pole on a cart, near the middle of a track, by equation 14 and Euler's method.

    Inputs: the pole's angle and angular velocity, and the cart's position and velocity.
    Action: a force, within 10 N.
    Reward: the mean of exp(-|angle|) and exp(-|position|), less 1, and -100 for a fall; or
    equation 15.
    End: a failure, beyond 12 degrees or 2.4 m. Lasting until the cycle is cut is a success.
    """

    settings: InvertedPendulumSettings
    ends_in_success = False

    def describe(self) -> tuple[tuple[Variable, ...], Variable, Sequence[float]]:
        sides, ways = ("left", "right"), ("leftward", "rightward")
        inputs = (
            Variable("angle", -MAX_ANGLE, MAX_ANGLE, "rad", sides),
            Variable("angular_velocity", -3.0, 3.0, "rad/s", ways),
            Variable("position", -MAX_POSITION, MAX_POSITION, "m", sides),
            Variable("velocity", -3.0, 3.0, "m/s", ways),
        )
        return inputs, Variable("force", -10.0, 10.0, "N", sides), (-10, -5, 0, 5, 10)

    def start(self) -> list[float]:
        return [self.settings.disturbance * self.rng.uniform(-1, 1) for _ in range(4)]

    def advance(self, force: float) -> tuple[list[float], float, bool]:
        angle, spin, position, velocity = self.state
        sine, cosine, moment = math.sin(angle), math.cos(angle), POLE_MASS * HALF_LENGTH
        friction = math.copysign(CART_FRICTION, velocity) if velocity else 0.0
        push = (force + moment * spin**2 * sine - friction) / TOTAL_MASS
        torque = GRAVITY * sine - cosine * push - POLE_FRICTION * spin / moment
        spin_rate = torque / (HALF_LENGTH * (4 / 3 - POLE_MASS * cosine**2 / TOTAL_MASS))
        acceleration = push - moment * spin_rate * cosine / TOTAL_MASS
        angle, spin = angle + PERIOD * spin, spin + PERIOD * spin_rate
        position, velocity = position + PERIOD * velocity, velocity + PERIOD * acceleration

        fell = abs(angle) > MAX_ANGLE or abs(position) > MAX_POSITION
        nearness = math.exp(-abs(angle)) + math.exp(-abs(position))
        if self.settings.reward == "paper":
            righting = min(angle, velocity, -spin) >= 0 or max(angle, velocity, -spin) <= 0
            reward = PAPER_WEIGHT * nearness if righting else 0.0
        else:
            reward = FALL_REWARD if fell else nearness / 2 - 1
        return [angle, spin, position, velocity], reward, fell
