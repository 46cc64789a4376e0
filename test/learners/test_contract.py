"""What every learner promises on every task."""

import math

import numpy as np
import pytest

from dfql_ros.errors import InputError
from dfql_ros.learners import LEARNERS, PRESETS
from dfql_ros.tasks import BEHAVIOURS, CLASSIC_TASKS
from dfql_ros.training.config import resolve
from dfql_ros.training.rule_file import parse_rule_file
from dfql_ros.training.run import Run, train

STEPS = 130
WITH_TWO_PRESETS = ("dfql", "rl_hnfp", "rl_hnfb")
VARIANTS = [
    (learner, preset)
    for learner in LEARNERS
    for preset in (PRESETS if learner in WITH_TWO_PRESETS else PRESETS[:1])
]


@pytest.mark.parametrize("task", [*BEHAVIOURS, *CLASSIC_TASKS])
@pytest.mark.parametrize(("learner", "preset"), VARIANTS)
def test_a_run_is_deterministic_finite_and_resumes_exactly(learner, preset, task):
    values = {"behaviour": task, "learner": learner, "preset": preset, "seed": 100}
    if learner == "fixed" and task != "wall_following":
        with pytest.raises(InputError, match="no rules to drive by"):
            Run(resolve(values))
        return
    straight = train(values, steps=2 * STEPS)
    halfway = parse_rule_file(train(values, steps=STEPS).capture().to_text(), "halfway.json")
    resumed = Run(resolve({}, halfway)).advance(steps=STEPS)

    text = straight.capture().to_text()
    is_the_same = resumed.capture().to_text() == text  # too long for a useful diff
    assert resumed.log.episodes == straight.log.episodes
    assert is_the_same
    assert sum(episode["steps"] for episode in straight.log.episodes) == 2 * STEPS
    assert all(math.isfinite(episode["reward"]) for episode in straight.log.episodes)
    assert not any(episode["contacts"] for episode in straight.log.episodes)
    if learner != "random":
        spaces = straight.env.spaces
        action = parse_rule_file(text, "end.json").rule_base.predict(spaces.input_range.mean(0))
        assert np.all((spaces.output_range[0] <= action) & (action <= spaces.output_range[1]))


@pytest.mark.parametrize("task", ["wall_following", "gym:CartPole-v1"])
@pytest.mark.parametrize("learner", ["dfql", "rl_hnfp", "fql", "caql", "q_table", "tile_sarsa"])
def test_a_step_is_marked_as_exploring_unless_it_is_the_controllers_own(learner, task):
    if task.startswith("gym:"):
        pytest.importorskip("gymnasium")
    values = {"behaviour": task, "learner": learner, "preset": "paper", "exploration": 0.3}
    if learner in ("fql", "dfql", "caql"):
        values |= {"policy": "epsilon", "exploration": 0.1}
    run, marks = train(values, steps=100), []
    agent = run.agent
    for _ in run.stepping(200):
        if not run.result.reflex:
            action = agent.learner.act(run.result)
            own = agent.learner.rule_base().infer(run.result.observation)[0]
            marks.append((agent.exploring, np.allclose(action, own, atol=0.05)))
    unmarked = [is_own for exploring, is_own in marks if not exploring]
    assert 0 < len(unmarked) < len(marks)
    assert np.mean(unmarked) > 0.9  # a rule base has soft edges where a table has hard ones
    counted = sum(episode["exploring_steps"] for episode in run.log.episodes)
    assert counted == run.log.exploring.rows().sum() > 0
