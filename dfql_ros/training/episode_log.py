"""The record of a run: its episodes, where the robot went, and its latest steps."""

from typing import Any

import numpy as np

from dfql_ros.robots.arena import Arena
from dfql_ros.robots.floor import reachable_squares, square_of
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, Spaces, StepResult

RECENT_STEPS = 2000


class RingBuffer(Stateful):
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

    After every step, `trail` gets x, y and heading, and `observations` the inputs. A row of
    `decisions` is the observation, action, reward and failure of a step that the learner chose.
    The same row of `exploring` is 1 if that action was not the controller's own.
    """

    persistent = {
        "steps": "steps",
        "current": "current",
        "squares": "squares",
        "trail": "trail",
        "states": "observations",
        "decisions": "decisions",
        "exploring": "exploring",
    }

    def __init__(self, spaces: Spaces) -> None:
        self.steps = 0
        self.finished: list[dict[str, Any]] = []
        self.current = _new_episode()
        #: The floor squares visited, as keys; a dict keeps their order, which a set would not.
        self.squares: dict[str, None] = {}
        self.trail = RingBuffer(3)
        self.observations = RingBuffer(len(spaces.inputs))
        self.decisions = RingBuffer(len(spaces.inputs) + len(spaces.outputs) + 2)
        self.exploring = RingBuffer(1)

    @property
    def episodes(self) -> list[dict[str, Any]]:
        """The finished episodes, and the one under way unless it is empty."""
        return [*self.finished, self.current] if self.current["steps"] else list(self.finished)

    def coverage(self, arena: Arena, radius: float) -> float | None:
        """Return the share of the reachable floor that was visited. It takes ground truth."""
        if not self.steps or self.episodes[-1]["contacts"] is None:
            return None
        reachable = reachable_squares(arena, radius)
        visited = {(int(x), int(y)) for x, y in map(str.split, self.squares)}
        return len(reachable & visited) / len(reachable) if reachable else None

    def note_step(self, result: StepResult) -> None:
        episode = self.current
        if not result.disturbed:
            self.steps += 1
            episode["steps"] += 1
            self.observations.next_row()[:] = result.observation
        episode["success"] = result.success
        if result.motion is None:
            return
        x, y, heading, distance, contacts = result.motion
        episode["distance"] = (episode["distance"] or 0.0) + distance
        if contacts is not None:
            episode["contacts"] = (episode["contacts"] or 0) + contacts
        if not result.disturbed:
            self.trail.next_row()[:] = x, y, heading
            self.squares["{} {}".format(*square_of(x, y))] = None

    def note_decision(
        self, observation: Floats, action: Floats, exploring: bool, result: StepResult
    ) -> None:
        episode = self.current
        episode["learner_steps"] += 1
        episode["reward"] += result.reward
        episode["failures"] += bool(result.failed)
        if episode["exploring_steps"] is not None:
            episode["exploring_steps"] += exploring
        self.exploring.next_row()[0] = exploring
        row = [*observation.tolist(), *action.tolist(), result.reward, result.failed]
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
