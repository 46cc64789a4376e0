"""The real steps that the model is fitted to, in constant memory."""

from typing import NamedTuple

import numpy as np

from dfql_ros.learners.planning.features import Batch
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, StepResult

#: Small enough that a change in the robot has soon replaced what was true before it.
CAPACITY = 3000
#: Failures and endings grow rare as the rules improve, so this many outlive the other steps.
KEPT_EVENTS = 200
KEPT_STARTS = 24


class Scale(Stateful):
    """Maps the range that each input has been seen in to -1 to 1."""

    persistent = ("low", "high", "middle", "half")

    def __init__(self, stated_range: Floats) -> None:
        low, high = stated_range[:, :, np.newaxis]
        self.middle, self.half = (low + high) / 2, (high - low) / 2
        self.low, self.high = np.full_like(low, np.inf), np.full_like(low, -np.inf)

    def __call__(self, states: Floats) -> Batch:
        return np.asarray((states - self.middle) / self.half, np.float32)

    def include(self, states: Floats) -> None:
        """Widen the ranges. An input that has never changed keeps its stated one."""
        self.low = np.minimum(self.low, states.min(axis=1, keepdims=True))
        self.high = np.maximum(self.high, states.max(axis=1, keepdims=True))
        varied = self.high - self.low > 1e-9 * np.maximum(np.abs(self.high), self.half)
        self.middle = np.where(varied, (self.low + self.high) / 2, self.middle)
        self.half = np.where(varied, (self.high - self.low) / 2, self.half)


class Steps(NamedTuple):
    """The steps in memory, scaled."""

    before: Batch
    actions: Batch
    after: Batch
    rewards: Batch
    failed: Batch
    terminated: Batch


class Memory(Stateful):
    """The latest steps, one a column, and the latest episodes' first states."""

    persistent = (
        "scale",
        "before",
        "after",
        "actions",
        "advice",
        "rewards",
        "failed",
        "terminated",
        "starts",
        "steps",
        "cursor",
    )

    def __init__(self, stated_range: Floats) -> None:
        inputs = stated_range.shape[1]
        self.scale = Scale(stated_range)
        self.before, self.after = np.zeros((2, inputs, CAPACITY))
        #: Rows of the task's actions: the one taken, and the one advised or -1.
        self.actions = np.zeros(CAPACITY, np.int16)
        self.advice = np.full(CAPACITY, -1, np.int16)
        self.rewards = np.zeros(CAPACITY, np.float32)
        self.failed, self.terminated = np.zeros((2, CAPACITY), bool)
        self.starts: Floats = np.zeros((inputs, 0))
        self.steps = self.cursor = 0

    def __len__(self) -> int:
        return min(self.steps, CAPACITY)

    def add(self, state: Floats, action: int, advice: int, result: StepResult) -> None:
        slot = self.cursor
        while (self.failed[slot] or self.terminated[slot]) and self._has_few_events():
            slot = (slot + 1) % CAPACITY
        self.before[:, slot], self.after[:, slot] = state, result.observation
        self.actions[slot], self.advice[slot], self.rewards[slot] = action, advice, result.reward
        self.failed[slot], self.terminated[slot] = result.failed, result.terminated
        self.cursor = (slot + 1) % CAPACITY
        self.steps += 1

    def add_start(self, state: Floats) -> None:
        self.starts = np.column_stack([state, self.starts[:, : KEPT_STARTS - 1]])

    def rescale(self) -> None:
        self.scale.include(np.hstack([self.before[:, : len(self)], self.after[:, : len(self)]]))

    def states(self, slots: Batch) -> Batch:
        return self.scale(self.before.take(slots, axis=1))

    def recall(self) -> Steps:
        used = slice(len(self))
        return Steps(
            self.scale(self.before[:, used]),
            self.actions[used],
            self.scale(self.after[:, used]),
            self.rewards[used],
            self.failed[used],
            self.terminated[used],
        )

    def _has_few_events(self) -> bool:
        return bool(np.count_nonzero(self.failed | self.terminated) <= KEPT_EVENTS)
