"""A task's spaces as they turn out: the inputs' true range, and the actions that differ."""

from dataclasses import replace

import numpy as np

from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, Integers, Spaces


class SeenRange(Stateful):
    """A rule base clips its inputs, so its ranges must cover what the learner has acted on."""

    persistent = {"low": "low", "high": "high"}

    def __init__(self, spaces: Spaces) -> None:
        self._spaces = spaces
        self._unbounded = np.array([not variable.bounded for variable in spaces.inputs])
        self._widens = bool(self._unbounded.any())
        self.low, self.high = spaces.input_range.copy()

    def admit(self, state: Floats) -> Floats:
        """Return `state` with its bounded inputs clipped, and widen the others' ranges to it."""
        if self._widens:
            np.minimum(self.low, state, out=self.low, where=self._unbounded)
            np.maximum(self.high, state, out=self.high, where=self._unbounded)
        clipped: Floats = np.minimum(np.maximum(state, self.low), self.high)
        return clipped

    def spaces(self) -> Spaces:
        ranges = zip(self._spaces.inputs, self.low.tolist(), self.high.tolist(), strict=True)
        inputs = tuple(replace(variable, low=low, high=high) for variable, low, high in ranges)
        return replace(self._spaces, inputs=inputs)


def distinct_actions(spaces: Spaces) -> tuple[Floats, Integers]:
    """Return the actions that still differ once clipped, and which of them each listed one is."""
    actions, which = np.unique(
        spaces.actions.clip(*spaces.output_range), return_inverse=True, axis=0
    )
    return actions, which.ravel()
