"""The steps in a state of version 1, which release 0.1.0's `default` presets saved."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dfql_ros.learners.seen_range import distinct_actions
from dfql_ros.spaces import Floats, Spaces, StepResult

Step = tuple[Floats, Floats, StepResult]


def old_steps(state: Mapping[str, Any], spaces: Spaces) -> Iterator[Step]:
    """Yield each observation, action and result, the oldest first."""
    if "memory" in state:
        return _of_dfql(state["memory"], spaces)
    return _of_rl_hnfp(state["replay"], spaces)


def _of_dfql(memory: Mapping[str, Any], spaces: Spaces) -> Iterator[Step]:
    actions = spaces.actions.clip(*spaces.output_range)
    size = min(int(memory["steps"]), len(memory["rewards"]))
    for slot in np.roll(np.arange(size), -int(memory["cursor"])):
        marks = (memory[name][slot].item() for name in ("rewards", "failed", "terminated"))
        result = StepResult(memory["after"][:, slot], *marks)
        yield memory["before"][:, slot], actions[memory["actions"][slot]], result


def _of_rl_hnfp(replay: Mapping[str, Any], spaces: Spaces) -> Iterator[Step]:
    """A row is a state, an action or -1, a reward and a termination. The next row follows it."""
    actions = distinct_actions(spaces)[0]
    count = int(replay["cursor"]) + 1
    rows = np.roll(replay["table"][:count], -count, axis=0).astype(float)
    # It did not keep failures, but they are the steps that earned far less than any usual one.
    least, usual = np.quantile(rows[:, -2], [0.25, 0.9])
    failed = rows[:, -2] < least - 5 * (usual - least)
    for row, following, fell in zip(rows, rows[1:], failed.tolist(), strict=False):
        if row[-3] >= 0:
            yield (
                row[:-3],
                actions[int(row[-3])],
                StepResult(following[:-3], row[-2], fell, bool(row[-1])),
            )
