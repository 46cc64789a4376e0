"""RL-HNFP as published (the paper's section 3.3). docs/algorithms/rl_hnfp.md lists the readings."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from dfql_ros.fuzzy.politree import MAX_CELL_INPUTS, Politree
from dfql_ros.fuzzy.rule_base import MAX_RULES, RuleBase
from dfql_ros.learners.base import Learner
from dfql_ros.parameters import NoSettings, setting
from dfql_ros.spaces import Floats, Integers, Spaces, StepResult

#: Keeps a run of rising rewards from ending a part's exploration for good.
LEAST_SHARE_OF_EXPLORATION = 0.01
#: The first Q-value of the action that a prior suggests in a part of the root.
PRIOR_VALUE = 1.0


@dataclass
class PaperSettings(NoSettings):
    """The discount and the exploration are the paper's; it gives none of the others."""

    learning_rate: float = setting(1.0, "A part's step size at full strength.", 0, 1, live=True)
    exploration: float = setting(0.1, "A part's first and highest epsilon.", 0, 1, live=True)
    exploration_change: float = setting(0.05, "Share by which epsilon moves in a step.", 0, 1)
    discount: float = setting(0.9, "Worth of the next step's reward (gamma).", 0, 1, live=True)
    slope: float = setting(20.0, "Slope of a cell's sigmoids, over a domain of length 1.", 1, 1000)
    large_change: float = setting(
        0.02, "A change of Q above this share of the part's largest feeds its growth.", 0, 1
    )
    growth_threshold: float = setting(1.0, "Scale of the growth function.", live=True)
    change_memory: float = setting(3.0, "Steps over which changes of Q are averaged.", 1)
    max_rules: int = setting(13_000, "Growth stops at this many rules.", 64, MAX_RULES, live=True)


