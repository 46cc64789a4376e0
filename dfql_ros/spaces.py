"""What tasks and learners say to each other."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dfql_ros.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

MAX_INPUTS = 64


@dataclass(frozen=True)
class Variable:
    """An input or an output, in the task's own unit.

    `words` name its low and its high end: ("far", "near") for a proximity, ("left", "right") for a
    turn. Where the task gives no bounds, `bounded` is false and the range is only a first guess.
    `labels` name each whole value of a discrete output, from low to high. `reach` is the robot's,
    in metres, if this is a proximity, which is 1 - distance / reach.
    """

    name: str
    low: float
    high: float
    unit: str = ""
    words: tuple[str, str] | None = None
    bounded: bool = True
    labels: tuple[str, ...] = ()
    reach: float | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise InputError(f"{self.name}: the range must be finite, and run from low to high")
        if self.labels and len(self.labels) != (count := self.high - self.low + 1):
            raise InputError(f"{self.name}: {len(self.labels)} names for {count:g} values")

    @property
    def is_proximity(self) -> bool:
        return self.words == ("far", "near") and not self.unit and self.low >= 0 and self.high <= 1

    def with_reach(self, reach: float) -> "Variable":
        """Return the variable as it is on a robot with that reach."""
        return replace(self, reach=reach) if self.is_proximity and reach > 0 else self


@dataclass(frozen=True, eq=False)
class Spaces:
    """A task's inputs and outputs, and the actions that rules choose among, one a row.

    Unless the space is `discrete`, any blend of the actions is allowed too; it is clipped to the
    outputs' ranges. `encoding` is the dtype and shape in which a Gymnasium task takes its action.
    """

    inputs: tuple[Variable, ...]
    outputs: tuple[Variable, ...]
    actions: Floats
    discrete: bool = False
    encoding: tuple[str, tuple[int, ...]] | None = None
    #: Whether each episode goes on from where the last one ended, with no reset.
    continuing: bool = False

    def __post_init__(self) -> None:
        if not 1 <= len(self.inputs) <= MAX_INPUTS:
            raise InputError(f"{len(self.inputs)} inputs; the limits are 1 and {MAX_INPUTS}")
        shape = self.actions.shape
        if not self.actions.size or shape[1:] != (len(self.outputs),):
            raise InputError("there must be actions, each with one value an output")

    @cached_property
    def input_range(self) -> Floats:
        """The inputs' lows and highs, as two rows."""
        return _ranges(self.inputs)

    @cached_property
    def output_range(self) -> Floats:
        """The outputs' lows and highs, as two rows."""
        return _ranges(self.outputs)

    def nearest_action(self, action: Floats) -> int:
        """Return the row of the listed action that is most like `action`."""
        low, high = self.output_range
        return int((((self.actions - action) / (high - low)) ** 2).sum(axis=1).argmin())

    def encode(self, action: Floats) -> Any:
        """Return `action`, or rows of actions, in the form that the task's users know."""
        if self.encoding is None:
            return action
        dtype, shape = self.encoding
        encoded = action.astype(dtype).reshape(action.shape[:-1] + shape)
        return encoded if encoded.ndim else encoded.item()


def _ranges(variables: tuple[Variable, ...]) -> Floats:
    return np.array([[v.low for v in variables], [v.high for v in variables]], dtype=float)


class Motion(NamedTuple):
    """What a robot did in a step, for scoring only. Contacts are None without ground truth."""

    x: float
    y: float
    heading: float
    distance: float
    contacts: int | None


class StepResult(NamedTuple):
    """The result of one control step."""

    observation: Floats
    reward: float = 0.0
    failed: bool = False
    #: The episode is over, and nothing may be bootstrapped past it.
    terminated: bool = False
    #: The episode's time is up, which is not terminal.
    truncated: bool = False
    #: At an episode's end, whether its goal was met; None for a task that has no goal.
    success: bool | None = None
    #: This is what came of the learner's own last action.
    credited: bool = True
    #: The next move is a reflex's, not the learner's.
    reflex: bool = False
    #: The robot did not do what it was told, so this does not count as a step.
    disturbed: bool = False
    #: Nothing has been in sight for a while, as when the robot is lifted.
    maybe_lifted: bool = False
    #: The action that the task's built-in bias suggests here, and the return that it expects.
    advice: Floats | None = None
    advice_value: float = 0.0
    motion: Motion | None = None

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated
