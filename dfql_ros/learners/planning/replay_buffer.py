"""The real steps that the model is fitted to, in constant memory."""

from typing import NamedTuple

import numpy as np

from dfql_ros.learners.fitting.rules import Batch
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, Spaces, StepResult

#: Failures, endings and exploring steps grow rare as the rules improve, so they age more slowly.
RARE_AGEING = 0.1
KEPT_STARTS = 32
#: A value is wild if it lies this many spans beyond all the others but a few.
WILD_SPANS, FEW = 3.0, 3
#: The span of a constant that is not 0 is taken to be this many times its size.
CONSTANT_SPAN = 50


class Transitions(NamedTuple):
    """Steps in the order in which they were made, one a column."""

    observations: Batch
    actions: Batch
    next_observations: Batch
    rewards: Batch
    failed: Batch
    terminated: Batch

    @property
    def ordinary(self) -> Batch:
        """The steps with no failure and no end; or all, if every one has either."""
        ordinary: Batch = ~(self.failed | self.terminated)
        return ordinary if ordinary.any() else ~ordinary


class ReplayBuffer(Stateful):
    """A row of `table` is a transition, then whether it explored, and its step's number."""

    persistent = {"table": "table", "size": "size", "steps": "steps", "starts": "starts"}

    def __init__(self, spaces: Spaces, capacity: int) -> None:
        inputs, outputs = len(spaces.inputs), len(spaces.outputs)
        self.capacity = capacity
        self._borders = np.cumsum([inputs, outputs, inputs])
        self.table: Floats = np.zeros((0, self._borders[-1] + 5))
        self.size = self.steps = 0
        #: The first observations of the latest episodes.
        self.starts: Floats = np.zeros((inputs, 0))

    def add(self, observation: Floats, action: Floats, result: StepResult, explored: bool) -> None:
        if self.size >= self.capacity:
            self.keep(self.capacity * 19 // 20)
        if self.size == len(self.table):  # grown as needed, to keep a short run's file small
            added = min(self.size // 4 + 64, self.capacity - self.size)
            self.table = np.pad(self.table, ((0, added), (0, 0)))
        marks = result.reward, result.failed, result.terminated, explored, self.steps
        self.table[self.size] = np.concatenate([observation, action, result.observation, marks])
        self.size += 1
        self.steps += 1

    def tamed(self, result: StepResult) -> float:
        """Return the newest step's reward or, if that is wild, the nearest of the others'."""
        if result.failed or result.terminated:
            return result.reward
        marks = self.table[: self.size, -5:-2]
        rewards = marks[~marks[:, 1:].any(axis=1), 0]
        wild = _wild(rewards[np.newaxis])
        return float(np.clip(result.reward, rewards[~wild].min(), rewards[~wild].max()))

    def add_start(self, observation: Floats) -> None:
        self.starts = np.column_stack([observation, self.starts[:, : KEPT_STARTS - 1]])

    def latest(self, count: int) -> Floats:
        """Return the observations of up to so many steps, a row each."""
        return self.table[max(self.size - count, 0) : self.size, : self._borders[0]]

    def keep(self, count: int) -> None:
        """Forget all but so many steps, the oldest first."""
        rows = self.table[: self.size]
        ages = (self.steps - rows[:, -1]) * np.where(rows[:, -4:-1].any(axis=1), RARE_AGEING, 1)
        kept = rows[np.sort(ages.argsort(kind="stable")[:count])]
        self.size = len(kept)
        self.table[: self.size] = kept

    def transitions(self) -> Transitions:
        """Return the steps, but for any with a wild reading or reward, as a glitch gives."""
        columns = self.table[: self.size].T
        observations, _, next_observations, marks = np.split(columns, self._borders)
        wild = _wild(observations) | _wild(next_observations)
        ordinary = ~marks[1:3].any(axis=0)
        wild[ordinary] |= _wild(marks[:1, ordinary])
        tame: Batch = columns.compress(~wild, axis=1).astype(np.float32)
        before, actions, after, (rewards, failed, terminated, *_) = np.split(tame, self._borders)
        return Transitions(before, actions, after, rewards, failed > 0, terminated > 0)


def _wild(values: Floats) -> Batch:
    count = values.shape[1]
    if count < 10 * FEW:
        return np.zeros(count, bool)
    ends = [FEW, count - 1 - FEW]
    low, high = np.partition(values, ends, axis=1)[:, ends].T[:, :, np.newaxis]
    # Where all the others are equal, a rare bonus must not be taken for a glitch.
    spans = np.where(high > low, high - low, np.where(high, CONSTANT_SPAN * np.abs(high), np.inf))
    wild: Batch = (np.maximum(low - values, values - high) > WILD_SPANS * spans).any(axis=0)
    return wild
