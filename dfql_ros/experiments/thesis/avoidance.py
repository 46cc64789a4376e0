"""Obstacle avoidance: figures 4.6 to 4.12, and what `default` does in an arena new to it."""

from typing import Any

import numpy as np

from dfql_ros.episodes import failure_rate
from dfql_ros.experiments.bench import Bench, Claim, clearly_less
from dfql_ros.experiments.thesis.results import Result, arena, column, columns, means, trail
from dfql_ros.tasks.obstacle_avoidance import ObstacleAvoidance, indices
from dfql_ros.training.config import resolve
from dfql_ros.training.run import Run, evaluate, train

TASK = {"behaviour": "obstacle_avoidance"}
LEARNERS = ("random", "q_table", "q_kohon", "dfql")
ITERATIONS, EVERY = 3000, 50
TEST_STEPS = 2000
DEFAULT_STEPS = 10_000
#: Where `default` is tested. The last shows how much of the coverage is the reflex's doing.
UNSEEN: dict[str, dict[str, object]] = {
    "yard": {"arena": "yard"},
    "furnished room": {"arena": "furnished_room"},
    "yard, with no wander": {"arena": "yard", "task.wander": 0},
}
ROAMING = 0.6


def learn_to_avoid(**values: Any) -> Result:
    """Learn for 3000 iterations: the steps that the learner chose, with something in sight."""
    run = Run(resolve(TASK | {"preset": "paper"} | values))
    states, rewards, rules = [], [], []
    for _ in run.stepping():
        if run.result.credited:
            states.append(run.result.observation)
            rewards.append(run.result.reward)
            rules.append(run.agent.learner.rule_count)
            if len(rules) == ITERATIONS:
                break
    curves = indices(np.array(states), np.array(rewards)) | {"rules": np.array(rules)}
    sampled = {name: curve[EVERY - 1 :: EVERY] for name, curve in curves.items()}
    return sampled | _roam(evaluate(run.controller(), {}, steps=TEST_STEPS))


def avoid_elsewhere(**values: Any) -> Result:
    controller = train(TASK | values, steps=DEFAULT_STEPS).controller()
    return {test: _roam(evaluate(controller, UNSEEN[test], DEFAULT_STEPS)) for test in UNSEEN}


def _roam(test: Run) -> Result:
    episodes = test.log.episodes
    return {
        "coverage": test.coverage(),
        "failure_rate": failure_rate(episodes),
        "contacts": sum(episode["contacts"] for episode in episodes),
        "trail": trail(test, TEST_STEPS),
    }


def compare(bench: Bench) -> list[Claim]:
    printed, sound = (_compare(bench, reward) for reward in ("printed", "sound"))
    near, punished = (
        {name: curve[:, -1] for name, curve in columns(printed, index).items()}
        for index in ("I", "L-")
    )
    rules = column(printed["dfql"], "rules")[:, -1]
    grid = 3 ** len(ObstacleAvoidance.inputs)
    covered = {
        "printed reward": column(printed["dfql"], "coverage"),
        "sound reward": column(sound["dfql"], "coverage"),
    }
    return [
        Claim(
            "Figure 4.7",
            "Tabular Q-learning keeps farther from obstacles than a random policy",
            f"I: {means(near, '.2f', 'q_table', 'random')}",
            clearly_less(near["q_table"], near["random"]),
        ),
        Claim(
            "Figure 4.8",
            "Q-KOHON keeps farther away than the table, and is punished less",
            f"I: {means(near, '.2f', 'q_kohon', 'q_table')}; "
            f"L-: {means(punished, '.3f', 'q_kohon', 'q_table')}",
            all(clearly_less(index["q_kohon"], index["q_table"]) for index in (near, punished)),
        ),
        Claim(
            "Figures 4.9, 4.11",
            "DFQL keeps farthest from obstacles",
            f"I: {means(near, '.2f')}",
            all(clearly_less(near["dfql"], near[other]) for other in LEARNERS[:-1]),
            "both DFQL and Q-KOHON rock at a wall, and I tells only at what distance",
        ),
        Claim(
            "Figure 4.10",
            "DFQL's rules do not grow exponentially with the inputs",
            f"{rules.mean():.0f} rules; a grid with three sets an input has {grid}",
            bool(rules.max() < grid / 2),
        ),
        Claim(
            "Figure 4.12",
            "DFQL is punished least",
            f"L-: {means(punished, '.3f')}",
            all(clearly_less(punished["dfql"], punished[other]) for other in LEARNERS[:-1]),
            "a robot that rocks at a wall is hardly ever punished, so Q-KOHON is level",
        ),
        Claim(
            "Section 4.6.1",
            "With the printed reward, DFQL's robot roams freely",
            f"Coverage in {TEST_STEPS} steps with learning off: {means(covered, '.0%')}",
            bool(covered["printed reward"].mean() >= ROAMING),
            "every retreat is paid, so it pays to rock at a wall",
        ),
    ]


def _compare(bench: Bench, reward: str) -> dict[str, list[Result]]:
    task = {"task.reward": reward} | ({"task.wander": 0} if reward == "printed" else {})
    cases = {name: {"learner": name, **task} for name in LEARNERS}
    results = bench.run(learn_to_avoid, cases)
    bench.write_curves(
        f"avoidance_{reward}",
        "iteration",
        np.arange(EVERY, ITERATIONS + 1, EVERY),
        {key: columns(results, key) for key in ("I", "L+", "L-", "rules")},
    )
    bench.write_trails(
        f"avoidance_{reward}_trails",
        {name: (arena("pen"), [run["trail"] for run in results[name][:3]]) for name in LEARNERS},
    )
    return results


def score_default(bench: Bench) -> list[Claim]:
    runs = bench.run(avoid_elsewhere, {name: {"learner": name} for name in ("dfql", "random")})
    tests = {test: {name: [run[test] for run in runs[name]] for name in runs} for test in UNSEEN}
    bench.write_csv(
        "avoidance_default",
        (
            {"test": test, "learner": name, "seed": seed}
            | {key: value for key, value in result.items() if key != "trail"}
            for test in tests
            for name, results in tests[test].items()
            for seed, result in zip(bench.seeds, results, strict=True)
        ),
    )
    bench.write_trails(
        "avoidance_default_trails",
        {
            test: (arena(str(UNSEEN[test]["arena"])), [tests[test]["dfql"][0]["trail"]])
            for test in tests
        },
    )
    return [_default_claim(test, results) for test, results in tests.items()]


def _default_claim(test: str, results: dict[str, list[Result]]) -> Claim:
    failures = columns(results, "failure_rate")
    contacts, coverage = (column(results["dfql"], key) for key in ("contacts", "coverage"))
    return Claim(
        "Target of `default`",
        f"Avoidance in the unseen {test}: no contact, at most a fifth of `random`'s failure rate, "
        f"and a coverage of {ROAMING:.0%}",
        f"{contacts.sum():.0f} contacts; failures: {means(failures, '.1f')} "
        f"(worst seed {failures['dfql'].max():.1f}); "
        f"coverage {coverage.mean():.0%} (worst seed {coverage.min():.0%})",
        bool(
            not contacts.any()
            and failures["dfql"].mean() <= failures["random"].mean() / 5
            and coverage.mean() >= ROAMING
        ),
    )
