"""An emulated robot on a cable that can be abused, in virtual time, so that minutes take none."""

import dataclasses
import errno
import time
from collections import deque

import numpy as np
import pytest
import serial

from dfql_ros.robots import driver
from dfql_ros.robots.arena import load_arena, parse_arena
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.guard import ThreadGuard
from dfql_ros.robots.khepera import calibration, link
from dfql_ros.robots.khepera.firmware import Firmware
from dfql_ros.robots.profile import load_profile
from dfql_ros.robots.simulator import Flaws, Simulator
from dfql_ros.training import robot_env
from dfql_ros.training.config import resolve
from dfql_ros.training.run import Run

#: The two response curves that are on record for the Khepera I and II: mm, and counts.
RN = [(0, 1023), (8, 1022), (10, 1000), (20, 450), (30, 275), (40, 190), (50, 150), (60, 125)]
RN += [(70, 110), (80, 100), (100, 80)]
ENKI = [(mm, min(1023, 7428 / (mm**2 / 100 + 0.18 * mm + 7))) for mm in (1, *range(5, 101, 5))]


def altered(robot, curve, setback=0.0, noise=20):
    """Return a profile with another curve, and its sensors `setback` behind the rim if given."""
    profile = load_profile(robot)
    sensors = [
        Pose(*sensor).moved(inset - setback, 0.0) if setback else sensor
        for sensor, inset in zip(profile.sensors, profile.insets.tolist(), strict=True)
    ]
    body = dataclasses.replace(profile.body, noise=noise)
    response = np.array(curve) * [0.001, 1]
    return dataclasses.replace(profile, body=body, sensors=tuple(sensors), response=response)


def room(profile, gap):
    """Return a large room, with the robot facing a wall that is `gap` from its rim."""
    size = 100 * profile.body.radius
    walls = [[0, -size], [0, size], [-size, size], [-size, -size]]
    document = {"walls": walls, "start": [-profile.body.radius - gap, 0, 0]}
    return parse_arena("room", document, profile)


class Rig:
    """Stands in for both pyserial's port and the `time` module."""

    def __init__(self, monkeypatch):
        self.clock = 0.0
        for module in (driver, link, calibration, robot_env):
            monkeypatch.setattr(module, "time", self)
        monkeypatch.setattr(serial, "serial_for_url", self._configure)
        monkeypatch.setattr(link, "guard_line", lambda *_: ThreadGuard(lambda: None))
        monkeypatch.setattr(ThreadGuard, "beat", lambda *_: None)  # a guard keeps real time
        self.is_open, self.plugged = False, True
        #: What the line does to a command or a reply, and how long an exchange takes beyond it.
        self.to_robot = self.from_robot = lambda data: data
        self.latency = lambda: 0.0
        #: Every command that reached the robot, with its line end.
        self.heard = []
        self._incoming = deque()
        self._buffer = b""

    def attach(self, profile, arena=None, seed=0, **flaws):
        self.profile = load_profile(profile) if isinstance(profile, str) else profile
        arena = arena or load_arena("l_room", self.profile)
        self.simulator = Simulator(self.profile, arena, seed, Flaws(**flaws))
        self.simulator.time = self.clock
        self.firmware = Firmware(self.simulator)
        self.reboot()
        return self

    def learn(self, **values):
        """Return a run of wall following on the attached robot."""
        return Run(resolve({"backend": "khepera", "robot": self.profile.name, **values}))

    def reboot(self):
        self._incoming.append((self.clock, self.firmware.boot()))

    @property
    def moving(self):
        return self.firmware.speeds != [0, 0]

    def monotonic(self):
        return self.clock

    def sleep(self, seconds):
        self.clock += seconds + 1e-9
        if self.clock > self.simulator.time:
            self.firmware.advance_to(self.clock)

    def _configure(self, url, baudrate, stopbits, timeout, **_):
        self.baud, self.stop_bits, self.timeout = baudrate, stopbits, timeout
        return self

    def open(self):
        if not self.plugged:
            raise serial.SerialException(errno.ENOENT, "could not open port")
        self.is_open, self._buffer = True, b""

    def close(self):
        self.is_open = False

    def fileno(self):
        return -1

    def write(self, data):
        self._check()
        byte_time, one_way = (9 + self.stop_bits) / self.baud, self.latency() / 2
        self.sleep(one_way + len(data) * byte_time)
        if command := self.to_robot(data):
            self.heard.append(command)
            reply = self.firmware.answer(command.strip())
            self.deliver(self.from_robot(reply), one_way + len(reply) * byte_time)

    def deliver(self, data, delay=0.0):
        self._incoming.append((self.clock + delay, data))

    @property
    def in_waiting(self):
        self._check()
        while self._incoming and self._incoming[0][0] <= self.clock:
            self._buffer += self._incoming.popleft()[1]
        return len(self._buffer)

    def read(self, size):
        data, self._buffer = self._buffer[:size], self._buffer[size:]
        return data

    def read_until(self, end, size):
        if not self.in_waiting:
            due = self._incoming[0][0] - self.clock if self._incoming else self.timeout
            self.sleep(min(due, self.timeout))
        waiting = self.in_waiting
        return self.read(min(size, self._buffer.find(end) + 1 or waiting))

    def _check(self):
        if not (self.plugged and self.is_open):
            raise serial.SerialException("the device is gone")


@pytest.fixture
def rig(monkeypatch):
    return Rig(monkeypatch)


def wait_until(condition, timeout=60.0):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
