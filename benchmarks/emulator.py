"""Learns on each serial robot's emulator, uncalibrated: `python -m benchmarks.emulator`.

The driver, the protocol and the time on the wire are the real ones. The clock is virtual.
"""

import argparse
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from serial_rig import Rig

ROBOTS = ("khepera1", "khepera2", "khepera3", "khepera4", "epuck")


def learn(robot: str, seed: int) -> tuple[list[int], int]:
    """Return the failures in each thousand steps of wall following, and the contacts."""
    with pytest.MonkeyPatch.context() as patch:
        rig = Rig(patch).attach(robot, seed=seed)
        with rig.learn(seed=seed) as run:
            episodes = run.advance(episodes=3).log.episodes
    return [episode["failures"] for episode in episodes], rig.simulator.contacts


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.emulator", description=__doc__)
    parser.add_argument("robots", nargs="*", default=ROBOTS)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(1000, 1005))
    options = parser.parse_args()
    for robot in options.robots:
        failures, contacts = zip(*(learn(robot, seed) for seed in options.seeds), strict=True)
        first, _, third = zip(*failures, strict=True)
        print(f"{robot}: first {first}, third {third}, {sum(contacts)} contacts", flush=True)


if __name__ == "__main__":
    main()
