"""The default RL-HNFP: a politree that grows where its TD errors are, and learns from replay."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dfql_ros.fuzzy.politree import MAX_CELL_INPUTS, Politree
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners.base import Learner
from dfql_ros.learners.hnfp import fitting
from dfql_ros.learners.hnfp.replay import NO_ACTION, Replay
from dfql_ros.learners.seen_range import SeenRange, distinct_actions
from dfql_ros.parameters import NoSettings, setting
from dfql_ros.spaces import Floats, Spaces, StepResult

#: An update replays so many runs of so many steps, and a split looks at more runs.
RUNS, RUN_STEPS, RUNS_FOR_SPLIT = 32, 16, 128
#: A rule is split only if it has this much strength in the runs looked at.
LEAST_EVIDENCE = 10.0
#: An input's range is this many scaled units, so that one spread evenly has a deviation of 1.
SCALED_RANGE = 3.5


@dataclass
class HnfpSettings(NoSettings):
    """One setting serves every task. It was chosen on the paper's four and on wall following."""

    learning_rate: float = setting(
        0.5, "Share of its correction that a losing rule makes.", 0, 1, live=True
    )
    winning_rate: float = setting(
        0.5, "Share of that rate for a rule that does better than it expected.", 0, 1, live=True
    )
    exploration: float = setting(0.1, "First chance of a random action.", 0, 1, live=True)
    exploration_steps: int = setting(5000, "Steps after which that chance has halved.", 1)
    discount: float = setting(
        0.996, "Worth of the next step's reward (gamma).", 0, 0.9999, live=True
    )
    trace_decay: float = setting(0.9, "Decay of the traces (lambda).", 0, 1, live=True)
    damping: float = setting(5.0, "Steps of evidence that halve a correction.", 0.01, live=True)
    averaging: float = setting(
        0.01, "Share of the way that the rules' votes follow in an update.", 1e-4, 1, live=True
    )
    random_steps: int = setting(300, "Steps at random before the first update.", 1)
    prior_steps: int = setting(3000, "Steps for which a prior, if there is one, drives.")
    steps_per_update: int = setting(10, "Steps between two updates.", 1, live=True)
    steps_per_rule: int = setting(70, "Steps of experience that each new rule waits for.", 1)
    max_rules: int = setting(145, "Growth stops at this many rules.", 1, 2000, live=True)
    cell_inputs: int = setting(2, "Inputs that a cell halves.", 1, MAX_CELL_INPUTS)
    slope: float = setting(3.5, "Slope of a cell's sigmoids, per deviation of its data.", 0.1, 100)
    least_deviation: float = setting(
        0.08, "That deviation is at least this share of the input's range.", 1e-4, 1
    )
    memory: int = setting(50_000, "Steps that are kept for replay.", 100, 1_000_000)


