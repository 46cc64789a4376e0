"""The learner: it acts by its rules, and improves them between steps on imagined experience."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners.base import Learner
from dfql_ros.learners.planning.features import Batch
from dfql_ros.learners.planning.guide import Guide
from dfql_ros.learners.planning.imagination import Imagination
from dfql_ros.learners.planning.memory import Memory
from dfql_ros.learners.planning.rules import Rules
from dfql_ros.learners.planning.tuner import Tuner
from dfql_ros.parameters import NoSettings, setting
from dfql_ros.spaces import Floats, Spaces, StepResult

#: A prior stays the controller for this many steps, by when the learned rules match it.
PRIOR_STEPS = 400
FIRST_ROUND = 16
#: Steps between rounds: the least, the most, and the steps after which there is one more.
SHORTEST_PAUSE, LONGEST_PAUSE, PAUSE_GROWTH = 8, 80, 150
ROUNDS_PER_FIT = 3
#: Pairs of a state and an action that are compared in a round.
COMPARISONS = 3600
#: The learning rate falls with the root of the steps, counted in these, to this share of itself.
SETTLING_STEPS, SETTLED = 600, 0.25
#: Where steps can fail, exploration is halved after this many, and ends at this share.
BOLD_STEPS, LEAST_BOLD = 1000, 0.3
#: While seeking, the chance of starting to hold a random action, and the longest hold.
WHIM, LONGEST_WHIM = 0.02, 30
#: While this share of steps fails, a random action is held this long wherever all plans fail.
STUCK, LAST_RESORT = 0.015, 5


@dataclass
class PlannerSettings(NoSettings):
    learning_rate: float = setting(0.15, "First step size of the rules' votes.", 0, 1, live=True)
    exploration: float = setting(
        1.0, "Noise on the weighted vote while learning; 0 is none.", 0, 10, live=True
    )
    discount: float = setting(
        0.99, "Worth of the next step's reward (gamma), at most.", 0, 0.999, live=True
    )
    max_rules: int = setting(32, "Growth stops at this many rules.", 1, 256, live=True)


class Planner(Learner):
    """Policy iteration on a learned model, with fuzzy rules as the policy.

    The tuner's rules explore. Their average replaces `best`, the controller, if it wins a trial.
    """

    settings: PlannerSettings
    persistent = (
        "memory",
        "guide",
        "imagination",
        "tuner",
        "best",
        "best_score",
        "imagined",
        "rounds",
        "stage",
        "next_round",
        "state",
        "action",
        "advice",
        "whim_steps",
        "cornered",
        "failure_rate",
    )

    def __init__(
        self, spaces: Spaces, settings: Any, rng: np.random.Generator, prior: RuleBase | None
    ) -> None:
        super().__init__(spaces, settings, rng, prior)
        inputs, actions = len(spaces.inputs), len(spaces.actions)
        self.memory = Memory(spaces.input_range)
        self.guide = Guide(spaces, prior)
        self.imagination = Imagination(spaces, rng)
        self.tuner = Tuner(inputs, actions)
        self.best, self.best_score = Rules(inputs, actions), 0.0
        #: States from the round's imagined runs, at which the rules are to be improved.
        self.imagined: Batch = np.zeros((inputs, 0), np.float32)
        self.rounds = self.stage = 0
        self.next_round = FIRST_ROUND
        # Of the last step.
        self.state: Floats = np.zeros(inputs)
        self.action = self.advice = self.whim_steps = 0
        self.cornered, self.failure_rate = False, 0.0

    def act(self, result: StepResult) -> Floats:
        self.state, self.advice = result.observation, self.guide.advise(result)
        rules, exploration = self.tuner.rules, self.settings.exploration
        strengths = rules.strengths(self.memory.scale(self.state[:, np.newaxis]))[:, 0]
        self.tuner.average.usage += strengths
        whim = 1.0 if self.cornered else WHIM * self.imagination.seeking
        if self.advice >= 0 and self.guide.driving:
            self.action = self.advice
        elif self.whim_steps:
            self.whim_steps -= 1
        elif whim and self.rng.random() < exploration * whim:
            self.action = int(self.rng.integers(len(self.spaces.actions)))
            hold = LAST_RESORT if self.cornered else int(self.rng.zipf(2))
            self.whim_steps = min(hold, LONGEST_WHIM) - 1
        else:
            noise = exploration * self._boldness * self.rng.gumbel(size=len(self.spaces.actions))
            self.action = int((strengths @ rules.votes + noise).argmax())
        action: Floats = self.spaces.actions[self.action]
        return action

    def learn(self, result: StepResult) -> float:
        if not self.guide.episode_steps:
            self.memory.add_start(self.state)
        self.memory.add(self.state, self.action, self.advice, result)
        self.guide.note(result)
        states = self.memory.scale(np.array([self.state, result.observation]).T)
        before, after = self.imagination.critic(states).tolist()
        self.failure_rate += (result.failed - self.failure_rate) / SETTLING_STEPS
        stuck = self.memory.steps > SETTLING_STEPS and self.failure_rate > STUCK
        self.cornered = stuck and self.imagination.is_hopeless(after)
        future = 0.0 if result.terminated else self.imagination.discount * after
        return float(result.reward + future - before)

    def interrupt(self) -> None:
        self.whim_steps, self.cornered = 0, False

    def end_episode(self) -> None:
        self.guide.episode_steps = 0

    def update(self) -> None:
        """Do the next stage of a round of planning, if one is due."""
        steps = self.memory.steps
        if steps < self.next_round:
            return
        stages: list[Callable[[], None]] = [self._evaluate, self._improve]
        if self.rounds % ROUNDS_PER_FIT == 0:
            stages = [self._fit_dynamics, self._fit_events, *stages, self._defend, self._challenge]
        stages[self.stage]()
        self.stage = (self.stage + 1) % len(stages)
        if self.stage == 0:
            self.rounds += 1
            self.next_round += min(max(steps // PAUSE_GROWTH, SHORTEST_PAUSE), LONGEST_PAUSE)

    def rule_base(self) -> RuleBase:
        return self._standing_prior or self.best.rule_base(self.spaces, self.memory.scale)

    @property
    def rule_count(self) -> int:
        return len(self._standing_prior or self.best)

    @property
    def _standing_prior(self) -> RuleBase | None:
        """The prior, for as long as it is the controller."""
        return self.prior if self.memory.steps < PRIOR_STEPS else None

    @property
    def _settling(self) -> float:
        return max(SETTLED, 1 / math.sqrt(1 + self.memory.steps / SETTLING_STEPS))

    @property
    def _boldness(self) -> float:
        """The share of the exploration that is left. It fades most where it causes failures."""
        if self.imagination.events.survival and self.failure_rate <= STUCK:
            wary = max(LEAST_BOLD, 1 / (1 + (self.memory.steps / BOLD_STEPS) ** 2))
            return min(wary, math.sqrt(self._settling))
        return math.sqrt(self._settling)

    def _fit_dynamics(self) -> None:
        self.memory.rescale()
        steps, dynamics = self.memory.recall(), self.imagination.dynamics
        dynamics.review(steps)
        dynamics.fit(steps, self.rng)

    def _fit_events(self) -> None:
        steps, dynamics = self.memory.recall(), self.imagination.dynamics
        dynamics.review(steps)
        self.imagination.events.fit(steps, dynamics)

    def _evaluate(self) -> None:
        self.imagination.look_ahead(self.settings.discount)
        count = math.ceil(COMPARISONS / len(self.spaces.actions))
        self.imagined = self.imagination.evaluate(self.tuner.rules, count)

    def _improve(self) -> None:
        states, advantages = self._with_advice(self.imagination.advantages(self.imagined))
        self.tuner.drop_idle(states)
        if len(self.tuner.rules) < self.settings.max_rules:
            self.tuner.grow(states, advantages)
        self.tuner.tune(states, advantages, self.settings.learning_rate * self._settling)

    def _with_advice(self, advantages: Batch) -> tuple[Batch, Batch]:
        """Return the imagined states and their advantages, with advised real ones beside them."""
        advised = np.flatnonzero(self.memory.advice >= 0)
        if not len(advised):
            return self.imagined, advantages
        slots = self.rng.choice(advised, advantages.shape[1] // 2 + 1)
        wanted = np.arange(len(advantages))[:, np.newaxis] == self.memory.advice[slots]
        if self.imagination.seeking and self.guide.driving:
            advantages = np.zeros_like(advantages)  # advice is a better lead than novelty
        return (
            np.hstack([self.imagined, self.memory.states(slots)]),
            np.hstack([advantages, self.guide.imitation * wanted.astype(np.float32)]),
        )

    def _defend(self) -> None:
        self.best_score = self._trial(self.best)

    def _challenge(self) -> None:
        if self._trial(self.tuner.average) >= self.best_score:
            self.best.restore(self.tuner.average.snapshot())

    def _trial(self, rules: Rules) -> float:
        if self.imagination.seeking:
            return 0.0
        return self.imagination.trial(rules, self.memory.scale(self.memory.starts), self.rounds)