class PaperHnfp(Learner):
    """Every firing part elects an action, epsilon-greedily, and the strengths blend those into one.

    Where actions cannot be blended, all the parts take the one with the highest weighted vote.
    """

    settings: PaperSettings
    cell_inputs = MAX_CELL_INPUTS
    persistent = {
        "tree": "tree",
        "q": "q",
        "boldness": "epsilons",
        "changes": "changes",
        "usage": "usage",
        "rules": "rules",
        "strengths": "strengths",
        "elected": "elected",
        "planned": "planned",
        "last_reward": "last_reward",
        "steps": "steps",
        "cycles": "cycles",
    }

    def __init__(
        self, spaces: Spaces, settings: Any, rng: np.random.Generator, prior: RuleBase | None
    ) -> None:
        super().__init__(spaces, settings, rng, prior)
        self.tree = Politree(min(self.cell_inputs, len(spaces.inputs)))
        self.q: Floats = np.zeros((1, len(spaces.actions)))
        #: Each part's epsilon, as a share of `exploration`.
        self.epsilons: Floats = np.ones(1)
        #: Of each part's changes of Q: growth variable, largest size, mean and variance.
        self.changes: Floats = np.zeros((1, 4))
        self.usage: Floats = np.zeros(1)
        # The parts that fire, and what they elected; once `planned`, for the next step.
        self.rules: Integers = np.zeros(0, dtype=np.int64)
        self.strengths: Floats = np.zeros(0)
        self.elected: Integers = np.zeros(0, dtype=np.int64)
        self.planned = False
        self.last_reward = 0.0
        self.steps = self.cycles = 0
        self._split(0)
        if prior:
            for rule in range(len(self.tree)):
                advised = prior.infer(self.tree.box(rule, spaces.input_range).mean(axis=0))[0]
                self.q[rule, spaces.nearest_action(advised)] = PRIOR_VALUE

    def act(self, result: StepResult) -> Floats:
        if not self.planned:
            self._elect(result.observation)
        self.planned = False
        q = self.q[self.rules]
        greedy = (self.strengths @ q if self.spaces.discrete else q).argmax(axis=-1)
        self.exploring = bool((self.elected != greedy).any())
        actions = self.spaces.actions[self.elected]
        action: Floats = actions[0] if self.spaces.discrete else self.strengths @ actions
        return action

    def learn(self, result: StepResult) -> float:
        """Stages 3 to 6."""
        settings, q = self.settings, self.q
        rules, strengths, elected = self.rules, self.strengths, self.elected
        future = 0.0
        if not result.terminated:
            self._elect(result.observation)
            self.planned = True
            future = float(self.strengths @ q[self.rules, self.elected])
        # Equation 9, with the part's strength as its share of the reward and as its step size.
        errors = strengths * result.reward + settings.discount * future - q[rules, elected]
        changes = settings.learning_rate * strengths * errors
        q[rules, elected] += changes

        change = settings.exploration_change * (-1 if result.reward > self.last_reward else 1)
        epsilons = self.epsilons[rules] * (1 + change)
        self.epsilons[rules] = np.minimum(np.maximum(epsilons, LEAST_SHARE_OF_EXPLORATION), 1.0)
        self.last_reward = result.reward
        self.usage[rules] += strengths
        self.steps += 1

        strongest = strengths.argmax()
        rule = int(rules[strongest])
        wanted = self._wants_split(rule, float(changes[strongest]))
        if wanted and self.tree.has_room(settings.max_rules) and self.tree.may_split(rule):
            self._split(rule)
            self.planned = False  # the plan was made by parts that may be gone
        return float(strengths @ errors)

    def interrupt(self) -> None:
        self.planned = False

    def end_episode(self) -> None:
        self.cycles += 1
        self.steps = 0

    def growth_function(self) -> float:
        """Return what the growth variable must exceed, which rises with steps and with cycles."""
        return self.settings.growth_threshold * (
            10 + math.sqrt(self.cycles) + math.log1p(self.steps)
        )

    def rule_base(self) -> RuleBase:
        voting = self.spaces.discrete
        consequents = self.q if voting else self.spaces.actions[self.q.argmax(axis=1)]
        return self.tree.rule_base(self.spaces, consequents, voting, self.usage)

    @property
    def rule_count(self) -> int:
        return len(self.tree)

    def _elect(self, state: Floats) -> None:
        """Stage 4."""
        low, high = self.spaces.input_range
        self.rules, self.strengths = self.tree.fire(np.minimum(np.maximum(state, low), high))
        q, epsilons = self.q[self.rules], self.epsilons[self.rules]
        if self.spaces.discrete:
            q, epsilons = (self.strengths @ q)[np.newaxis], self.strengths @ epsilons
        explores = self.rng.random(len(q)) < self.settings.exploration * epsilons
        allowed = (q == q.max(axis=1, keepdims=True)) | explores[:, np.newaxis]
        elected = (allowed + self.rng.random(q.shape)).argmax(axis=1)
        self.elected = elected.repeat(len(self.rules) // len(q))

    def _wants_split(self, rule: int, change: float) -> bool:
        """Note a change of a part's Q-value, and apply both criteria of stage 6."""
        settings = self.settings
        growth, largest, mean, variance = self.changes[rule].tolist()
        largest = max(largest, abs(change))
        growth = max(0.0, growth + (1 if abs(change) > settings.large_change * largest else -1))
        weight, surprise = 1 / settings.change_memory, change - mean
        mean, variance = mean + weight * surprise, (1 - weight) * (variance + weight * surprise**2)
        self.changes[rule] = growth, largest, mean, variance
        return bool(growth > self.growth_function() and abs(mean) > 2 * math.sqrt(variance))

    def _split(self, rule: int) -> None:
        """Halve a part's domain along the next inputs in turn; the new parts inherit its values."""
        tree = self.tree
        first = len(tree.path(rule)) * tree.arity
        inputs = np.sort((first + np.arange(tree.arity)) % len(self.spaces.inputs))
        low, high = tree.box(rule, self.spaces.input_range)[:, inputs]
        parents = tree.split(rule, inputs, (low + high) / 2, (high - low) / self.settings.slope)
        self.epsilons[rule], self.changes[rule] = 1.0, 0.0
        self.usage[rule] /= tree.cell_parts
        self.q, self.epsilons = self.q[parents], self.epsilons[parents]
        self.changes, self.usage = self.changes[parents], self.usage[parents]


class PaperHnfb(PaperHnfp):
    """RL-HNFB: one input a cell, taken in turn from level to level."""

    cell_inputs = 1
