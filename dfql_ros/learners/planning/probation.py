"""Who drives, and when the controller gives way: the judgement on real steps."""

import enum

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners.fitting.rules import rules_of
from dfql_ros.learners.planning import trials
from dfql_ros.learners.planning.settings import PlannerSettings
from dfql_ros.learners.planning.trials import ARRIVALS, COMPROMISES, DEFEATS, FAILURES, STEPS, score
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats

#: Rules are poor if they fail in this share of steps, or have come less than this share of the way
#: from the first trial's score to the ideal.
MANY_FAILURES, LITTLE_PROGRESS = 0.01, 0.5
#: Rules mislead if this share of their actions are compromises.
MANY_COMPROMISES = 0.1
#: The trials that the warm-up takes at least, and that any rules make before they are trusted.
WARMUP_TRIALS, LEAST_TRIALS = 4, 2
#: The steps of a probation that goes the distance, at most.
LONGEST = 2000
#: By so many standard errors a challenger wins early, loses early, or the task has changed.
EARLY_WIN, EARLY_LOSS, CHANGE = 2.5, 1.0, 4.0
#: A challenger is stopped at this many failures beyond twice the controller's in as many steps.
EXCESS_FAILURES = 2
#: After a change, probation and planning are as quick as at this age.
AGE_AFTER_CHANGE = 400
#: Given rules give way only to ones that gain this share of what there is to gain.
WORTH_A_CHANGE = 0.1
#: The chance that a trial explores is the controller's shortfall times the first, up to the second.
CURIOSITY, MOST_EXPLORING = 3.0, 0.7


class Verdict(enum.Enum):
    NONE = enum.auto()
    CHALLENGER_LOST = enum.auto()
    TASK_CHANGED = enum.auto()


