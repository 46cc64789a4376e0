"""Between the task's units and the world model's."""

import dataclasses
import math

import numpy as np

from dfql_ros.learners.fitting.rules import Batch
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Spaces

#: Predicted states stay this close to the range that has been seen.
REACH = 1.05
#: Actions are scaled to this size beside the states, as one step's action changes little.
ACTION_SIZE = 0.5
#: To count visits, the seen range is cut into about so many cells, which share so many buckets.
CELLS, BUCKETS = 400, 4099


class Scale(Stateful):
    """Maps the range in which each input has been seen to -1 to 1, and encodes actions."""

    persistent = {"middle": "middle", "half": "half", "limits": "limits"}

    def __init__(self, spaces: Spaces) -> None:
        self.spaces = spaces
        self._output_middle, self._output_half = _middle_and_half(*spaces.output_range)
        levels = [np.unique(column) for column in spaces.actions.T]
        self._outputs = np.repeat(np.arange(len(levels)), list(map(len, levels)))
        self._levels = np.concatenate(levels).astype(np.float32)[:, np.newaxis]
        inputs = len(spaces.inputs)
        self._bins = max(3, round(math.pow(CELLS, 1 / inputs)))
        self._strides = np.array([pow(self._bins + 2, power, BUCKETS) for power in range(inputs)])
        self.fit(spaces.input_range.T)

    def __call__(self, observations: Batch) -> Batch:
        return np.asarray((observations - self.middle) / self.half, np.float32, order="C")

    def observations(self, states: Batch) -> Batch:
        observations: Batch = states * self.half + self.middle
        return observations

    def codes(self, actions: Batch) -> Batch:
        """Discrete actions are one-hot, as their numbers may be mere labels."""
        if self.spaces.discrete:
            codes = (actions.take(self._outputs, axis=0) == self._levels) * ACTION_SIZE
        else:
            codes = (actions - self._output_middle) * (ACTION_SIZE / self._output_half)
        return np.asarray(codes, np.float32, order="C")

    def buckets(self, states: Batch) -> Batch:
        # The very ends of the range fall in cells of their own, which draws a seeker outwards.
        cells = ((states + 0.98) * (self._bins / 1.96) + 1).astype(np.int64)
        buckets: Batch = self._strides @ cells % BUCKETS
        return buckets

    def widened(self, spaces: Spaces) -> Spaces:
        """Rules clip their inputs, so the guess at an unbounded one must cover what is seen."""
        extents = (REACH * (np.abs(self.middle) + self.half)).ravel().tolist()
        inputs = tuple(
            variable
            if variable.bounded or extent <= min(-variable.low, variable.high)
            else dataclasses.replace(
                variable,
                low=min(variable.low, -_round_up(extent)),
                high=max(variable.high, _round_up(extent)),
            )
            for variable, extent in zip(spaces.inputs, extents, strict=True)
        )
        return spaces if inputs == spaces.inputs else dataclasses.replace(spaces, inputs=inputs)

    def fit(self, observations: Batch) -> None:
        """An input that has never changed keeps its stated span."""
        middle, half = _middle_and_half(observations.min(axis=1), observations.max(axis=1))
        stated_half = _middle_and_half(*self.spaces.input_range)[1]
        self.middle, self.half = middle, np.where(half > 1e-6 * np.abs(middle), half, stated_half)
        bounded = np.array([[variable.bounded] for variable in self.spaces.inputs])
        stated = self(self.spaces.input_range[:, :, np.newaxis])
        limits = np.where(bounded, stated, [[[-REACH]], [[REACH]]])
        self.limits = limits.clip(-REACH, REACH).astype(np.float32)


def _middle_and_half(low: Batch, high: Batch) -> tuple[Batch, Batch]:
    middle, half = np.array([low + high, high - low], np.float32)[:, :, np.newaxis] / 2
    return middle, half


def _round_up(value: float) -> float:
    """Return the next number above that has one digit."""
    power = math.floor(math.log10(value))
    return float(f"{math.ceil(value / 10.0**power)}e{power}")