class Hnfp(Learner):
    """Q(s, a) is the strength-weighted sum, over the rules, of a value and an advantage.

    The value is linear in the state, and serves only to learn. The advantages are the votes.
    """

    settings: HnfpSettings
    persistent = (
        "seen",
        "tree",
        "replay",
        "weights",
        "votes",
        "usage",
        "reward_range",
        "steps",
        "updated_at",
        "action",
        "expected",
        "bridging",
        "holding",
    )

    def __init__(
        self, spaces: Spaces, settings: Any, rng: np.random.Generator, prior: RuleBase | None
    ) -> None:
        super().__init__(spaces, settings, rng, prior)
        inputs = len(spaces.inputs)
        self.seen = SeenRange(spaces)
        self.tree = Politree(min(settings.cell_inputs, inputs))
        self.replay = Replay(inputs, settings.memory)
        low, high = spaces.input_range
        self._middle, self._unit = (low + high) / 2, (high - low) / SCALED_RANGE
        self._actions, self._columns = distinct_actions(spaces)
        self._likeness, self._patterns = fitting.action_features(self._actions, spaces)
        #: A row a rule: its value at the middle, its slopes, and its weights on the patterns.
        self.weights: Floats = np.zeros((1, 1 + inputs + self._patterns.shape[1]))
        #: A running mean of the advantages, which is steadier than they are.
        self.votes: Floats = np.zeros((1, len(self._actions)))
        self.usage: Floats = np.zeros(1)
        #: The least and the greatest reward so far, with 0.
        self.reward_range = (0.0, 0.0)
        self.steps = self.updated_at = self.action = 0
        self.expected = 0.0
        #: A reflex has taken over, and the state in which it hands back follows the last step.
        self.bridging = False
        #: The task is to last, and the last episode did, so the rules stand until they fail.
        self.holding = False
        self._last_look: tuple[bytes, Any] = (b"", None)

    def act(self, result: StepResult) -> Floats:
        settings, state = self.settings, self.seen.admit(result.observation)
        rules, strengths, q = self._look(state)
        advice = self._advice(result)
        chance = settings.exploration / (1 + self.steps / settings.exploration_steps)
        if self.holding:
            self.action = int((strengths @ self.votes[rules]).argmax())
        elif self.rng.random() < chance or (advice is None and self.steps < settings.random_steps):
            self.action = int(self.rng.integers(len(q)))
        elif advice is None:
            self.action = int(q.argmax())
        else:
            self.action = int(self._columns[self.spaces.nearest_action(advice)])
        self.expected, self.bridging = float(q[self.action]), False
        self.replay.note_state(state)
        return np.array(self._actions[self.action])

    def learn(self, result: StepResult) -> float:
        state, reward = self.seen.admit(result.observation), result.reward
        self.replay.note_step(self.action, reward, result.terminated, state)
        self.reward_range = min(self.reward_range[0], reward), max(self.reward_range[1], reward)
        self.bridging = result.reflex and not result.ended
        if result.ended:
            self.holding = bool(result.truncated and result.success)
        self.steps += 1
        rules, strengths, q = self._look(state)
        self.usage[rules] += strengths
        future = 0.0 if result.terminated else float(q.max())
        return reward + self.settings.discount * future - self.expected

    def interrupt(self) -> None:
        if not self.bridging:
            self.replay.end_run()
        self.bridging = False

    def update(self) -> None:
        """Make one split or one update, if either is due."""
        settings = self.settings
        due = max(settings.random_steps, self.updated_at + settings.steps_per_update)
        if self.holding or self.steps < due:
            return
        self.updated_at, self._last_look = self.steps, (b"", None)
        earned = (self.steps - settings.random_steps) // settings.steps_per_rule
        allowed = min(self.tree.cell_parts + earned, settings.max_rules)
        if not (self.tree.has_room(allowed) and self._grow()):
            self._update()

    def rule_base(self) -> RuleBase:
        if self.prior and self.steps < self.settings.prior_steps:
            return self.prior
        votes = self.votes[:, self._columns]
        return self.tree.rule_base(self.seen.spaces(), votes, True, self.usage)

    @property
    def rule_count(self) -> int:
        driven = self.prior and self.steps < self.settings.prior_steps
        return len(self.prior if self.prior and driven else self.tree)

    def _advice(self, result: StepResult) -> Floats | None:
        if self.steps >= self.settings.prior_steps:
            return None
        return self.prior.infer(result.observation)[0] if self.prior else result.advice

    def _look(self, state: Floats) -> Any:
        """Return the firing rules, their strengths and Q. A step asks twice about each state."""
        if self._last_look[0] != (key := state.tobytes()):
            rules, strengths = self.tree.fire(state)
            q = self._q(strengths @ self.weights[rules], (state - self._middle) / self._unit)
            self._last_look = key, (rules, strengths, q)
        return self._last_look[1]

    def _q(self, weights: Floats, scaled: Floats) -> Floats:
        """Return every action's Q, given the blended weights and the scaled state, or many."""
        split = 1 + scaled.shape[-1]
        value = weights[..., :1] + (weights[..., 1:split] * scaled).sum(axis=-1, keepdims=True)
        q: Floats = value + weights[..., split:] @ self._patterns.T
        return q

    def _replayed(self, runs: int) -> fitting.Batch:
        """Return some runs of steps with their traced Q-learning errors."""
        settings = self.settings
        states, actions, rewards, terminal = self.replay.sample(self.rng, runs, RUN_STEPS)
        strengths = self.tree.strengths(states.reshape(actions.size, -1))
        scaled = (states - self._middle) / self._unit
        q = self._q((strengths.T @ self.weights).reshape(*actions.shape, -1), scaled)
        # No return lies outside these bounds, and keeping to them stops any divergence.
        best = q.max(axis=2).clip(*np.divide(self.reward_range, 1 - settings.discount))
        taken = np.take_along_axis(q, actions[..., np.newaxis], axis=2)[..., 0]
        is_step = actions != NO_ACTION
        errors = rewards[:-1] + settings.discount * (1 - terminal[:-1]) * best[1:] - taken[:-1]
        # A trace passes through an action as far as that is like the greedy one.
        carries = (
            settings.discount * settings.trace_decay * self._likeness[actions, q.argmax(axis=2)]
        )
        errors = fitting.traced(errors * is_step[:-1], carries * is_step)
        features = np.dstack([np.ones(actions.shape), scaled, self._patterns[actions]])
        kept = np.flatnonzero(is_step[:-1])
        return fitting.Batch(
            strengths[:, kept], features.reshape(actions.size, -1)[kept], errors.ravel()[kept]
        )

    def _update(self) -> None:
        settings, inputs, batch = self.settings, len(self._unit), self._replayed(RUNS)
        # Win or learn fast. Slower gains also offset the optimism of taking a maximum.
        winning = batch.strengths @ batch.errors > 0
        rates = settings.learning_rate * np.where(winning, settings.winning_rate, 1.0)
        self.weights += rates[:, np.newaxis] * fitting.corrections(batch, inputs, settings.damping)
        advantages = self.weights[:, 1 + inputs :] @ self._patterns.T
        self.votes += settings.averaging * (advantages - self.votes)

    def _grow(self) -> bool:
        """Split the rule with the most squared error, along the inputs that explain most of it."""
        settings, batch = self.settings, self._replayed(RUNS_FOR_SPLIT)
        known = batch.strengths.sum(axis=1) > LEAST_EVIDENCE
        blame = known * (batch.strengths @ batch.errors**2)
        rule = int(blame.argmax())
        if not (blame[rule] and self.tree.may_split(rule)):
            return False
        scaled = batch.features[:, 1 : 1 + len(self._unit)]
        centres, deviations = fitting.moments(batch.strengths[rule], scaled)
        widths = np.maximum(deviations, settings.least_deviation * SCALED_RANGE) / settings.slope
        sides = np.tanh((scaled - centres) / (2 * widths))
        gains = [fitting.gain_of_halving(batch, rule, side) for side in sides.T]
        inputs = np.sort(np.argsort(gains, kind="stable")[-self.tree.arity :])
        centres, widths = self._middle + centres * self._unit, widths * self._unit
        parents = self.tree.split(rule, inputs, centres[inputs], widths[inputs])
        self.usage[rule] /= self.tree.cell_parts
        self.weights, self.votes = self.weights[parents], self.votes[parents]
        self.usage = self.usage[parents]
        return True


class Hnfb(Hnfp):
    """RL-HNFB: one input a cell."""

    @classmethod
    def preset(cls, name: str, task: str) -> dict[str, object]:
        return {"cell_inputs": 1}
