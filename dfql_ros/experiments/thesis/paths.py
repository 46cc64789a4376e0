"""The optimum path: figures 6.2 to 6.7, and how near `default` comes to the shortest path."""

from functools import cache
from typing import Any

import numpy as np

from dfql_ros.experiments.bench import Bench, Claim, clearly_less
from dfql_ros.experiments.shortest_path import path_length, shortest_path
from dfql_ros.experiments.thesis.results import (
    Result,
    arena,
    by_episode,
    column,
    columns,
    means,
    trail,
)
from dfql_ros.robots.geometry import Points
from dfql_ros.robots.profile import load_profile
from dfql_ros.training.config import DEFAULT_ROBOT
from dfql_ros.training.run import evaluate, train

ARENA = "office"
TASK = {"behaviour": "optimum_path", "arena": ARENA}
EPISODES, DEFAULT_EPISODES = 30, 15
LAMBDAS = (0.0, 0.5, 0.9, 1.0)
LONGEST = 1.2


def find_path(episodes: int, **values: Any) -> Result:
    """Learn, and then make one trip with learning off."""
    run = train(TASK | values, episodes=1)
    first = trail(run, run.log.steps)
    run.advance(episodes=episodes - 1)
    test = evaluate(run.controller(), {}, episodes=1)
    last, trip = trail(test, test.log.steps), test.log.finished[0]
    # The trip ends near the goal by odometry; what is truly left of the way counts too.
    trip["length"] = trip["distance"] + abs(complex(*last[-1]) - _shortest()[-1])
    return by_episode(run.log.finished) | {"first": first, "last": last, "trip": trip}


@cache
def _shortest() -> Points:
    office, radius = arena(ARENA), load_profile(DEFAULT_ROBOT).body.radius
    assert office.goal is not None
    return shortest_path(office, radius, office.start.position, office.goal)


def _write_trails(bench: Bench, name: str, results: list[Result]) -> None:
    shortest = _shortest()
    trails = {
        "first episode": [result["first"] for result in results],
        "after learning": [result["last"] for result in results],
        "shortest clear path": [np.column_stack([shortest.real, shortest.imag])],
    }
    bench.write_trails(name, {title: (arena(ARENA), lines) for title, lines in trails.items()})


def sweep_lambda(bench: Bench) -> list[Claim]:
    cases = {
        f"λ={decay:g}": {"preset": "paper", "episodes": EPISODES, "trace_decay": decay}
        for decay in LAMBDAS
    }
    results = bench.run(find_path, cases)
    panels = {key: columns(results, key) for key in ("steps", "reward", "rules")}
    bench.write_curves("path", "episode", np.arange(1, EPISODES + 1), panels)
    published = results["λ=0.9"]
    _write_trails(bench, "path_trails", published)
    steps, reward = (
        {"first": values[:, 0], "second": values[:, 1], "last 10": values[:, -10:].mean(axis=1)}
        for values in (column(published, "steps"), column(published, "reward"))
    )
    overall = {name: values.mean(axis=1) for name, values in panels["steps"].items()}
    direct = sum(_ratio(result) <= LONGEST for result in published)
    return [
        Claim(
            "Figure 6.2",
            "General DFQL learns to pass the recess by",
            f"{direct} of {len(published)} final paths within {LONGEST} times the shortest",
            direct > len(published) / 2,
            "probably, one 8 mm step's turn is worth less than the errors of the q-values",
        ),
        Claim(
            "Figures 6.3, 6.4",
            "Steps fall and reward rises over 30 episodes",
            f"Steps: {means(steps, '.0f')}; reward: {means(reward, '.0f')}",
            clearly_less(steps["last 10"], steps["first"])
            and clearly_less(reward["first"], reward["last 10"]),
            "the bias drives the first episode, and the rules only win back most of its score",
        ),
        Claim(
            "Figures 6.6, 6.7",
            "A λ of 0.9 or 1 learns faster than 0.5, and 0 is slowest",
            f"Steps an episode: {means(overall, '.0f')}",
            all(
                clearly_less(overall[faster], overall[slower])
                for faster, slower in (("λ=0.9", "λ=0.5"), ("λ=1", "λ=0.5"), ("λ=0.5", "λ=0"))
            ),
        ),
    ]


def _ratio(result: Result) -> float:
    """Return the trip's length over the shortest; infinite unless it arrived untouched."""
    trip = result["trip"]
    arrived = trip["success"] and not trip["contacts"]
    return float(trip["length"] / path_length(_shortest())) if arrived else np.inf


def score_default(bench: Bench) -> list[Claim]:
    results = bench.run(find_path, {"default": {"episodes": DEFAULT_EPISODES}})["default"]
    _write_trails(bench, "path_default_trails", results)
    ratios = np.array([_ratio(result) for result in results])
    bench.write_csv(
        "path_default",
        (
            {"seed": seed, "ratio": ratio} | result["trip"]
            for seed, ratio, result in zip(bench.seeds, ratios, results, strict=True)
        ),
    )
    arrived = np.isfinite(ratios)
    refused = sum(result["trip"]["failures"] for result in results)
    return [
        Claim(
            "Target of `default`",
            f"After {DEFAULT_EPISODES} episodes, 9 seeds in 10 reach the goal without contact, "
            f"on a median path at most {LONGEST} times the shortest",
            f"{arrived.sum()} of {len(results)} arrive, with {refused} virtual collisions in all; "
            f"median {np.median(ratios):.2f} times the shortest",
            bool(arrived.mean() >= 0.9 and np.median(ratios) <= LONGEST),
        )
    ]
