"""An ordered list of rules, fitted to do what another controller does."""

import random
from dataclasses import replace

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners.fitting.editor import Editor
from dfql_ros.learners.fitting.forms import RuleList
from dfql_ros.learners.fitting.population import Population
from dfql_ros.learners.fitting.regrets import RegretTable, imitation_regrets
from dfql_ros.learners.fitting.rules import Rules, rounded, rule_base_of, rules_of
from dfql_ros.learners.planning.settings import PlannerSettings
from dfql_ros.spaces import Floats

#: A fit makes so many edits, each judged in so many states.
ROUNDS, TABLE_STATES = 60, 1500
#: The task's listed actions are too coarse for a smooth controller, so this many of its own join.
OWN_ACTIONS = 60
#: A longer list than this is not cut down rule by rule, which would be slow.
LONGEST_CUT = 64


class Imitation:
    """Edits lists as the `default` learner does, but by their distance from `original`'s action."""

    def __init__(self, original: RuleBase, rng: np.random.Generator) -> None:
        self.original, self.spaces, self.rng = original, original.spaces, rng
        self.form, self.settings = RuleList(), PlannerSettings()
        self.random = random.Random(int(rng.integers(2**32)))
        #: States, and what the original does in them, a row each.
        self.states = np.empty((0, len(self.spaces.inputs)))
        self.actions = np.empty((0, len(self.spaces.outputs)))

    def show(self, states: Floats, most: int) -> None:
        """Note what the original would do in some of these states."""
        states = self.rng.permutation(states)[:most].clip(*self.spaces.input_range)
        self.states = np.vstack([self.states, states])
        self.actions = np.vstack([self.actions, self.original.actions_in(states)])

    def one_rule(self) -> Rules:
        table = self._table()
        return (table.best_rule((), np.ones(table.states.shape[1]), terms=0),)

    def best_start(self, rules: Rules, size: int) -> Rules:
        """Return `rules` or, if it is a list and comes nearer, the original cut down to `size`."""
        if self.original.voting or not self.original.ordered:
            return rules
        # Its sets are about to move, after which their names might not be true of them.
        sets = tuple(each._replace(name="") for each in self.original.sets)
        cut, table = rules_of(replace(self.original, sets=sets)), self._table()
        if len(cut) > LONGEST_CUT or not self.form.allows(cut):
            return rules
        while len(cut) > size:
            shorter = [self.form.dropped(cut, index, self.random) for index in range(len(cut))]
            cut = self._nearest(shorter, table)
        return self._nearest([cut, rules], table)

    def fitted(self, rules: Rules, size: int, rule_cost: float) -> Rules:
        """Return up to `size` rules, each of which saves the share `rule_cost` of the regret."""
        for _ in range(ROUNDS):
            editor = Editor(rules, self.form, self._table(), size, self.settings.max_terms)
            rules = editor.ranked(self.settings.edits, rule_cost)[0]
        return rules

    def rule_base(self, rules: Rules) -> RuleBase:
        """Its `usage` is that in the states which were shown."""
        rule_base = rule_base_of(rules, self.spaces, ordered=True)
        return replace(rule_base, usage=rule_base.infer_many(self.states)[1].sum(axis=0))

    def _nearest(self, candidates: list[Rules], table: RegretTable) -> Rules:
        population = Population(candidates, self.spaces, ordered=True)
        regrets = table.of(population(np.tile(table.states, len(candidates))))
        return candidates[int(regrets.mean(axis=1).argmin())]

    def _table(self) -> RegretTable:
        spaces, rows = self.spaces, self.rng.permutation(len(self.states))[:TABLE_STATES]
        states, shown = self.states[rows].T.astype(np.float32, "C"), self.actions[rows]
        actions = spaces.actions.clip(*spaces.output_range)
        if not spaces.discrete:
            spans = np.ptp(spaces.output_range, axis=0).tolist()
            own = [list(map(rounded, action, spans)) for action in shown[:OWN_ACTIONS].tolist()]
            actions = np.vstack([actions, np.clip(own, *spaces.output_range)])
        actions = np.unique(actions, axis=0)
        seen, stated = np.ptp(self.states, axis=0), np.ptp(spaces.input_range, axis=0)
        return RegretTable(
            spaces,
            states,
            actions,
            imitation_regrets(spaces, actions, shown.T),
            np.where(seen > 1e-6 * stated, seen, stated),
            self.settings.ramp,
            self.random,
        )
