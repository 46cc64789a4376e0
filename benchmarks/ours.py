"""The package's own learners on the tasks of the comparison."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.levels import FIRST_TEST_SEED, TASKS, TEST_VALUES, Point, Task, score
from dfql_ros.episodes import failure_rate
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.training.config import resolve
from dfql_ros.training.rule_file import RuleFile
from dfql_ros.training.run import Run, evaluate


def start(learner: str, task: str, seed: int, **more: Any) -> Run:
    return Run(resolve({**TASKS[task].values, "learner": learner, "seed": seed, **more}))


def test(task: Task, controller: RuleFile) -> Point:
    """Return a controller's score and, on a robot, its failures per 1000 steps."""
    if task.is_gymnasium:
        return {"score": score(task, controller.rule_base.predict)}
    # Each lap of the wall starts afresh, as it does for the peers.
    runs, each = (task.episodes, 1) if task.arena else (1, task.episodes)
    values = TEST_VALUES.get(task.title, {})
    episodes = [
        episode
        for seed in range(FIRST_TEST_SEED, FIRST_TEST_SEED + runs)
        for episode in evaluate(controller, {**values, "seed": seed}, episodes=each).log.finished
    ]
    mean = float(np.mean([episode[task.measure] for episode in episodes]))
    return {"score": mean, "failure_rate": failure_rate(episodes)}


def truthfulness(controller: RuleFile) -> float:
    """Return the share of driven steps in which the action is what the strongest rule says.

    That is within a sixth of the range and not clearly the other way, or the same if discrete.
    """
    rules = controller.rule_base
    log = evaluate(controller, {"seed": FIRST_TEST_SEED}, steps=1500).log
    states = log.decisions.rows()[:, : len(rules.spaces.inputs)]
    actions, shares = rules.infer_many(states)
    strongest = zip(states, shares.argmax(axis=1), strict=True)
    own = np.array([rules.rule_actions(state)[rule] for state, rule in strongest])
    span = np.ptp(rules.spaces.output_range, axis=0) * (not rules.spaces.discrete)
    opposed = (actions * own < 0) & (np.minimum(abs(actions), abs(own)) > span / 20)
    return float(((abs(actions - own) <= span / 6) & ~opposed).all(axis=1).mean())


def learn(learner: str, task: str, seed: int, steps: int, **more: Any) -> list[Point]:
    """Return the curve of a run of so many steps. Only a learner that votes stops at the level."""
    points: list[Point] = []
    seconds, tested = 0.0, None
    with start(learner, task, seed, **more) as run:
        while run.log.steps < steps:
            started = time.process_time()
            run.advance(TASKS[task].interval)
            seconds += time.process_time() - started
            controller = run.controller()
            if tested != (tested := _content(controller.rule_base)):
                result = test(TASKS[task], controller)
            failures = sum(episode["failures"] for episode in run.log.episodes)
            rules = len(controller.rule_base)
            counts = {"steps": run.log.steps, "failures": failures, "rules": rules}
            points.append({**counts, "seconds": seconds, **result})
            if controller.rule_base.voting and result["score"] >= TASKS[task].level:
                break
    if not controller.rule_base.voting:
        points[-1]["truthfulness"] = truthfulness(controller)
    return points


def _content(rule_base: RuleBase) -> dict[str, Any]:
    return replace(rule_base, usage=None).to_data()
