"""Our side of the speed table, and the workloads that both sides share. Times are CPU seconds."""

import itertools
import time
from collections.abc import Callable

import numpy as np

from benchmarks import ours
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.robots.arena import load_arena
from dfql_ros.robots.driver import Command
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.profile import load_profile
from dfql_ros.robots.simulator import Flaws, Simulator
from dfql_ros.spaces import Spaces
from dfql_ros.tasks.wall_following import WallFollowing

PROFILE = load_profile("khepera1")
ARENA = load_arena("l_room", PROFILE)
#: Both simulators drive round a circle in a corner, with two walls coming in and out of sight.
START, CIRCLING = Pose(0.14, 0.04, 0.0), Command(0.08, 0.8)
INPUTS = np.random.default_rng(0).random((100, 4))


def seconds_each(call: Callable[[], object]) -> float:
    """Return the time of a call: the mean of the best of five batches of a fifth of a second."""
    call()  # compiles, or fills a cache
    means = []
    for _ in range(5):
        started, calls = time.process_time(), 0
        while (spent := time.process_time() - started) < 0.2:
            for _ in range(batch := 1 + calls // 4):  # reading the clock takes time too
                call()
            calls += batch
        means.append(spent / calls)
    return min(means)


def grid_rule_base() -> RuleBase:
    """Return 81 rules: three Gaussian sets on each of four inputs, in every combination."""
    spaces = Spaces(tuple(WallFollowing.inputs), tuple(WallFollowing.outputs), np.zeros((1, 1)))
    sets = tuple(FuzzySet(i, "gaussian", (centre, 0.3)) for i in range(4) for centre in (0, 0.5, 1))
    rules = tuple(itertools.product(*(range(3 * i, 3 * i + 3) for i in range(4))))
    return RuleBase(spaces, sets, rules, np.random.default_rng(0).uniform(-30, 30, (81, 1)))


def predict() -> float:
    rule_base, inputs = grid_rule_base(), itertools.cycle(INPUTS)
    return seconds_each(lambda: rule_base.predict(next(inputs)))


def act_and_learn() -> float:
    """Time the published DFQL, grown on wall following, on the observations that it met there."""
    run = ours.start("dfql", "l_room", 0, preset="paper")
    met = [run.result for _ in run.stepping(2000) if run.result.credited]
    learner, steps = run.agent.learner, itertools.cycle(itertools.pairwise(met))

    def step() -> None:
        before, after = next(steps)
        learner.act(before)
        learner.update()
        learner.learn(after)

    return seconds_each(step)


def simulate() -> float:
    simulator = Simulator(PROFILE, ARENA, 0, Flaws())
    simulator.reset(START)
    speeds = CIRCLING.wheel_speeds(PROFILE.body.wheel_base)
    steps = itertools.count()

    def step() -> None:
        if next(steps) % 200 == 0:  # wheel slip would take it off the circle
            simulator.reset(START)
        simulator.drive(*speeds)
        simulator.read()

    return seconds_each(step)


def measure() -> dict[str, float]:
    return {"predict": predict(), "act_and_learn": act_and_learn(), "simulate": simulate()}
