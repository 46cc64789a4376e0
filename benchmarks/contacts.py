"""Counts contacts under random commands of up to full speed: `python -m benchmarks.contacts`."""

import argparse

import numpy as np

from dfql_ros.files import shipped
from dfql_ros.robots.arena import load_arena
from dfql_ros.robots.backends import open_driver
from dfql_ros.robots.driver import Command
from dfql_ros.robots.profile import Profile, load_profile, parse_profile
from dfql_ros.robots.safety import SafetyFilter
from dfql_ros.robots.simulator import Flaws


def drive_at_random(
    profile: Profile, steps: int, seed: int, delay: float = 0.0
) -> tuple[int, int, float]:
    """Return the contacts, the refused steps and the top speed, over all the shipped arenas."""
    rng, body = np.random.default_rng(seed), profile.body
    contacts, refused, fastest = 0, 0, 0.0
    for name in shipped("arena"):
        arena = load_arena(name, profile)
        robot = SafetyFilter(open_driver("sim", profile, arena, "", seed, Flaws(delay=delay)))
        frame, held = robot.sense(), 0
        while frame.number < steps / len(shipped("arena")):
            if not held:
                # Straight runs, bends and spins; each is held long enough to gather speed.
                speed = body.max_speed * rng.choice([-1, 1, rng.uniform(-1, 1)])
                turn = rng.choice([0, 0.3, 2]) * rng.normal() / frame.period
                command, held = Command(float(speed), float(turn)), rng.integers(1, 20)
            robot.command(command)
            frame, held = robot.sense(), held - 1
            refused += frame.blocked
            fastest = max(fastest, abs(robot.wheels.measured.linear))
        assert frame.truth
        contacts += frame.truth.contacts
    return contacts, refused, fastest


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.contacts", description=__doc__)
    parser.add_argument("robots", nargs="*", default=list(shipped("robot")))
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--delay", type=float, default=0.0, help="Of the commands, s.")
    parser.add_argument("--acceleration", type=float, help="In place of the profile's, m/s^2.")
    options = parser.parse_args()
    for name in options.robots:
        profile = load_profile(name)
        if options.acceleration:
            profile = parse_profile(
                name, {**profile.document, "acceleration": options.acceleration}
            )
        contacts, refused, fastest = drive_at_random(
            profile, options.steps, options.seed, options.delay
        )
        print(f"{name}: {contacts} contacts, {refused} steps refused, up to {fastest:.2f} m/s")


if __name__ == "__main__":
    main()