class Probation(Stateful):
    """A trial is an episode, or a stretch of a task that has no resets.

    While the rules are poor, the model's leader is the controller. Afterwards the leader is a
    challenger, and must score as well as the controller. A trial that explores proves nothing.
    """

    persistent = {
        "controller": "controller",
        "record": "record",
        "challenger": "challenger",
        "challenger_record": "challenger_record",
        "former": "former",
        "former_score": "former_score",
        "given": "given",
        "given_score": "given_score",
        "first_score": "first_score",
        "can_arrive": "can_arrive",
        "explores": "explores",
        "warmup": "warmup",
        "age": "age",
        "rest": "rest",
        "losses": "losses",
    }

    def __init__(
        self, first: RuleBase, settings: PlannerSettings, rng: np.random.Generator
    ) -> None:
        self.settings, self.rng = settings, rng
        self.controller, self.record = first, trials.no_trials()
        self.challenger: RuleBase | None = None
        self.challenger_record = trials.no_trials()
        #: The controller before this one, which may come back if this one proves worse.
        self.former: RuleBase | None = None
        self.former_score = 0.0
        #: Whether learning began from given rules, and what those scored at first.
        self.given = False
        self.given_score: float | None = None
        self.first_score: float | None = None
        #: Whether any trial has met the task's goal.
        self.can_arrive = False
        self.explores = True
        #: The trials of the warm-up that are still to come, at least.
        self.warmup = WARMUP_TRIALS
        #: The steps since learning began or the task changed, and until the next challenge.
        self.age = self.rest = 0
        #: Challengers that have lost in a row.
        self.losses = 0

    def defend(self, controller: RuleBase) -> None:
        """Begin from given rules, which are never replaced on the model's word."""
        self.controller, self.given, self.warmup, self.explores = controller, True, 0, False

    def start_over(self) -> None:
        """The task has changed, so what has been proved no longer counts."""
        self.record, self.challenger_record = trials.no_trials(), trials.no_trials()
        self.challenger = self.former = None
        self.age, self.rest, self.losses = min(self.age, AGE_AFTER_CHANGE), 0, 0

    def end_trial(
        self, trial: Floats, ideal: float, unruled: bool, stopped: bool = False
    ) -> Verdict:
        """`trial` is a record of one row. If `unruled`, advice or novelty drove in it.

        If `stopped`, it was cut short for its failures.
        """
        self.age += int(trial[0, STEPS])
        self.rest -= int(trial[0, STEPS])
        self.can_arrive |= bool(trial[0, ARRIVALS])
        if self.first_score is None:
            self.first_score = score(trial)
        if self.warmup:
            if self.warmup > 1 or not (unruled or self._is_poor(trial, ideal)):
                self.warmup -= 1
        elif self.challenger:
            self.challenger_record = np.vstack([self.challenger_record, trial])
            return self._judge_challenger(self.challenger, ideal, stopped)
        elif not self.explores:
            self.record = np.vstack([self.record, trial])
            return self._judge_controller(ideal)
        return Verdict.NONE

    def begin_trial(self, leader: RuleBase, ideal: float, seeking: bool) -> None:
        """While `seeking`, nothing tells good rules from bad, so there is only exploring."""
        self.explores = bool(self.warmup) or (seeking and not self.challenger)
        if self.warmup:
            self.controller = leader
        unproven = len(self.record) < LEAST_TRIALS or (self.given and self.given_score is None)
        if self.explores or self.challenger or unproven:
            return
        if self._former_was_better():
            self.challenger, self.former = self.former, None
        elif self.rest <= 0 and rules_of(leader) != rules_of(self.controller):
            self.challenger = leader
        else:
            chance = min(CURIOSITY * self._shortfall(self.record, ideal), MOST_EXPLORING)
            self.explores = self.rng.random() < chance

    def fails_too_often(self, trial: Floats) -> bool:
        """Whether a challenger is to be stopped now, in the middle of this trial."""
        if not self.challenger:
            return False
        totals = trial + self.challenger_record.sum(axis=0)
        expected = trials.rate(self.record, FAILURES) * totals[STEPS]
        return bool(totals[FAILURES] >= EXCESS_FAILURES + 2 * expected)

    def _judge_challenger(self, challenger: RuleBase, ideal: float, stopped: bool) -> Verdict:
        record = self.challenger_record
        lead, error = trials.compare(record, self.record)
        if self.given_score is not None and self.age < self.settings.warmup_steps:
            # Challengers may have left the robot where the given rules cannot show their worth.
            bar = self.given_score + WORTH_A_CHANGE * max(ideal - self.given_score, 0)
            lead = min(lead, score(record) - bar)
        settings = self.settings
        needed = max(min(settings.probation * self.age, LONGEST), settings.probation_steps)
        enough = len(record) >= LEAST_TRIALS
        done = enough and record[:, STEPS].sum() >= needed
        arrives_less = record[:, ARRIVALS].mean() < self.record[:, ARRIVALS].mean() - 0.5
        unfit = (
            stopped or arrives_less or (self._misleads(record) and not self._misleads(self.record))
        )
        won = not unfit and ((enough and lead > EARLY_WIN * error) or (done and lead >= 0))
        if not (won or done or unfit or lead < -EARLY_LOSS * error):
            return Verdict.NONE
        if won:
            self.former, self.former_score = self.controller, score(self.record)
            self.controller, self.record = challenger, record
        self.challenger, self.challenger_record = None, trials.no_trials()
        self.losses = 0 if won else self.losses + 1
        # Challenges grow rare as the run goes on, and as they keep losing.
        maturity = min(self.age / max(self.settings.warmup_steps, 1), 1) ** 2
        self.rest = round(needed * maturity * min(1 + self.losses, 8) / 4)
        return Verdict.NONE if won else Verdict.CHALLENGER_LOST

    def _judge_controller(self, ideal: float) -> Verdict:
        steps = self.record[::-1, STEPS].cumsum()
        # Older trials are forgotten, so that a lucky start does not defend it for ever.
        self.record = self.record[-max(int((steps <= 1.5 * LONGEST).sum()), 8) :]
        if self.given:
            if self.given_score is None and steps[-1] >= self.settings.probation_steps:
                self.given_score = score(self.record)
        elif self._is_poor(self.record, ideal) and not self._former_was_better():
            self.warmup, self.record, self.former = 1, trials.no_trials(), None
        if len(self.record) >= 8:
            lead, error = trials.compare(self.record[-3:], self.record[:-3])
            if lead < -CHANGE * error:
                latest = self.record[-3:]
                self.start_over()
                self.record = latest
                return Verdict.TASK_CHANGED
        return Verdict.NONE

    def _is_poor(self, record: Floats, ideal: float) -> bool:
        arrivals = record[:, ARRIVALS].mean()
        if self.can_arrive and not arrivals:
            return True
        if self.age >= self.settings.warmup_steps or arrivals > 0.5:
            return False
        failing = trials.rate(record, FAILURES) >= MANY_FAILURES or record[:, DEFEATS].mean() >= 0.5
        is_behind = self._shortfall(record, ideal) > 1 - LITTLE_PROGRESS
        return failing or is_behind or self._misleads(record)

    def _former_was_better(self) -> bool:
        return bool(self.former) and score(self.record) < self.former_score

    def _misleads(self, record: Floats) -> bool:
        return trials.rate(record, COMPROMISES) > MANY_COMPROMISES

    def _shortfall(self, record: Floats, ideal: float) -> float:
        """Return how much of the way from the first trial's score to the ideal is still to go."""
        assert self.first_score is not None
        return max(ideal - score(record), 0) / max(ideal - self.first_score, 1e-12)
