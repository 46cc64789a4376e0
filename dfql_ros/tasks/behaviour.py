"""What a robot behaviour is: inputs, actions, a reward, and the reflexes around them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dfql_ros.errors import InputError
from dfql_ros.parameters import setting
from dfql_ros.robots.arena import Arena
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.profile import Profile
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, Spaces, Variable

TURN = Variable("turn", -30.0, 30.0, "deg", ("left", "right"))


def proximity_input(name: str) -> Variable:
    return Variable(name, 0.0, 1.0, words=("far", "near"))


class Move(NamedTuple):
    """One step: its length, in ordinary steps of the robot, and its turn to the right, deg."""

    length: float
    turn: float


class Senses(NamedTuple):
    """All that a behaviour knows: only what a real robot gives."""

    #: For each of the profile's sensors, 1 - distance from the rim / reach, and 0 beyond reach.
    proximity: Floats
    #: The odometry, in the arena's frame.
    pose: Pose
    #: The safety filter refused the move that led here.
    blocked: bool
    #: What was really driven of that move: the filter shortens one that is too fast to be safe.
    driven: Move = Move(0.0, 0.0)


@dataclass
class BehaviourSettings:
    episode_steps: int = setting(1000, "Control steps in an episode, at most.", 1)
    reflex_limit: float = setting(
        30.0, "A real robot stops when it has searched or recovered for this long, s.", 1
    )


class Behaviour(Stateful, ABC):
    """A task for a robot. A subclass's docstring is its specification.

    It needs `inputs`, `observe` and `reward`. By default an action is a turn at constant speed, a
    failure is a move that the safety filter refused, and the robot then turns to free space.
    """

    settings: BehaviourSettings
    inputs: ClassVar[Sequence[Variable]]
    outputs: ClassVar[Sequence[Variable]] = (TURN,)
    #: The actions that rules choose among: numbers, or rows with a number for each output.
    actions: ClassVar[Sequence[Any]] = range(-30, 31, 5)
    default_arena: ClassVar[str] = "l_room"
    default_prior: ClassVar[str] = "none"
    #: Whether every episode begins at a start, so that the robot must be put back there.
    episodic: ClassVar[bool] = False

    persistent: ClassVar[Collection[str]] = {
        "rng": "rng",
        "escape_turn": "escape_turn",
        "escaping": "escaping",
    }

    def __init__(
        self, settings: Any, rng: np.random.Generator, profile: Profile, arena: Arena
    ) -> None:
        self.settings = settings
        self.rng = rng
        self.profile = profile
        self.arena = arena
        #: Where to go, as x + yj in the arena's frame. It may change at run time.
        self.goal = arena.goal
        try:
            actions = np.array(self.actions, dtype=float).reshape(len(self.actions), -1)
        except (TypeError, ValueError):
            name = type(self).__name__
            raise InputError(f"{name}.actions: expected numbers, or equal rows of them") from None
        inputs = tuple(variable.with_reach(profile.body.reach) for variable in self.inputs)
        self.spaces = Spaces(inputs, tuple(self.outputs), actions, continuing=not self.episodic)
        self.escape_turn = 0.0
        self.escaping = False

    @abstractmethod
    def observe(self, senses: Senses) -> ArrayLike:
        """Return a value for each of `inputs`."""

    @abstractmethod
    def reward(self, before: Senses, action: Floats, after: Senses) -> float:
        """Return the reward for an action, of which `after.driven` was carried out."""

    def move(self, action: Floats) -> Move:
        return Move(1.0, float(action[0]))

    def failed(self, senses: Senses) -> bool:
        """Whether this is a failure. A move that the safety filter refused always is."""
        return False

    def succeeded(self, senses: Senses) -> bool:
        """Whether the goal is met, which ends the episode."""
        return False

    def reflex(self, senses: Senses, failed: bool) -> Move | None:
        """Return a move to make instead of the learner's, if any. Called once for every frame."""
        if senses.blocked:
            # Keeping to one direction until free gets the robot out of a corner.
            self.escape_turn = self.escape_turn or self.turn_away(senses)
            self.escaping = True
            return Move(0.0, self.escape_turn)
        if self.escaping:
            self.escaping = False
            return Move(1.0, 0.0)
        self.escape_turn = 0.0
        return None

    def turn_away(self, senses: Senses) -> float:
        """Return the sharpest turn away from the side on which things are nearer."""
        origins, directions = self.profile.rays
        leftwards = (origins + directions * self.profile.body.reach)[:, 0].imag
        return math.copysign(TURN.high, float(np.sign(leftwards) @ senses.proximity))

    def advise(self, senses: Senses) -> tuple[Floats, float] | None:
        """Return a built-in bias's action and expected return, where that needs no prior file."""
        return None

    def next_start(self) -> Pose:
        """Return where a simulator is to begin the next episode of an episodic behaviour."""
        return self.arena.start
