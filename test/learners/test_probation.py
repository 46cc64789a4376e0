"""Who may replace the controller, on made-up trials."""

import numpy as np
import pytest

from dfql_ros.learners.fitting.rules import Rule, rule_base_of
from dfql_ros.learners.planning import trials
from dfql_ros.learners.planning.probation import Probation, Verdict
from dfql_ros.learners.planning.settings import PlannerSettings
from dfql_ros.spaces import Spaces, Variable

SPACES = Spaces((Variable("x", 0, 1),), (Variable("y", 0, 9),), np.zeros((1, 1)))
FIRST, SECOND = (rule_base_of((Rule((), (y,)),), SPACES, True) for y in (1.0, 2.0))
IDEAL = 20.0


def trial(reward, steps=100, **marks):
    row = np.zeros((1, len(trials.COLUMNS)))
    row[0, [trials.REWARD, trials.STEPS]] = reward, steps
    for name, value in marks.items():
        row[0, getattr(trials, name)] = value
    return row


def run(probation, leader, *results):
    for result in results:
        verdict = probation.end_trial(result, IDEAL, unruled=False)
        probation.begin_trial(leader, IDEAL, seeking=False)
    return verdict


@pytest.fixture
def challenged():
    """FIRST has come through the warm-up and two trials of its own, and SECOND challenges it."""
    probation = Probation(FIRST, PlannerSettings(), np.random.default_rng(0))
    run(probation, FIRST, trial(-30), trial(-5), trial(5), trial(8), trial(8.5))
    run(probation, SECOND, trial(7.5))
    assert (probation.controller, probation.challenger) == (FIRST, SECOND)
    return probation


def test_a_challenger_that_does_worse_for_real_loses_at_once(challenged):
    assert run(challenged, FIRST, trial(4)) is Verdict.CHALLENGER_LOST
    assert (challenged.controller, challenged.challenger) == (FIRST, None)


def test_one_that_is_as_good_wins_only_after_its_whole_probation(challenged):
    run(challenged, SECOND, trial(8.5), trial(8))
    assert challenged.controller is FIRST
    run(challenged, SECOND, trial(8))
    assert challenged.controller is SECOND


def test_one_that_wins_by_compromises_loses(challenged):
    assert run(challenged, FIRST, trial(10, COMPROMISES=50)) is Verdict.CHALLENGER_LOST


def test_one_that_fails_twice_where_the_controller_does_not_is_stopped_mid_trial(challenged):
    assert not challenged.fails_too_often(trial(0, 10, FAILURES=1)[0])
    assert challenged.fails_too_often(trial(0, 20, FAILURES=2)[0])
    verdict = challenged.end_trial(trial(0, 20, FAILURES=2), IDEAL, unruled=False, stopped=True)
    assert verdict is Verdict.CHALLENGER_LOST


def test_given_rules_that_find_nothing_do_not_keep_the_learner_from_seeking():
    probation = Probation(SECOND, PlannerSettings(), np.random.default_rng(0))
    probation.defend(FIRST)
    probation.end_trial(trial(-100), 0, unruled=True)
    probation.begin_trial(SECOND, 0, seeking=True)
    assert probation.explores and probation.controller is FIRST and not probation.challenger


def test_the_former_controller_comes_back_if_the_new_one_was_only_lucky(challenged):
    run(challenged, SECOND, trial(8.5), trial(8), trial(8))
    challenged.explores = False
    run(challenged, SECOND, trial(5))
    assert challenged.challenger is FIRST


def test_the_model_chooses_for_as_long_as_the_rules_keep_failing():
    probation = Probation(FIRST, PlannerSettings(), np.random.default_rng(0))
    run(probation, SECOND, trial(-30), *[trial(3, FAILURES=2)] * 10)
    assert probation.warmup and probation.controller is SECOND


def test_the_score_favours_arriving_soon_and_lasting_long():
    assert trials.score(trial(-90, 90, ENDS=1)) > trials.score(trial(-150, 150, ENDS=1))
    assert trials.score(trial(-150, 150, ENDS=1)) > trials.score(trial(-200, 200))
    assert trials.score(trial(500, 500)) > trials.score(trial(450, 450, ENDS=1))
