"""When a task's built-in advice drives instead of the rules."""

import numpy as np

from dfql_ros.learners.fitting.rules import Batch
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, Spaces, StepResult

#: Advice drives for this many steps; on the way to a first goal, for up to the second number.
ADVISED_STEPS, SEARCH_STEPS = 100, 1000
KEPT_EXAMPLES = 800


class Guide(Stateful):
    """Advice shows the way once. Later it finishes an exploring episode that has gone astray."""

    persistent = {
        "driving": "driving",
        "steps": "steps",
        "quickest": "quickest",
        "examples": "examples",
    }

    def __init__(self, spaces: Spaces) -> None:
        #: The latest observations in which advice drove, over what it did, one a column.
        self.examples: Batch = np.zeros((len(spaces.inputs) + len(spaces.outputs), 0), np.float32)
        self.driving = True
        #: The steps of this episode, and of the quickest that arrived.
        self.steps = self.quickest = 0

    def drives(self, result: StepResult, steps_so_far: int) -> bool:
        if not self.quickest:
            self.driving = steps_so_far < (
                ADVISED_STEPS if result.success is None else SEARCH_STEPS
            )
        self.driving &= result.advice is not None
        return self.driving

    def advise(self, result: StepResult) -> Floats:
        assert result.advice is not None
        example = np.concatenate([result.observation, result.advice], dtype=np.float32)
        self.examples = np.column_stack([example, self.examples[:, : KEPT_EXAMPLES - 1]])
        return result.advice

    def note(self, result: StepResult) -> None:
        self.steps += 1
        if result.success:
            self.quickest = min(self.quickest or self.steps, self.steps)
        elif self.quickest and (result.failed or self.steps > self.quickest):
            self.driving = result.advice is not None

    def end_episode(self) -> None:
        self.steps, self.driving = 0, False
