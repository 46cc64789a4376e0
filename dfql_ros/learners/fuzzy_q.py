"""Fuzzy Q-learning on any partition (thesis sections 4.4.1 to 4.4.3 and 6.1.2)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from dfql_ros.fuzzy.gaussians import Gaussians
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.kernels import kernel, row_max
from dfql_ros.learners.exploring import AVOIDANCE, Exploring, ExploringSettings
from dfql_ros.parameters import setting
from dfql_ros.spaces import Floats, Integers, Spaces, StepResult

#: Most rules are fainter than this in any state, and it saves time not to hold their elections.
FAINT = 1e-6


@dataclass
class FuzzyQSettings(ExploringSettings):
    policy: str = setting(
        "noise",
        "How a rule explores: by noise on its q-values (equation 5.3), or epsilon-greedily.",
        choices=("noise", "epsilon"),
    )
    update: str = setting(
        "basic",
        "`general` is Peng's Q(lambda), whose traces carry the error against V (section 6.1.2).",
        choices=("basic", "general"),
    )
    trace_decay: float = setting(0.7, "Decay of the traces (lambda).", 0, 1, live=True)
    prior_value: float = setting(3.0, "First q-value of the action that a prior suggests (k_q).")


class FuzzyQ(Exploring):
    """Every rule elects an action by its q-values, and the strengths blend those into one.

    Where actions cannot be blended, all the rules take the one with the highest weighted vote.
    """

    settings: FuzzyQSettings
    partition: Gaussians
    published_by_task: ClassVar[Mapping[str, Mapping[str, object]]] = {
        "obstacle_avoidance": {**AVOIDANCE, "policy": "epsilon", "trace_decay": 0.0}
    }
    persistent = {
        "partition": "partition",
        "q": "q",
        "traces": "traces",
        "usage": "usage",
        "strengths": "strengths",
        "chosen": "chosen",
        "shares": "shares",
        "expected": "expected",
        "best_expected": "best_expected",
        "ahead": "ahead",
    }

    def __init__(
        self, spaces: Spaces, settings: Any, rng: np.random.Generator, prior: RuleBase | None
    ) -> None:
        super().__init__(spaces, settings, rng, prior)
        self.q: Floats = np.empty((0, len(spaces.actions)))
        self.traces: Floats = self.q.copy()
        self.usage: Floats = np.empty(0)
        # Of the last action: the rules' strengths; the q-values that made it, as indices into the
        # flat `q`, and their shares in it; its Q-value; and the value V of its state.
        self.strengths: Floats = np.empty(0)
        self.chosen: Integers = np.empty(0, dtype=np.int64)
        self.shares: Floats = np.empty(0)
        self.expected = self.best_expected = 0.0
        #: The strengths in the state that `learn` saw last, while the next action starts there.
        self.ahead: Floats | None = None

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        super().restore(snapshot)
        rows = (len(self.partition), len(self.spaces.actions))
        if self.q.shape != rows or self.traces.shape != rows or self.usage.shape != rows[:1]:
            raise ValueError("the q-values do not match the rules")

    def add_values(self, q: Floats) -> None:
        """Give the partition's newest rules their q-values, a row each."""
        self.q = np.vstack([self.q, q])
        added = len(self.q) - len(self.traces)
        self.traces = np.pad(self.traces, ((0, added), (0, 0)))
        self.usage = np.pad(self.usage, (0, added))
        self.strengths = np.pad(self.strengths, (0, added))

    def biased_values(self, action: Floats) -> Floats:
        """Return q-values whose greedy choice is `action` (section 5.1.2)."""
        q = self.rng.uniform(0, self.settings.prior_value / 2, len(self.spaces.actions))
        q[self.spaces.nearest_action(action)] = self.settings.prior_value
        return q

    def fire(self, result: StepResult) -> Floats:
        """Return the rules' normalised strengths in a state that has just been reached."""
        return self.partition.fire(result.observation)[0]

    def act(self, result: StepResult) -> Floats:
        self.strengths = self.fire(result) if self.ahead is None else self.ahead
        self.ahead = None
        return self.choose(self.strengths)

    def choose(self, strengths: Floats) -> Floats:
        """Return an action, and note `chosen`, `shares`, `expected` and `best_expected`."""
        actions = self.spaces.actions
        rules, self.shares, q = _firing(self.q, strengths)
        if not self.spaces.discrete:
            elected = self.elect(q)
            self.exploring = elected.tolist() != q.argmax(axis=1).tolist()
            action, self.chosen, self.expected, self.best_expected = _blend(
                rules, self.shares, q, elected, actions
            )
            return action
        votes = self.shares @ q
        winner = int(self.elect(votes[np.newaxis])[0])
        self.exploring = winner != int(votes.argmax())
        self.chosen = rules * len(actions) + winner
        self.expected, self.best_expected = float(votes[winner]), float(votes.max())
        return np.array(actions[winner])

    def elect(self, q: Floats) -> Integers:
        """Choose an action for each row of `q`, exploring."""
        exploration = self.settings.exploration * self.fade()
        if self.settings.policy == "noise":
            return _noisy_best(q, self.rng.standard_exponential(q.shape), exploration)
        return _mostly_best(q, self.rng.random((2, len(q))), exploration)

    def learn(self, result: StepResult) -> float:
        """Steps a to d of section 4.4.7, or a to f of section 6.1.2."""
        settings = self.settings
        self.ahead = self.fire(result)
        future = 0.0 if result.terminated else self.value(self.ahead)
        target = result.reward + settings.discount * future
        error = target - self.expected
        trace_error = target - self.best_expected if settings.update == "general" else error
        _credit(
            self.q,
            self.traces,
            self.chosen,
            self.shares,
            settings.learning_rate * error,
            settings.learning_rate * trace_error,
            settings.discount * settings.trace_decay,
        )
        self.usage += self.strengths
        self.steps += 1
        return error

    def value(self, strengths: Floats) -> float:
        """Return the value of a state, given by its strengths (equation 4.11)."""
        if self.spaces.discrete:
            return float((strengths @ self.q).max())
        return _value(self.q, strengths)

    def interrupt(self) -> None:
        self.traces.fill(0.0)
        self.ahead = None

    def rule_base(self) -> RuleBase:
        if self.spaces.discrete:
            return self.partition.rule_base(self.q, True, self.usage)
        best = self.spaces.actions[self.q.argmax(axis=1)]
        return self.partition.rule_base(best, False, self.usage)

    @property
    def rule_count(self) -> int:
        return len(self.q)


