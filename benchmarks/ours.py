"""The package's own learners on the tasks of the comparison."""

from typing import Any

import numpy as np

from benchmarks.levels import FULL_TEST, TASKS, Curve, Point, Policy, episode_returns
from dfql_ros.training.config import resolve
from dfql_ros.training.run import Run


def start(learner: str, task: str, seed: int, **more: Any) -> Run:
    arena = TASKS[task].arena
    where = (
        {"behaviour": "wall_following", "arena": arena} if arena else {"behaviour": f"gym:{task}"}
    )
    return Run(resolve({**where, "learner": learner, "prior": "none", "seed": seed, **more}))


def frozen_policy(run: Run) -> Policy:
    """Return the `predict` of the rule base that would be saved now."""
    rule_base = run.controller().rule_base
    if rule_base.spaces.encoding:
        return lambda observations: [rule_base.predict(inputs) for inputs in observations]
    low, high = rule_base.spaces.output_range  # a behaviour's environment takes -1 to 1

    def policy(observations: Any) -> Any:
        actions = np.array([rule_base.predict(inputs) for inputs in observations])
        return 2 * (actions - low) / (high - low) - 1

    return policy


def failures(run: Run) -> int:
    return sum(episode["failures"] for episode in run.log.episodes)


def learn(learner: str, task: str, seed: int, limit: int) -> list[Point]:
    """Train until the level or the limit, and return the curve."""
    with start(learner, task, seed) as run:
        curve = Curve(TASKS[task])
        while run.log.steps < limit and not curve.reached:
            run.advance(curve.task.interval)
            curve.add(run.log.steps, failures(run), frozen_policy(run))
    return curve.points


def test_at(task: str, seed: int, steps: int) -> Point:
    """Train the default learner for exactly so many steps, and play all the test episodes."""
    with start("dfql", task, seed) as run:
        policy = frozen_policy(run.advance(steps))
    returns = episode_returns(TASKS[task], policy, range(FULL_TEST))
    rules = run.agent.learner.rule_count
    return {"score": np.mean(returns), "failures": failures(run), "rules": rules}
