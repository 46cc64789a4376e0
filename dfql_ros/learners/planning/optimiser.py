"""The policy optimiser: rounds of planning that keep the rules which the model likes best."""

import random
from collections.abc import Callable
from functools import partial

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners.fitting.editor import Edit, Editor
from dfql_ros.learners.fitting.forms import Form
from dfql_ros.learners.fitting.regrets import RegretTable
from dfql_ros.learners.fitting.rules import Batch, Rules, rule_base_of, rules_of
from dfql_ros.learners.planning.actor_critic import ActorCritic
from dfql_ros.learners.planning.race import Race
from dfql_ros.learners.planning.replay_buffer import ReplayBuffer
from dfql_ros.learners.planning.world_model import WorldModel
from dfql_ros.snapshots import Stateful

FIRST_ROUND = 16
#: The pause between rounds is at least the age over the first number, and at most the second.
SLOWING, LONGEST_PAUSE = 60, 200
#: The model is fitted, and a race run, once in so many rounds.
ROUNDS_PER_FIT = 3
#: The rules are fitted to so many states, from so many rounds.
TABLE_STATES, TABLE_ROUNDS = 800, 6


class PolicyOptimiser(Stateful):
    """`draft` follows the actor-critic's regrets. `leader` has won the latest race.

    A round is cut into stages, and `update` does one of them, so that no command waits.
    """

    persistent = {
        "model": "model",
        "actor_critic": "actor_critic",
        "race": "race",
        "draft": "draft",
        "leader": "leader",
        "observations": "observations",
        "regrets": "regrets",
        "rounds": "rounds",
        "stage": "stage",
        "next_round": "next_round",
    }

    def __init__(
        self,
        buffer: ReplayBuffer,
        model: WorldModel,
        form: Form,
        first: RuleBase,
        rng: np.random.Generator,
    ) -> None:
        self.buffer, self.model, self.form, self.rng = buffer, model, form, rng
        self.settings = model.settings
        self.actor_critic = ActorCritic(model, rng)
        self.race = Race(self.actor_critic, form)
        self.draft = self.leader = first
        #: Of the latest rounds: some observations, and each action's regret in them.
        self.observations: Batch = np.zeros((len(model.spaces.inputs), 0), np.float32)
        self.regrets: Batch = np.zeros((len(self.actor_critic.actions), 0), np.float32)
        self.rounds = self.stage = 0
        self.next_round = FIRST_ROUND

    def update(self, age: int) -> bool:
        """Do the next stage, if one is due, and return whether there is a new leader.

        `age` is the steps since things changed.
        """
        before = self.leader
        if not self.race.over:
            self.race.advance()
            if self.race.over:
                self.leader = self.race.winner()
        elif self.stage or self.buffer.steps >= self.next_round:
            if not self.stage:
                pause = max(self.settings.update_interval, min(age // SLOWING, LONGEST_PAUSE))
                self.next_round = self.buffer.steps + pause
            stages = self._stages(age)
            stages[min(self.stage, len(stages) - 1)]()
            self.stage = self.stage + 1 if self.stage + 1 < len(stages) else 0
            self.rounds += not self.stage
        return self.leader is not before and rules_of(self.leader) != rules_of(before)

    def go_on_from(self, rules: RuleBase) -> None:
        """Make these the leader, and call off the race of the one before."""
        self.leader, self.race.length = rules, self.race.time

    def _stages(self, age: int) -> list[Callable[[], None]]:
        refits = self.rounds % ROUNDS_PER_FIT == 0
        stages: list[Callable[[], None]] = [self._fit_dynamics, self._fit_outcomes] * refits
        stages.append(self._plan)
        if not self.model.seeking:
            stages += [self._fit_draft] + [partial(self._start_race, age)] * refits
        return stages

    def _fit_dynamics(self) -> None:
        self.model.fit_dynamics(self.buffer.transitions(), self.rng)

    def _fit_outcomes(self) -> None:
        self.model.fit_outcomes(self.buffer.transitions(), self.rng)

    def _plan(self) -> None:
        states, regrets = self.actor_critic.update(self.model.scale(self.race.visited))
        if not self.model.seeking:
            fresh = min(states.shape[1], 2 * TABLE_STATES // TABLE_ROUNDS)
            kept = fresh * (TABLE_ROUNDS - 1)
            observations = self.model.scale.observations(states[:, :fresh])
            self.observations = np.hstack([observations, self.observations[:, :kept]])
            self.regrets = np.hstack([regrets[:, :fresh], self.regrets[:, :kept]])

    def _fit_draft(self) -> None:
        editor = self._editor(self.draft)
        self.draft = self._rule_base(editor.ranked(self.settings.edits, self.settings.rule_cost)[0])

    def _start_race(self, age: int) -> None:
        """Race the leader, the draft, edits that the regrets favour, and edits at random."""
        settings = self.settings
        if not settings.race_steps:
            self.leader = self.draft
            return
        editor = self._editor(self.leader)
        favoured = (settings.candidates - 2) // 3
        at_random: dict[Edit, float] = {editor.nudge: 4, editor.shorten: 2, editor.add_term: 1}
        candidates = [
            editor.rules,
            rules_of(self.draft),
            *editor.ranked(settings.edits, settings.rule_cost)[:favoured],
            *editor.variants(settings.candidates - 2 - favoured, at_random),
        ]
        different = list(map(self._rule_base, dict.fromkeys(candidates)))
        self.race.start(different, self.buffer.starts, age)

    def _editor(self, rule_base: RuleBase) -> Editor:
        some = self.rng.permutation(self.regrets.shape[1])[:TABLE_STATES]
        table = RegretTable(
            self.model.spaces,
            self.observations.take(some, axis=1),
            self.actor_critic.actions,
            self.regrets.take(some, axis=1),
            2 * self.model.scale.half.ravel(),
            self.settings.ramp,
            random.Random(int(self.rng.integers(2**32))),  # far quicker for single numbers
        )
        settings = self.settings
        max_rules = settings.max_rules if self.buffer.steps >= self.form.patience else 0
        return Editor(rules_of(rule_base), self.form, table, max_rules, settings.max_terms)

    def _rule_base(self, rules: Rules) -> RuleBase:
        spaces = self.model.scale.widened(self.leader.spaces)
        return rule_base_of(rules, spaces, self.form.ordered)
