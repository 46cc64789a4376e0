"""Tabular Q-learning with one bit an input (thesis section 4.6.2)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from dfql_ros.fuzzy.gaussians import Grid
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.learners.fuzzy_q import FuzzyQ, FuzzyQSettings
from dfql_ros.parameters import setting
from dfql_ros.spaces import Floats, Spaces, StepResult

#: The width of a box's edge in the rule base, as a share of the input's range.
EDGE = 1e-9


@dataclass
class QTableSettings(FuzzyQSettings):
    threshold: float = setting(0.5, "Share of its range above which an input's bit is 1.", 0, 1)


class QTable(FuzzyQ):
    """A table is fuzzy Q-learning in which one rule fires at a time. It takes no prior."""

    settings: QTableSettings
    published: ClassVar[Mapping[str, object]] = FuzzyQ.published_by_task["obstacle_avoidance"]
    published_by_task: ClassVar[Mapping[str, Mapping[str, object]]] = {
        "obstacle_avoidance": {"threshold": 0.2}
    }

    def __init__(
        self, spaces: Spaces, settings: Any, rng: np.random.Generator, prior: RuleBase | None
    ) -> None:
        super().__init__(spaces, settings, rng, prior)
        self.partition = Grid(spaces, 2)  # its centres are the rows' bits
        self.add_values(np.zeros((len(self.partition), len(spaces.actions))))
        low, high = spaces.input_range
        # Just below the threshold, so that a state which lies on it is in one box only.
        self.edges = low + (settings.threshold - 100 * EDGE) * (high - low)
        self.place_values = 2 ** np.arange(len(low))[::-1]

    def fire(self, result: StepResult) -> Floats:
        strengths = np.zeros(len(self.q))
        strengths[(result.observation > self.edges) @ self.place_values] = 1.0
        return strengths

    def rule_base(self) -> RuleBase:
        low, high = self.spaces.input_range
        sets = tuple(
            FuzzySet(index, shape, (float(edge), float(EDGE * span)))
            for index, (edge, span) in enumerate(zip(self.edges, high - low, strict=True))
            for shape in ("falling", "rising")
        )
        conditions = 2 * np.arange(len(low)) + self.partition.centres.astype(int)
        return replace(super().rule_base(), sets=sets, rules=tuple(map(tuple, conditions.tolist())))
