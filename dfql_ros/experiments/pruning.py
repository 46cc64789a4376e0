"""Pruning: the shortest list of rules that still scores as the whole rule base does."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dfql_ros.experiments.imitation import Imitation
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners.fitting.forms import RuleList
from dfql_ros.learners.fitting.rules import Rules, rules_of
from dfql_ros.spaces import Floats
from dfql_ros.training.config import resolve
from dfql_ros.training.rule_file import RuleFile
from dfql_ros.training.run import Run

SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32)
#: A candidate must pass trials of about so many steps in turn; most fail the first, which is quick.
TRIAL_STEPS = (1000, 3000, 8000)
#: The share of the tolerance that it may have used after each.
LEEWAY = (1.5, 1.0, 0.5)
#: Each size is refitted so many times, to the states that its own mistakes led to as well.
ATTEMPTS = 3
#: So many states are taken from the original's trials, and from each of a candidate's.
FIRST_STATES, FURTHER_STATES = 4000, 500
#: The share of the remaining regret that a rule must save: at first, and then to simplify.
RULE_COST, HIGHER_COSTS = 0.005, (0.03, 0.1, 0.3)


class Trial(NamedTuple):
    """Episodes driven with learning off. The score is their mean reward."""

    rewards: list[float]
    successes: int
    steps: int
    states: Floats

    @property
    def score(self) -> float:
        return float(np.mean(self.rewards))

    def matches(self, standard: "Trial", tolerance: float, errors: float = 0.0) -> bool:
        """Whether it is as good within the tolerance, with so many standard errors to spare."""
        if len(self.rewards) != len(standard.rewards):
            return False
        error = float(np.subtract(self.rewards, standard.rewards).std()) / len(self.rewards) ** 0.5
        return (
            self.score - errors * error >= standard.score - tolerance * abs(standard.score)
            and self.successes >= (1 - tolerance) * standard.successes
        )


class Pruned(NamedTuple):
    controller: RuleFile
    before: float
    after: float
    episodes: int


def prune(
    saved: RuleFile,
    values: Mapping[str, Any],
    tolerance: float = 0.05,
    progress: Callable[[str], None] = lambda _: None,
) -> Pruned:
    """Return the shortest list found that loses at most `tolerance` of the score."""
    pruner = _Pruner(saved, values, tolerance)
    # Chance flatters whichever candidate passes, so it faces episodes that played no part in that.
    exam = len(TRIAL_STEPS)
    before = pruner.drive(saved.rule_base, exam, TRIAL_STEPS[-1])
    smallest, after = saved.rule_base, before
    whole = _size(rules_of(saved.rule_base))
    for size in sorted({min(size, len(saved.rule_base)) for size in SIZES}):
        progress(f"trying {size} rule{'s' * (size > 1)}")
        found = pruner.shrink(size)
        if found and _size(rules := pruner.simplify(*found)) < whole:
            candidate = pruner.imitation.rule_base(rules)
            trial = pruner.drive(candidate, exam, 2 * before.steps, len(before.rewards))
            if trial.matches(before, tolerance, errors=1):
                smallest, after = candidate, trial
                break
    controller = replace(saved, rule_base=smallest, resume=None)
    return Pruned(controller, before.score, after.score, len(before.rewards))


class _Pruner:
    def __init__(self, saved: RuleFile, values: Mapping[str, Any], tolerance: float) -> None:
        self.saved, self.tolerance = saved, tolerance
        self.values = {**values, "backend": "sim", "learning": False}
        self.seed = resolve(self.values, saved).setup.seed
        self.standards = [self.drive(saved.rule_base, *trial) for trial in enumerate(TRIAL_STEPS)]
        self.imitation = Imitation(saved.rule_base, np.random.default_rng(self.seed))
        self.imitation.show(np.vstack([trial.states for trial in self.standards]), FIRST_STATES)
        #: The latest list that was tried, which the next size grows from.
        self.latest = self.imitation.one_rule()

    def drive(
        self, rule_base: RuleBase, number: int, steps: int, episodes: int | None = None
    ) -> Trial:
        """Drive so many episodes, or for so many steps; with no count, on to an episode's end."""
        seed = np.random.SeedSequence([self.seed, number]).generate_state(1).item()
        config = resolve(self.values | {"seed": seed}, replace(self.saved, rule_base=rule_base))
        with Run(config) as run:
            seen = [run.result for _ in run.stepping(steps, episodes)]
            if episodes is None and run.log.current["steps"]:
                seen += [run.result for _ in run.stepping(episodes=1)]
        records = run.log.episodes
        successes = sum(bool(episode["success"]) for episode in records)
        # Where a reflex drives, the rules are not asked, and need not be copied.
        states = [each.observation for each in seen if not each.reflex] or [seen[0].observation]
        return Trial([e["reward"] for e in records], successes, len(seen), np.array(states))

    def shrink(self, size: int) -> tuple[Rules, list[Trial]] | None:
        """Return up to so many rules that pass, if any are found, and the trials to match next."""
        self.latest = self.imitation.best_start(self.latest, size)
        for _ in range(ATTEMPTS):
            self.latest = self.imitation.fitted(self.latest, size, RULE_COST)
            if trials := self.passes(self.latest, self.standards):
                # Often it does better than the original, and that is not to be given away.
                best = max(self.standards, trials, key=lambda some: _joined(some).score)
                return self.latest, best
        return None

    def simplify(self, rules: Rules, standards: list[Trial]) -> Rules:
        """Charge ever more for text. The simulation has the last word on how far to go."""
        for cost in HIGHER_COSTS:
            simpler = self.imitation.fitted(rules, len(rules), cost)
            if _size(simpler) < _size(rules):
                if not self.passes(simpler, standards):
                    break
                rules = simpler
        return rules

    def passes(self, rules: Rules, standards: list[Trial]) -> list[Trial]:
        """Return a candidate's trials, or none if it fails. Either way, learn from its states."""
        rule_base = self.imitation.rule_base(rules)
        trials: list[Trial] = []
        for number, (standard, leeway) in enumerate(zip(standards, LEEWAY, strict=True)):
            trials.append(self.drive(rule_base, number, 2 * standard.steps, len(standard.rewards)))
            self.imitation.show(trials[-1].states, FURTHER_STATES)
            if not _joined(trials).matches(
                _joined(standards[: number + 1]), leeway * self.tolerance
            ):
                return []
        return trials


def _size(rules: Rules) -> float:
    return RuleList().size(rules)


def _joined(trials: list[Trial]) -> Trial:
    rewards = [reward for trial in trials for reward in trial.rewards]
    successes, steps = sum(t.successes for t in trials), sum(t.steps for t in trials)
    return Trial(rewards, successes, steps, trials[-1].states)
