"""Training on one of the paper's tasks, and the tests with learning off."""

import statistics
from typing import Any

import numpy as np

from dfql_ros.episodes import failure_rate
from dfql_ros.experiments.shortest_path import path_length, shortest_path
from dfql_ros.experiments.thesis.results import Result, trail
from dfql_ros.experiments.trial import TEST_SEED_OFFSET
from dfql_ros.learners.base import Learner
from dfql_ros.learners.planning.learner import TreePlanner
from dfql_ros.tasks.goal_seeking import ARRIVED, GoalSeeking
from dfql_ros.tasks.inverted_pendulum import InvertedPendulum, InvertedPendulumSettings
from dfql_ros.training.config import resolve
from dfql_ros.training.rule_file import RuleFile
from dfql_ros.training.run import Run, evaluate, train

BALANCE_STEPS, BALANCE_STARTS, GOAL_STARTS = 50_000, 20, 100
#: The mountain car's test has this many starts, but a poor driver's ends after so many steps.
CAR_STARTS, CAR_STEPS = 1000, 70_000
#: Odometry says when the robot has arrived. In truth it must be within this many goal radii.
ODOMETRY_ALLOWANCE = 1.5


def train_and_score(cycles: int, steps: int | None, seed: int, **values: Any) -> Result:
    """Learn for so many cycles, or until so many steps, and then take the task's tests."""
    run = train(values | {"seed": seed}, steps, cycles)
    learner, controller = run.agent.learner, run.controller()
    return TESTS[controller.task](controller, {"seed": seed + TEST_SEED_OFFSET}) | {
        "cycles": len(run.log.episodes),
        "steps": run.log.steps,
        "rules": learner.rule_count,
        "cells": _cells(learner),
        "curve": [episode["steps"] for episode in run.log.finished],
    }


def _cells(learner: Learner) -> int | None:
    """`default` merges leaves and keeps no cells, so each rule after the first counts as one."""
    if isinstance(learner, TreePlanner):
        return learner.rule_count - 1
    tree = getattr(learner, "tree", None)
    return tree.cells if tree else None


def _mean_steps(run: Run) -> float:
    return statistics.fmean(episode["steps"] for episode in run.log.finished)


def _drive(controller: RuleFile, test: Result) -> Result:
    test = test | {"task.starts": "uniform"}
    return {"score": _mean_steps(evaluate(controller, test, CAR_STEPS, CAR_STARTS))}


def _park(controller: RuleFile, test: Result) -> Result:
    def steps_from(start: float, stretch: float = 1.0) -> float:
        place = {"task.start": start, "task.stretch": stretch}
        return _mean_steps(evaluate(controller, test | place, episodes=2))  # once from each side

    result = {"score": steps_from(3), "from 2": steps_from(2), "from 1": steps_from(1)}
    if controller.parameters["task.limit"] == 3:
        result |= {f"long track from {x}": steps_from(x, 10 / 3) for x in (10, 5, 1)}
    return result


def _balance(controller: RuleFile, test: Result) -> Result:
    """Count the starts that are held. For a million steps, keeping a log would be slow."""
    settings = InvertedPendulumSettings(episode_steps=BALANCE_STEPS)
    pendulum, held = InvertedPendulum(settings, np.random.default_rng(test["seed"])), 0
    for _ in range(BALANCE_STARTS):
        outcome = pendulum.reset()
        while not outcome.ended:
            outcome = pendulum.step(controller.rule_base.predict(outcome.observation))
        held += bool(outcome.success)
    return {"score": held}


def _seek(controller: RuleFile, test: Result) -> Result:
    barred = seek_goals(
        controller, test | {"arena": "square_with_obstacle", "task.starts": "barred"}
    )
    if controller.parameters["arena"] == "square_with_obstacle":
        return barred
    return seek_goals(controller, test) | {"with the obstacle": barred["score"]}


def seek_goals(controller: RuleFile, test: Result, starts: int = GOAL_STARTS) -> Result:
    """Count the goals reached without contact, within twice the shortest way to their edge."""
    reached, trails = 0, []
    with Run(resolve(test | {"learning": False}, controller)) as run:
        task = run.task
        assert isinstance(task, GoalSeeking)
        radius = ARRIVED * task.profile.step
        for _ in range(starts):
            episode = run.advance(episodes=1).log.finished[-1]
            trails.append(trail(run, episode["steps"]))
            path = trails[-1] @ np.array([1, 1j])
            arrived = episode["success"] and abs(path[-1] - task.goal) < ODOMETRY_ALLOWANCE * radius
            if arrived and not episode["contacts"]:
                best = shortest_path(task.arena, task.profile.body.radius, path[0], task.goal)
                reached += path_length(path) <= 2 * (path_length(best) - radius)
    return {"score": reached, "failures": failure_rate(run.log.finished), "trails": trails[:12]}


def _follow(controller: RuleFile, test: Result) -> Result:
    run = evaluate(controller, test, episodes=5)
    reward = statistics.fmean(episode["reward"] for episode in run.log.finished)
    return {"score": failure_rate(run.log.finished), "reward": reward}


TESTS = {
    "mountain_car": _drive,
    "cart_centering": _park,
    "inverted_pendulum": _balance,
    "goal_seeking": _seek,
    "wall_following": _follow,
}
