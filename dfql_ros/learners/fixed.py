"""The two baselines that learn nothing."""

from typing import Any

import numpy as np

from dfql_ros.errors import InputError
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners.base import Learner
from dfql_ros.spaces import Floats, Spaces, StepResult


class Fixed(Learner):
    """Drives by the prior's rules, such as the thesis's Table 5.1, and never changes them."""

    def __init__(
        self, spaces: Spaces, settings: Any, rng: np.random.Generator, prior: RuleBase | None
    ) -> None:
        super().__init__(spaces, settings, rng, prior)
        if not prior:
            raise InputError("there are no rules to drive by: name a prior, or a rule file")
        self.rules = prior

    def act(self, result: StepResult) -> Floats:
        return self.rules.infer(result.observation)[0]

    def learn(self, result: StepResult) -> float:
        return 0.0

    def rule_base(self) -> RuleBase:
        return self.rules

    @property
    def rule_count(self) -> int:
        return len(self.rules)


class Random(Learner):
    """Takes each of the task's actions with the same probability. It has no rules."""

    def act(self, result: StepResult) -> Floats:
        self.exploring = True
        action: Floats = self.spaces.actions[self.rng.integers(len(self.spaces.actions))]
        return action

    def learn(self, result: StepResult) -> float:
        return 0.0

    def rule_base(self) -> RuleBase:
        return RuleBase(self.spaces, (), (), np.empty((0, len(self.spaces.outputs))))

    @property
    def rule_count(self) -> int:
        return 0
