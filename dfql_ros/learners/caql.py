"""Millán's Continuous-Action Q-learning, as the thesis compares it (section 5.2.6)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners.dfql import Dfql
from dfql_ros.spaces import Floats, Integers, StepResult

#: With its sets this much narrower, a rule base follows the nearest rule alone.
NARROWING = 1e-3


class Caql(Dfql):
    """DFQL's rules, of which only the nearest acts: its best action, drawn to those beside it.

    Actions that are discrete, or have several outputs, have none beside them.
    """

    published: ClassVar[Mapping[str, object]] = {"exploration": 0.0}

    def fire(self, result: StepResult) -> Floats:
        strengths = super().fire(result)
        nearest = np.zeros_like(strengths)
        nearest[strengths.argmax()] = 1.0
        return nearest

    def choose(self, strengths: Floats) -> Floats:
        rule = int(strengths.argmax())
        q = self.q[rule]
        elected = int(self.elect(q[np.newaxis])[0])
        self.exploring = elected != int(q.argmax())
        action, columns, self.shares = self._interpolate(q, elected)
        self.chosen = rule * len(q) + columns
        self.expected, self.best_expected = float(self.shares @ q[columns]), float(q.max())
        return action

    def rule_base(self) -> RuleBase:
        rules = super().rule_base()
        sets = tuple(s._replace(numbers=(s.centre, s.numbers[1] * NARROWING)) for s in rules.sets)
        if rules.voting or not rules:
            return replace(rules, sets=sets)
        actions = [self._interpolate(q, int(q.argmax()))[0] for q in self.q]
        return replace(rules, sets=sets, consequents=np.array(actions))

    def _interpolate(self, q: Floats, best: int) -> tuple[Floats, Integers, Floats]:
        """Equation 5.4: return the action, the columns of `q` that made it, and their shares."""
        actions = self.spaces.actions
        columns = [best]
        if not self.spaces.discrete and actions.shape[1] == 1:
            order = actions[:, 0].argsort().tolist()
            place = order.index(best)
            columns += [*order[:place][-1:], *order[place + 1 :][:1]]
        weights = 1 / (3 + (q[best] - q[columns]) ** 2)
        weights[0] = 1.0
        action = actions[best] + weights @ (actions[columns] - actions[best])
        return action, np.array(columns), weights / weights.sum()
