"""What is known of a running learner, and the live page's view of it."""

import math
import time
from collections import deque
from typing import Any

import numpy as np

from dfql_ros.fuzzy.explanation import Firing, explain, firings, strongest
from dfql_ros.fuzzy.text_names import Wording
from dfql_ros.inspection import drawings
from dfql_ros.inspection.diagnosis import diagnose
from dfql_ros.inspection.record import Record, Step
from dfql_ros.inspection.templates import render

#: A learner that has not been heard from for so long is shown as silent, s.
SILENCE = 3.0
MOST_HITS = 3000
#: A list of up to this many rules is shown whole.
WHOLE_LIST = 16
PANELS = ("verdict", "curves", "memberships")


class Watch:
    """One thread feeds it, and others read. They take each attribute once, so no lock is needed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.record: Record | None = None
        self.step: Step | None = None
        #: The poses since the record was made, and where the rays have met something.
        self.poses: deque[tuple[int, list[float]]] = deque(maxlen=200)
        self.hits: deque[complex] = deque(maxlen=MOST_HITS)
        self.rule_counts: deque[int] = deque(maxlen=2000)
        self._heard = -math.inf

    @property
    def learning(self) -> bool:
        return self.step is None or self.step.learning

    @property
    def silent(self) -> bool:
        return time.monotonic() - self._heard > SILENCE

    def note_record(self, record: Record) -> None:
        if self.record and record.steps < self.record.steps:
            self.rule_counts.clear()
        if not self.record or record.steps != self.record.steps:
            self.rule_counts.append(len(record.rule_base))
        self.record = record

    def note_step(self, step: Step) -> None:
        if self.step and step.steps < self.step.steps:  # the learner has started again
            self.poses.clear()
            self.hits.clear()
        self.step, self._heard = step, time.monotonic()
        self.poses.append((step.steps, step.pose))
        scene = self.record.scene if self.record else None
        if scene and not scene.polygons and self.current():
            ends = scene.rays(step.pose, step.proximity)[1]
            self.hits.extend(ends[np.array(step.proximity) > 0.1].tolist())

    def current(self) -> tuple[Record, Step] | None:
        """Return the record and the latest step, once both are there and are of the same run."""
        record, step = self.record, self.step
        if not (record and record.scene and step):
            return None
        sizes = len(record.spaces.inputs), len(record.scene.rims)
        return (record, step) if sizes == (len(step.state), len(step.proximity)) else None

    def explanation(self) -> str:
        if (current := self.current()) and current[0].rule_base.rules:
            return explain(current[0].wording, np.array(current[1].state))
        return ""

    def strongest(self) -> list[Firing]:
        if (current := self.current()) and current[0].rule_base.rules:
            return strongest(current[0].wording, np.array(current[1].state))
        return []

    def panels(self) -> dict[str, Any]:
        """Return the parts of the page that change slowly."""
        if (record := self.record) is None:
            return {}
        floor = drawings.floor(record)
        values: dict[str, Any] = {
            "record": record,
            "drawings": drawings,
            "diagnosis": diagnose(record, self.learning),
            "watched": self.rule_counts.copy(),
        }
        return {
            "title": f"{record.parameters['behaviour'].replace('_', ' ')} {self.name}".strip(),
            "method": record.wording.method,
            "floor": floor and floor._asdict(),
            "hits": drawings.path(np.repeat(self.hits.copy(), 2).reshape(-1, 2)),
            **{name: render(f"{name}.html", **values) for name in PANELS},
        }

    def now(self) -> dict[str, Any]:
        """Return the parts of the page that change with every step."""
        if not (current := self.current()):
            return {}
        record, step = current
        scene, wording = record.scene, record.wording
        assert scene is not None
        fresh = [pose for steps, pose in self.poses.copy() if steps > record.steps]
        poses = np.array([*record.trail[-1:], *fresh]).reshape(-1, 3)
        starts, ends = scene.rays(step.pose, step.proximity)
        rays, seeing = np.column_stack([starts, ends]), np.array(step.proximity) > 0
        low, high = record.spaces.input_range
        return {
            "steps": step.steps,
            "silent": self.silent,
            "needs_help": step.needs_help,
            "pose": step.pose,
            "radius": scene.radius,
            "rays": drawings.path(rays[~seeing]),
            "seeing": drawings.path(rays[seeing]),
            "fresh": drawings.path(scene.strokes(poses)),
            "goal": drawings.path(
                [drawings.circle(complex(*step.goal), scene.radius / 2)] if step.goal else []
            ),
            "readings": [wording.reading(*pair) for pair in enumerate(step.state)],
            "places": ((step.state - low) / (high - low)).clip(0, 1).tolist(),
            "action": step.action and wording.action(step.action),
            "exploring": step.exploring,
            "rules": _rules(wording, step.state),
        }


def _rules(wording: Wording, state: list[float]) -> list[dict[str, Any]]:
    """Return a short list whole and in its order, and of other rules the strongest."""
    rule_base = wording.rule_base
    if not rule_base.rules:
        return []
    whole = rule_base.ordered and len(rule_base) <= WHOLE_LIST
    shown = (firings if whole else strongest)(wording, np.array(state))
    if rule_base.ordered:
        shown.sort(key=lambda firing: firing.rule)
    return [
        {
            "share": firing.share,
            "premise": wording.premise(firing.rule),
            "conclusion": wording.conclusion(firing.rule),
        }
        for firing in shown
    ]
