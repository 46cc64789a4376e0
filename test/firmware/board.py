"""Builds a sketch as Arduino does, and runs it on a simulated ATmega328P."""

import math
import re
import shutil
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from dfql_ros.robots.driver import Command
from dfql_ros.robots.simulator import Flaws, Simulator
from dfql_ros.tasks.behaviour import Move, Senses

HARDWARE = Path("/usr/share/arduino/hardware")
CYCLES_A_SECOND = 16e6
#: The two functions, as a user would fill them in if the robot were behind two registers. A first
#: byte says how the sensors answer. Unless it is PACED, the clock jumps to the next step.
FAIL, ANSWER, PACED, HANG = range(4)
READ_SENSORS = """
    extern volatile unsigned long timer0_overflow_count;
    const byte mode = GPIOR1;
    for (unsigned i = 0; i < SENSORS * sizeof(float); i++)
        ((byte *)readings)[i] = GPIOR1;
    while (mode == 3)
        ;
    timer0_overflow_count += mode == 2 ? 0 : 2000;
    return mode;
"""
DRIVE_WHEELS = """
    const float speeds[] = {left, right};
    for (unsigned i = 0; i < sizeof speeds; i++)
        GPIOR0 = ((const byte *)speeds)[i];
    GPIOR2 = 0;
"""


class Answer(NamedTuple):
    left: float
    right: float
    #: Seconds: from the readings to the wheels, and since the chip started.
    delay: float
    time: float
    stack: int


def need_tools():
    if not (shutil.which("arduino-builder") and HARDWARE.exists() and shutil.which("simavr")):
        pytest.skip("needs arduino-builder, arduino-core-avr, simavr and libsimavr-dev")


def fill_in(folder):
    path = folder / f"{folder.name}.ino"
    text = path.read_text()
    for name, body in (("read_sensors", READ_SENSORS), ("drive_wheels", DRIVE_WHEELS)):
        text = re.sub(rf"({name}\(.*?\n{{).*?\n}}", rf"\1{body}}}", text, count=1, flags=re.DOTALL)
    path.write_text(text)


def build(folder, tools):
    """Return the program for an Uno, and its bytes of flash and of static RAM."""
    output = folder.parent / "build"
    output.mkdir(exist_ok=True)
    options = [
        "-hardware",
        HARDWARE,
        "-hardware",
        "/usr/share/arduino-builder",
        "-tools",
        "/usr/bin",
    ]
    options += ["-fqbn", "arduino:avr:uno", "-warnings", "all"]
    # Debian 12's core uses this macro, which its compiler defines in C only.
    options += ["-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"]
    options += ["-build-path", output, "-build-cache", tools]
    built = subprocess.run(
        ["arduino-builder", *options, folder / f"{folder.name}.ino"], capture_output=True, text=True
    )
    assert built.returncode == 0, built.stderr
    assert not re.search(rf"{re.escape(str(folder.parent))}\S* warning", built.stderr), built.stderr
    flash, ram = re.findall(r"uses? (\d+) bytes", built.stdout)
    return output / f"{folder.name}.ino.elf", int(flash), int(ram)


def build_chip(tools):
    source = Path(__file__).with_name("chip.c")
    subprocess.run(["gcc", "-O2", source, "-lsimavr", "-o", tools / "chip"], check=True)


class Board:
    def __init__(self, program, tools):
        self.process = subprocess.Popen(
            [tools / "chip", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.first = self._answer()

    def step(self, readings, mode=ANSWER):
        self.process.stdin.write(bytes([mode]) + np.asarray(readings, "<f4").tobytes())
        self.process.stdin.flush()
        return self._answer()

    def close(self):
        self.process.communicate()

    def _answer(self):
        left, right, delay, time, stack = struct.unpack("<2f3I", self.process.stdout.read(20))
        return Answer(left, right, delay / CYCLES_A_SECOND, time / CYCLES_A_SECOND, stack)


class Lap(NamedTuple):
    #: For each 1000 steps.
    reward: float
    contacts: int
    #: The share of steps in which the wheels did as the behaviour in Python would have them.
    agreement: float
    slowest: float
    stack: int


def drive(board, rule_base, behaviour, steps, seed=0):
    """Let the board alone drive the simulator. The behaviour looks on, and gives the rewards."""
    profile, body = behaviour.profile, behaviour.profile.body
    robot = Simulator(profile, behaviour.arena, seed, Flaws())
    reading, before, action = robot.read(), None, None
    blocked, made = False, Move(0.0, 0.0)
    reward, agreed, answers = 0.0, 0, []
    for _ in range(steps):
        proximity = (1 - reading.ranges / body.reach).clip(0, 1)
        senses = Senses(proximity, reading.odometry, blocked, made)
        reward += 0.0 if action is None else behaviour.reward(before, action, senses)
        move = behaviour.reflex(senses, blocked or behaviour.failed(senses))
        action = None if move else rule_base.predict(behaviour.observe(senses))
        length, turn = move or behaviour.move(action)

        answer = board.step(reading.counts)
        linear, angular = Command.from_wheel_speeds(answer.left, answer.right, body.wheel_base)
        made = Move(linear * robot.period / profile.step, -math.degrees(angular * robot.period))
        blocked = made == (0, 0) and (length, turn) != (0, 0)
        agreed += np.allclose(made, (length, turn), atol=0.01)
        answers.append(answer)
        robot.drive(answer.left, answer.right)
        reading, before = robot.read(), senses
    slowest = max(answer.delay for answer in answers)
    return Lap(1000 * reward / steps, robot.contacts, agreed / steps, slowest, answers[-1].stack)
