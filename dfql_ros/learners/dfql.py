"""Dynamic Fuzzy Q-Learning as published (thesis chapters 4 to 6)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from dfql_ros.fuzzy.gaussians import GrowingGaussians, RadialUnits
from dfql_ros.fuzzy.rule_base import MAX_RULES, RuleBase
from dfql_ros.kernels import kernel
from dfql_ros.learners.fuzzy_q import FuzzyQ, FuzzyQSettings
from dfql_ros.parameters import setting
from dfql_ros.spaces import Floats, Integers, Spaces, StepResult

#: Section 6.2.2. Epsilon is 2 / (10 + episodes).
OPTIMUM_PATH = {
    "learning_rate": 0.3,
    "discount": 1.0,
    "trace_decay": 0.9,
    "update": "general",
    "policy": "epsilon",
    "exploration": 0.2,
    "episode_fade": 0.1,
    "width": 0.3,
    "similarity": 0.15,
    "criterion": "failure",
    "untried": "lowest",
    "max_rules": 1000,
}
#: Keeps an action that is untried from winning a tie.
TIE_BREAK = 1e-6


@dataclass
class DfqlSettings(FuzzyQSettings):
    """The defaults are those of thesis section 5.2.4, but for `spread`, which it has at 1."""

    completeness: float = setting(
        0.5, "A state where no rule is this strong gets a new one (epsilon).", 0.01, 0.99
    )
    criterion: str = setting(
        "td_error",
        "What else asks for a new rule: a high TD error, or a failure.",
        choices=("td_error", "failure"),
    )
    similarity: float = setting(
        0.3, "Sets closer than this share of an input's range are one (k_mf).", 0.01, 1
    )
    spread: float = setting(
        0.3, "Share of the gap to its neighbour at which a set falls to `completeness`.", 0.1, 2
    )
    width: float = setting(
        0.0, "Width of every set, as a share of the range (sigma); 0 fits it to the gaps.", 0, 10
    )
    untried: str = setting(
        "free",
        "`lowest` holds an action at its rule's lowest q-value until the rule has tried it.",
        choices=("free", "lowest"),
    )
    error_memory: float = setting(50.0, "Steps over which a rule's TD error is averaged (K).", 1)
    error_threshold: float = setting(1.0, "Mean squared TD error that asks for a new rule (k_e).")
    max_rules: int = setting(300, "Growth stops at this many rules.", 1, MAX_RULES, live=True)


class Dfql(FuzzyQ):
    """Fuzzy Q-learning whose rules grow where none is strong, or where it does badly.

    A new rule starts with the action of the prior, or else of the task's advice, or else with the
    q-values that held in its state. Advice drives near it until the episode ends (section 6.2.2).
    """

    settings: DfqlSettings
    partition: GrowingGaussians | RadialUnits
    published_by_task: ClassVar[Mapping[str, Mapping[str, object]]] = {
        **FuzzyQ.published_by_task,
        "optimum_path": OPTIMUM_PATH,
    }
    persistent = {
        "errors": "errors",
        "tried": "tried",
        "advice": "advice",
        "old_rules": "old_rules",
    }

    def __init__(
        self, spaces: Spaces, settings: Any, rng: np.random.Generator, prior: RuleBase | None
    ) -> None:
        super().__init__(spaces, settings, rng, prior)
        self.partition = (
            RadialUnits(spaces, settings.width, settings.similarity)
            if settings.width
            else GrowingGaussians(
                spaces, settings.completeness, settings.similarity, settings.spread
            )
        )
        self.errors: Floats = np.empty(0)
        self.tried = np.empty(self.q.shape, dtype=bool)
        self.advice: Floats | None = None
        #: How many rules there were when this episode began.
        self.old_rules = 0
        if prior:
            for rule, action in zip(prior.rules, prior.rule_actions(), strict=True):
                centre = spaces.input_range.mean(axis=0)
                for index in rule:
                    centre[prior.sets[index].input] = prior.sets[index].centre
                if self._add_premise(centre):
                    self.add_values(self.biased_values(action))

    def add_values(self, q: Floats) -> None:
        super().add_values(q)
        self.errors = np.append(self.errors, 0.0)
        self.tried = np.vstack([self.tried, np.arange(len(q)) == q.argmax()])

    def fire(self, result: StepResult) -> Floats:
        """Check the criteria of sections 4.4.4 and 4.4.5, and add a rule if one is met."""
        settings, state = self.settings, result.observation
        self.advice = None if self.prior else result.advice
        strengths = self.strengths  # none, before the first rule
        if len(self.q):
            strengths, nearest, match = self.partition.fire(state)
            if settings.criterion == "failure":
                troubled = result.failed
            else:
                troubled = self.errors.item(nearest) > settings.error_threshold
            if match >= settings.completeness and not troubled:
                return strengths
        if not self._add_premise(state):
            return strengths
        self.add_values(self._first_values(result, strengths))
        return self.partition.fire(state)[0]

    def elect(self, q: Floats) -> Integers:
        if self.advice is not None and self.strengths.argmax() >= self.old_rules:
            return np.full(len(q), self.spaces.nearest_action(self.advice))
        return super().elect(q)

    def end_episode(self) -> None:
        super().end_episode()
        self.old_rules = len(self.q)

    def learn(self, result: StepResult) -> float:
        error = super().learn(result)
        _filter(self.errors, self.strengths, error * error, self.settings.error_memory)
        if self.settings.untried == "lowest":
            # Every rule elects in every step, but only one that outweighs the rest puts it to test.
            self.tried.flat[self.chosen[self.shares > 0.5]] = True
            lowest = np.where(self.tried, self.q, np.inf).min(axis=1, keepdims=True)
            np.copyto(self.q, lowest - TIE_BREAK, where=~self.tried)
        return error

    def _first_values(self, result: StepResult, strengths: Floats) -> Floats:
        if self.prior:
            return self.biased_values(self.prior.infer(result.observation)[0])
        if result.advice is None:
            return strengths @ self.q
        # A failure happens among rules that already know better than the advice what it is worth.
        value = self.value(strengths) if result.failed else result.advice_value
        return self.biased_values(result.advice) + (value - self.settings.prior_value)

    def _add_premise(self, state: Floats) -> bool:
        return len(self.partition) < self.settings.max_rules and self.partition.add(state)


@kernel
def _filter(errors: Floats, strengths: Floats, squared_error: float, memory: float) -> None:
    """Equation 4.20."""
    errors += strengths * (squared_error - errors) / memory
