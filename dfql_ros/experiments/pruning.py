"""Pruning: the fewest rules and conditions that still score as the whole rule base does."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dfql_ros.experiments.pruning_fit import Examples, Sketch
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.spaces import Floats
from dfql_ros.training.config import resolve
from dfql_ros.training.rule_file import RuleFile
from dfql_ros.training.run import Run

SIZES = (2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 48)
#: A candidate must pass trials of about so many steps in turn; most fail the first, which is quick.
TRIAL_STEPS = (1000, 3000, 8000)
#: The share of the tolerance that it may have used after each.
LEEWAY = (1.5, 1.0, 0.5)
#: Each size is refitted so many times, to the states that its own mistakes led to as well.
ATTEMPTS = 3
MOST_EXAMPLES = 4000
#: Simplifying may raise the loss by this factor, and ends when so many changes have raised it more.
LOOSER_FIT, MOST_MISSES = 1.3, 8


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
    """Return the smallest controller found that loses at most `tolerance` of the score."""
    pruner = _Pruner(saved, values, tolerance)
    # Chance flatters whichever candidate passes, so it faces episodes that played no part in that.
    exam = len(TRIAL_STEPS)
    before = pruner.drive(saved.rule_base, exam, TRIAL_STEPS[-1])
    smallest, after = saved.rule_base, before
    for size in (size for size in SIZES if size <= len(saved.rule_base)):
        progress(f"trying {size} rules")
        if found := pruner.shrink(size):
            candidate = pruner.simplify(*found).rule_base(pruner.examples())
            trial = pruner.drive(candidate, exam, 2 * before.steps, len(before.rewards))
            if trial.matches(before, tolerance, errors=1):
                smallest, after = candidate, trial
                break
    controller = replace(saved, rule_base=smallest, resume=None)
    return Pruned(controller, before.score, after.score, len(before.rewards))


class _Pruner:
    def __init__(self, saved: RuleFile, values: Mapping[str, Any], tolerance: float) -> None:
        self.saved, self.original = saved, saved.rule_base
        self.values = {**values, "backend": "sim", "learning": False}
        self.tolerance = tolerance
        self.seed = resolve(self.values, saved).setup.seed
        self.rng = np.random.default_rng(self.seed)
        self.standards = [self.drive(self.original, *trial) for trial in enumerate(TRIAL_STEPS)]
        self.states = np.empty((0, len(self.original.spaces.inputs)))
        self.actions = np.empty((0, len(self.original.spaces.outputs)))
        self.learn_from(np.vstack([trial.states for trial in self.standards]), MOST_EXAMPLES)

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

    def learn_from(self, states: Floats, most: int) -> None:
        """Note what the original would do in some of these states."""
        states = self.rng.permutation(states)[:most]
        self.states = np.vstack([self.states, states])
        self.actions = np.vstack([self.actions, [self.original.infer(s)[0] for s in states]])

    def examples(self) -> Examples:
        rows = self.rng.permutation(len(self.states))[:MOST_EXAMPLES]
        return Examples.of(self.original.spaces, self.states[rows], self.actions[rows])

    def shrink(self, size: int) -> tuple[Sketch, list[Trial]] | None:
        """Return so many rules that pass, if they can be found, and the trials to match next."""
        spaces, states = self.original.spaces, self.states[:1000]
        strengths = np.array([self.original.infer(state)[1] for state in states]).T
        first = Examples.of(spaces, states, self.actions[:1000])
        sketch = Sketch.merged(spaces, first, strengths, size)
        for _ in range(ATTEMPTS):
            sketch = sketch.fitted(self.examples(), 200)
            if trials := self.passes(sketch, self.standards):
                # Often it does better than the original, and that is not to be given away.
                return sketch, max(self.standards, trials, key=lambda some: _joined(some).score)
        return None

    def simplify(self, sketch: Sketch, standards: list[Trial]) -> Sketch:
        """Drop the conditions that make no difference, then merge the sets that are alike."""
        for change in (Sketch.without, Sketch.sharing):
            steps = list(_simplifications(sketch, change, self.examples()))
            # The simulation has the last word on how far to go.
            good, bad = -1, len(steps)
            trying = bad - 1
            while good < trying:
                if self.passes(steps[trying], standards):
                    good, sketch = trying, steps[trying]
                else:
                    bad = trying
                trying = (good + bad) // 2
        return sketch

    def passes(self, sketch: Sketch, standards: list[Trial]) -> list[Trial]:
        """Return a candidate's trials, or none if it fails. Either way, learn from its states."""
        rule_base = sketch.rule_base(self.examples())
        trials: list[Trial] = []
        for number, (standard, leeway) in enumerate(zip(standards, LEEWAY, strict=True)):
            trials.append(self.drive(rule_base, number, 2 * standard.steps, len(standard.rewards)))
            self.learn_from(trials[-1].states, 500)
            if not _joined(trials).matches(
                _joined(standards[: number + 1]), leeway * self.tolerance
            ):
                return []
        return trials


def _simplifications(
    sketch: Sketch, change: Callable[[Sketch, int, int], Sketch], examples: Examples
) -> Iterator[Sketch]:
    """Change one condition after another, the least missed first, while the fit stays close."""
    worst = LOOSER_FIT * sketch.loss(examples) + 1e-3
    conditions = np.argwhere(sketch.kept.T).tolist()
    misses = 0
    for position, rule in sorted(conditions, key=lambda at: change(sketch, *at).loss(examples)):
        simpler = change(sketch, position, rule)
        if (simpler.labels == sketch.labels).all():
            continue
        if simpler.loss(examples) > worst:
            simpler = simpler.fitted(examples, 80)
        if simpler.loss(examples) <= worst:
            sketch = simpler
            yield sketch
        elif (misses := misses + 1) == MOST_MISSES:
            return


def _joined(trials: list[Trial]) -> Trial:
    rewards = [reward for trial in trials for reward in trial.rewards]
    successes, steps = sum(t.successes for t in trials), sum(t.steps for t in trials)
    return Trial(rewards, successes, steps, trials[-1].states)
