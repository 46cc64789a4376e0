"""Tile-coded Sarsa(lambda), the classical baseline."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dfql_ros.fuzzy.rule_base import MAX_RULES, RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.learners.base import Learner
from dfql_ros.learners.seen_range import SeenRange, distinct_actions
from dfql_ros.parameters import NoSettings, setting
from dfql_ros.spaces import Floats, Integers, Spaces, StepResult

#: Traces reach back this many steps.
TRACE_STEPS = 64
#: The width of a tile's edge in the rule base, as a share of the tile.
EDGE = 1e-9
#: Moves every edge off round numbers, such as the end of a range, where states pile up.
NUDGE = math.sqrt(2) / 1000

#: The best of a search on each task; docs/results/hnfp.md describes it.
_FINE = {"tiles": 8, "learning_rate": 0.6, "exploration": 0.0}
_COARSE = {"tiles": 2, "learning_rate": 0.3, "exploration": 0.0, "trace_decay": 0.9}
_FEW = {"tilings": 8, "learning_rate": 0.3, "trace_decay": 0.9}
TUNED: dict[str, Mapping[str, object]] = {
    "mountain_car": _FINE,
    "cart_centering": _FINE,
    "inverted_pendulum": {"first_value": -30.0},
    "wall_following": _FEW,
    "goal_seeking": {"tiles": 2, "learning_rate": 0.1, "exploration": 0.05},
    "gym:Acrobot-v1": _COARSE,
    "gym:CartPole-v1": _FEW | {"tiles": 8, "first_value": 100.0},
    "gym:MountainCar-v0": _FINE,
    "gym:Pendulum-v1": {"exploration": 0.0},
}


@dataclass
class TileSarsaSettings(NoSettings):
    learning_rate: float = setting(0.5, "Step size, shared among the tilings.", 0, 1, live=True)
    exploration: float = setting(0.01, "Chance of a random action (epsilon).", 0, 1, live=True)
    discount: float = setting(0.99, "Worth of the next step's reward (gamma).", 0, 1, live=True)
    trace_decay: float = setting(0.8, "Decay of the traces (lambda).", 0, 1, live=True)
    tilings: int = setting(16, "Grids, each shifted against the others.", 1, 64)
    tiles: int = setting(4, "Tiles across an input's range.", 1, 1000)
    first_value: float = setting(0.0, "Value of an action that is untried.", -math.inf)


class TileSarsa(Learner):
    """Linear Sarsa with replacing traces. A tile is made when first visited, up to MAX_RULES.

    In the rule base a tile is a rule with crisp edges, which votes with its values.
    """

    settings: TileSarsaSettings
    persistent = {
        "seen": "seen",
        "places": "places",
        "q": "q",
        "usage": "usage",
        "trail": "trail",
        "chosen": "chosen",
        "planned": "planned",
    }

    def __init__(
        self, spaces: Spaces, settings: Any, rng: np.random.Generator, prior: RuleBase | None
    ) -> None:
        super().__init__(spaces, settings, rng, prior)
        self.seen = SeenRange(spaces)
        self._origin, high = spaces.input_range
        self._size = (high - self._origin) / settings.tiles
        # Shifts by odd multiples keep the grids' corners off the diagonal.
        multiples = np.outer(np.arange(settings.tilings), 2 * np.arange(len(high)) + 1)
        self._shifts = multiples / settings.tilings % 1 + NUDGE
        self._actions, self._columns = distinct_actions(spaces)
        #: A row a tile: its tiling, then its place along each input. Spare rows follow.
        self.places: Integers = np.zeros((0, 1 + len(high)), dtype=np.int64)
        self.q: Floats = np.zeros((0, len(self._actions)))
        self.usage: Floats = np.zeros(0)
        self._rows: dict[tuple[int, ...], int] = {}
        #: For the latest steps, oldest first: indices into the flat `q`, and how old each is.
        self.trail: Integers = np.zeros((2, 0), dtype=np.int64)
        #: The indices of the last action, and the next action, which Sarsa chooses as it learns.
        self.chosen: Integers = np.zeros(0, dtype=np.int64)
        self.planned = -1

    @classmethod
    def preset(cls, name: str, task: str) -> Mapping[str, object]:
        return TUNED.get(task, {})

    def act(self, result: StepResult) -> Floats:
        rows = self._tiles_at(result.observation)
        action = self.planned if self.planned >= 0 else self._choose(self._values(rows))
        self.chosen, self.planned = rows * len(self._actions) + action, -1
        return np.array(self._actions[action])

    def learn(self, result: StepResult) -> float:
        settings, q, future = self.settings, self.q.ravel(), 0.0
        expected = settings.first_value + q[self.chosen].sum()
        if not result.terminated:
            values = self._values(self._tiles_at(result.observation))
            self.planned = self._choose(values)
            future, q = settings.first_value + values[self.planned], self.q.ravel()
        error = float(result.reward + settings.discount * future - expected)
        latest = np.array([self.chosen, np.zeros_like(self.chosen)])
        self.trail = np.hstack([self.trail, latest])[:, -TRACE_STEPS * settings.tilings :]
        indices, ages = self.trail
        decay = (settings.discount * settings.trace_decay) ** np.arange(ages[:1].sum() + 1)
        # Of repeated indices the last is written, which makes the traces replacing ones.
        q[indices] += settings.learning_rate / settings.tilings * error * decay[ages]
        ages += 1
        self.usage[self.chosen // len(self._actions)] += 1 / settings.tilings
        return error

    def interrupt(self) -> None:
        self.trail, self.planned = self.trail[:, :0], -1

    def rule_base(self) -> RuleBase:
        count = self.rule_count
        tilings, places = self.places[:count, 0], self.places[:count, 1:]
        lows = (self._origin + (places - self._shifts[tilings]) * self._size).T
        sets: list[FuzzySet] = []
        conditions = []
        for index, size in enumerate(self._size.tolist()):
            edges, which = np.unique(lows[index], return_inverse=True)
            for shape, shift in (("rising", 0.0), ("falling", size)):
                conditions.append(len(sets) + which)
                sets += [FuzzySet(index, shape, (e + shift, EDGE * size)) for e in edges.tolist()]
        rules = tuple(map(tuple, np.transpose(conditions).tolist()))
        votes = self.q[:count, self._columns]
        return RuleBase(
            self.seen.spaces(), tuple(sets), rules, votes, True, self.usage[:count].copy()
        )

    @property
    def rule_count(self) -> int:
        return len(self._rows)

    def snapshot(self) -> dict[str, Any]:
        return super().snapshot() | {"count": self.rule_count}

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        super().restore(snapshot)
        places = self.places[: snapshot["count"]].tolist()
        self._rows = {tuple(place): row for row, place in enumerate(places)}

    def _values(self, rows: Integers) -> Floats:
        values: Floats = self.q[rows].sum(axis=0)
        return values

    def _choose(self, values: Floats) -> int:
        best = np.flatnonzero(values == values.max())
        greedy = best.item(0)
        if self.rng.random() < self.settings.exploration:
            best = np.arange(len(values))
        action = int(best[self.rng.integers(len(best))] if len(best) > 1 else best[0])
        self.exploring = action != greedy
        return action

    def _tiles_at(self, state: Floats) -> Integers:
        places = np.floor((self.seen.admit(state) - self._origin) / self._size + self._shifts)
        keys = [(tiling, *place) for tiling, place in enumerate(places.astype(np.int64).tolist())]
        for key in keys:
            if key not in self._rows and self.rule_count < MAX_RULES:
                self._add(key)
        return np.array([self._rows[key] for key in keys if key in self._rows], dtype=np.int64)

    def _add(self, key: tuple[int, ...]) -> None:
        row = self._rows[key] = self.rule_count
        if row == len(self.q):
            spare = (0, 64 + row // 2)
            self.places, self.q = (
                np.pad(self.places, (spare, (0, 0))),
                np.pad(self.q, (spare, (0, 0))),
            )
            self.usage = np.pad(self.usage, spare)
        self.places[row] = key
