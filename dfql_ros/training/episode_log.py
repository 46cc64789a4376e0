"""The record of a run: its episodes, where the robot went, and its latest steps."""

from typing import Any

import numpy as np

from dfql_ros.robots.floor import square_of
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, Spaces, StepResult

RECENT_STEPS = 2000


class Recent(Stateful):
    """The latest rows of a table, in constant memory."""

    persistent = {"ring": "ring", "count": "count"}

    def __init__(self, columns: int) -> None:
        self.ring = np.zeros((RECENT_STEPS, columns), dtype=np.float32)
        self.count = 0

    def next_row(self) -> Any:
        self.count += 1
        return self.ring[(self.count - 1) % RECENT_STEPS]

    def rows(self) -> Floats:
        """Return the rows, oldest first."""
        order = np.arange(max(0, self.count - RECENT_STEPS), self.count) % RECENT_STEPS
        return self.ring[order].astype(float)


class EpisodeLog(Stateful):
    """An episode's record has null for what cannot be measured, never 0.

    After every step, `trail` gets x, y and heading, and `states` the inputs. A row of `decisions`
    is the state, action, reward and failure of a step that the learner chose, and the same row of
    `exploring` is 1 if that action was not the controller's own.
    """

    persistent = {
        "steps": "steps",
        "current": "current",
        "squares": "squares",
        "trail": "trail",
        "states": "states",
        "decisions": "decisions",
        "exploring": "exploring",
    }

    def __init__(self, spaces: Spaces) -> None:
        self.steps = 0
        self.finished: list[dict[str, Any]] = []
        self.current = _new_episode()
        #: The floor squares visited, as keys; a dict keeps their order, which a set would not.
        self.squares: dict[str, None] = {}
        self.trail = Recent(3)
        self.states = Recent(len(spaces.inputs))
        self.decisions = Recent(len(spaces.inputs) + len(spaces.outputs) + 2)
        self.exploring = Recent(1)

    @property
    def episodes(self) -> list[dict[str, Any]]:
        """The finished episodes, and the one under way unless it is empty."""
        return [*self.finished, self.current] if self.current["steps"] else list(self.finished)

    def visited(self) -> set[tuple[int, int]]:
        return {(int(x), int(y)) for x, y in map(str.split, self.squares)}

    def note_step(self, outcome: StepResult) -> None:
        episode = self.current
        if not outcome.disturbed:
            self.steps += 1
            episode["steps"] += 1
            self.states.next_row()[:] = outcome.observation
        episode["success"] = outcome.success
        if outcome.motion is None:
            return
        x, y, heading, distance, contacts = outcome.motion
        episode["distance"] = (episode["distance"] or 0.0) + distance
        if contacts is not None:
            episode["contacts"] = (episode["contacts"] or 0) + contacts
        if not outcome.disturbed:
            self.trail.next_row()[:] = x, y, heading
            self.squares["{} {}".format(*square_of(x, y))] = None

    def note_decision(
        self, state: Floats, action: Floats, exploring: bool, outcome: StepResult
    ) -> None:
        episode = self.current
        episode["learner_steps"] += 1
        episode["reward"] += outcome.reward
        episode["failures"] += bool(outcome.failed)
        if episode["exploring_steps"] is not None:
            episode["exploring_steps"] += exploring
        self.exploring.next_row()[0] = exploring
        row = [*state.tolist(), *action.tolist(), outcome.reward, outcome.failed]
        self.decisions.next_row()[:] = row

    def end_episode(self, rules: int) -> None:
        if self.current["steps"]:
            self.finished.append(self.current | {"rules": rules})
        self.current = _new_episode()

    def snapshot(self) -> dict[str, Any]:
        # Finished records never change, so a long run's need no deep copy.
        return super().snapshot() | {"finished": list(self.finished)}

    def restore(self, snapshot: Any) -> None:
        super().restore(snapshot)
        keys = list(_new_episode())
        self.current = {key: self.current[key] for key in keys}
        self.finished = [{key: e[key] for key in [*keys, "rules"]} for e in snapshot["finished"]]


def _new_episode() -> dict[str, Any]:
    counts = {"steps": 0, "learner_steps": 0, "reward": 0.0, "failures": 0}
    return counts | dict.fromkeys(("contacts", "distance", "success")) | {"exploring_steps": 0}
