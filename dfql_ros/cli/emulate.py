"""`dfql emulate`: a simulated robot behind a pseudo-terminal."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from dfql_ros.cli.options import add_assignments, assignments
from dfql_ros.errors import InputError, UserError, check_name
from dfql_ros.files import user_path
from dfql_ros.parameters import build, parameters_of, setting
from dfql_ros.robots.arena import load_arena
from dfql_ros.robots.khepera.firmware import Firmware
from dfql_ros.robots.profile import load_profile
from dfql_ros.robots.simulator import Flaws, Simulator
from dfql_ros.signals import on_interruption
from dfql_ros.training.config import DEFAULT_ROBOT, SIM_PREFIX


@dataclass
class Options:
    robot: str = setting(DEFAULT_ROBOT, "A profile's name or path; it sets the dialect.")
    arena: str = setting("l_room", "An arena's name or path.")
    seed: int = setting(0, "Seed of the noise and the slip.", 0, 2**32 - 1)
    baud: int = setting(0, "Speed of the wire; by default, the profile's.", 0, 4_000_000)
    latency: float = setting(0.0, "Extra time of each exchange, s. Bluetooth: 0.05.", 0, 2)
    jitter: float = setting(0.0, "The latency varies by up to this, s. Bluetooth: 0.03.", 0, 2)
    link: str = setting("", "Make this path a link to the port, whose own name changes.")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, parameter in parameters_of(Options).items():
        parser.add_argument(f"--{name}", default=argparse.SUPPRESS, help=parameter.description)
    add_assignments(parser, "Give the robot a flaw, such as sim.weak_wheel:=0.1.")
    parser.epilog = "It prints the port, and runs until Ctrl-C."


def run(arguments: argparse.Namespace) -> None:
    if os.name != "posix":
        raise UserError("the emulator needs a pseudo-terminal, which Windows lacks")
    from dfql_ros.robots.khepera.emulator import Emulator

    options, flaws = build(Options, vars(arguments)), assignments(arguments.p)
    for name in flaws:
        check_name("parameter", name, [SIM_PREFIX + flaw for flaw in parameters_of(Flaws)])
    profile = load_profile(options.robot)
    arena = load_arena(options.arena, profile)
    simulator = Simulator(profile, arena, options.seed, build(Flaws, flaws, SIM_PREFIX))
    firmware = Firmware(simulator)
    simulator.read()  # compiles the kernels, which would otherwise delay the first reply
    baud = options.baud or profile.body.baud
    emulator = Emulator(firmware, baud, options.latency, options.jitter)
    with on_interruption(), closing(emulator), _linked(emulator.port, options.link) as port:
        with suppress(KeyboardInterrupt):
            print(port, flush=True)
            print(f"{profile.name} in {arena.name} at {baud} baud; Ctrl-C ends it", file=sys.stderr)
            while True:
                emulator.serve()
        print(f"drove {firmware.distance:.2f} m with {simulator.contacts} contacts")


@contextmanager
def _linked(port: str, link: str) -> Iterator[str]:
    if not link:
        yield port
        return
    path = user_path(link)
    try:
        if path.is_symlink() and (not path.exists() or path.is_char_device()):
            path.unlink()  # left by an emulator that was killed
        path.symlink_to(port)
    except OSError as error:
        raise InputError(f"{link}: cannot be made a link: {error.strerror}") from None
    try:
        yield str(path)
    finally:
        path.unlink(missing_ok=True)