@kernel
def _firing(q: Floats, strengths: Floats) -> tuple[Integers, Floats, Floats]:
    """Return the rules that have a say, with their strengths and q-values."""
    rules = (strengths > FAINT).nonzero()[0]
    return rules, strengths[rules], q[rules]


@kernel
def _noisy_best(q: Floats, noise: Floats, size: float) -> Integers:
    """Equations 5.2 and 5.3."""
    spread = row_max(q) + row_max(-q)
    scale = size * spread / row_max(noise) + (spread == 0)
    best: Integers = (q + scale.reshape(-1, 1) * noise).argmax(axis=1)
    return best


@kernel
def _mostly_best(q: Floats, draws: Floats, epsilon: float) -> Integers:
    at_random = (draws[1] * q.shape[1]).astype(np.int64)
    elected: Integers = np.where(draws[0] < epsilon, at_random, q.argmax(axis=1))
    return elected


@kernel
def _blend(
    rules: Integers, strengths: Floats, q: Floats, elected: Integers, actions: Floats
) -> tuple[Floats, Integers, float, float]:
    """Return the action, the elected q-values' indices, Q and V (equations 4.9 to 4.11)."""
    count = q.shape[1]
    expected = float(np.dot(strengths, q.take(np.arange(0, q.size, count) + elected)))
    best = float(np.dot(strengths, row_max(q)))
    return np.dot(strengths, actions[elected]), rules * count + elected, expected, best


@kernel
def _value(q: Floats, strengths: Floats) -> float:
    return float(np.dot(strengths, row_max(q)))


@kernel
def _credit(
    q: Floats,
    traces: Floats,
    chosen: Integers,
    shares: Floats,
    change: float,
    trace_change: float,
    decay: float,
) -> None:
    """Steps e and f of section 6.1.2; with equal changes, equations 4.14 and 4.15."""
    q, traces = q.ravel(), traces.ravel()
    traces *= decay
    q += trace_change * traces
    q[chosen] += change * shares
    traces[chosen] += shares
