"""Touzet's Q-KOHON: Q-learning on a self-organising map (thesis section 4.6.3)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from dfql_ros.fuzzy.gaussians import Gaussians
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners.exploring import AVOIDANCE, Exploring, ExploringSettings
from dfql_ros.parameters import setting
from dfql_ros.spaces import Floats, Spaces, StepResult

#: The sets are so narrow that the nearest neuron all but always outvotes the rest.
WIDTH = 0.1


@dataclass
class QKohonSettings(ExploringSettings):
    side: int = setting(4, "The map is a square with this many neurons a side.", 1, 100)
    neighbour_rate: float = setting(
        0.5, "Step size of the winner's four neighbours; it fades as exploration does.", 0, 1
    )


class QKohon(Exploring):
    """Each neuron holds a situation, an action and a Q-value. It takes no prior.

    The neuron that acts is the nearest to the situation and to a Q-value of +1, on a scale where
    the map's Q-values run from -1 to +1.
    """

    settings: QKohonSettings
    published: ClassVar[Mapping[str, object]] = {**AVOIDANCE, "learning_rate": 0.9}
    persistent = {
        "situations": "situations",
        "actions": "actions",
        "q": "q",
        "usage": "usage",
        "taken": "taken",
    }

    def __init__(
        self, spaces: Spaces, settings: Any, rng: np.random.Generator, prior: RuleBase | None
    ) -> None:
        super().__init__(spaces, settings, rng, prior)
        count = settings.side**2
        self.situations = Gaussians(spaces)
        self.situations.centres = rng.random((count, len(spaces.inputs)))
        self.situations.widths = np.full_like(self.situations.centres, WIDTH)
        low, high = spaces.output_range
        #: The task's actions and the neurons', scaled to [0, 1] as the situations are.
        self.choices = (spaces.actions - low) / (high - low)
        self.actions: Floats = rng.random((count, len(spaces.outputs)))
        self.q, self.usage = np.zeros(count), np.zeros(count)
        #: The last situation and action.
        self.taken = (np.zeros(len(spaces.inputs)), np.zeros(len(spaces.outputs)))
        places = np.argwhere(np.ones((settings.side, settings.side)))
        self.neighbours = [np.flatnonzero(abs(places - at).sum(axis=1) == 1) for at in places]

    def act(self, result: StepResult) -> Floats:
        situation = self.situations.scale(result.observation)
        self.exploring = self.rng.random() < self.settings.exploration * self.fade()
        if self.exploring:
            choice = int(self.rng.integers(len(self.choices)))
        else:
            choice = self._choice(self._best_neuron(situation))
        self.taken = situation, self.choices[choice]
        return np.array(self.spaces.actions[choice])

    def learn(self, result: StepResult) -> float:
        settings, centres = self.settings, self.situations.centres
        situation, action = self.taken
        future = self.q[self._best_neuron(self.situations.scale(result.observation))]
        target = result.reward + (0.0 if result.terminated else settings.discount * future)
        winner = (_distances(centres, situation) + _distances(self.actions, action)).argmin()
        error = float(target - self.q[winner])
        rates = np.zeros(len(self.q))
        rates[self.neighbours[winner]] = settings.neighbour_rate * self.fade()
        rates[winner] = settings.learning_rate
        centres += rates[:, np.newaxis] * (situation - centres)
        self.actions += rates[:, np.newaxis] * (action - self.actions)
        self.q += rates * (target - self.q)
        self.usage[winner] += 1
        self.steps += 1
        return error

    def rule_base(self) -> RuleBase:
        # A neuron's distance from +1 multiplies its strength, so it can stand as its vote.
        votes = np.zeros((len(self.q), len(self.choices)))
        for neuron, shortfall in enumerate(self._shortfalls()):
            votes[neuron, self._choice(neuron)] = np.exp(-shortfall / WIDTH**2)
        return self.situations.rule_base(votes, True, self.usage)

    @property
    def rule_count(self) -> int:
        return len(self.q)

    def _best_neuron(self, situation: Floats) -> int:
        return int((_distances(self.situations.centres, situation) + self._shortfalls()).argmin())

    def _choice(self, neuron: int) -> int:
        return int(_distances(self.choices, self.actions[neuron]).argmin())

    def _shortfalls(self) -> Floats:
        """Return each neuron's squared distance from a Q-value of +1."""
        below = self.q.max() - self.q
        shortfalls: Floats = (2 * below / (below.max() or 1.0)) ** 2
        return shortfalls


def _distances(rows: Floats, point: Floats) -> Floats:
    squared: Floats = ((rows - point) ** 2).sum(axis=1)
    return squared
