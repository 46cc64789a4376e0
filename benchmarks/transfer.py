"""Move rules learned in simulation to a flawed robot: `python -m benchmarks.transfer`."""

import statistics
import sys
from typing import Any

from dfql_ros.training.config import resolve
from dfql_ros.training.run import Run, evaluate, train

FLAWS = {"sim.delay": 0.1, "sim.weak_wheel": 0.1, "sim.uneven_sensors": 0.2}
SIMULATED_STEPS = 10_000
FIVE_MINUTES = 3000


def reward(run: Run, values: dict[str, Any]) -> float:
    """Return the mean reward of an episode, with learning off."""
    episodes = evaluate(run.controller(), values, episodes=5).log.episodes
    return statistics.fmean(episode["reward"] for episode in episodes)


def measure(seed: int) -> list[float]:
    """Return the reward in simulation, on arrival and five minutes later, and the contacts."""
    learned = train({"seed": seed}, steps=SIMULATED_STEPS)
    moved = Run(resolve(FLAWS, learned.capture())).advance(FIVE_MINUTES)
    contacts = sum(episode["contacts"] for episode in moved.log.episodes)
    return [reward(learned, {}), reward(learned, FLAWS), reward(moved, {}), contacts]


def main(seeds: list[int]) -> None:
    print("  seed simulated     moved   5 min on  contacts")
    rows = []
    for seed in seeds:
        rows.append(measure(seed))
        print(f"{seed:6}", *(f"{figure:9.1f}" for figure in rows[-1]), flush=True)
    print("median", *(f"{statistics.median(column):9.1f}" for column in zip(*rows, strict=True)))
    print(f"{sum(row[2] >= 0.9 * row[0] for row in rows)} of {len(rows)} regain 90%")


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:] or range(1000, 1010))))
