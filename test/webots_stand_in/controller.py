"""Stands in for Webots' `controller` module, simulating the world that the program loaded.

It keeps the library's ways: NaN before a sensor's first sample, clamped speeds, None for a missing
device, -1 at the end, one robot a process, its own folder for the socket, and ending the process.
What the real one merely warns of is an error here. Files named `paused`, `quit` and `crash` in
WEBOTS_HOME play the user at the window; `paused` may hold the simulated millisecond from which it
applies. A bump leaves a file named `bumped`.
"""

# ruff: noqa: N802

import cmath
import json
import math
import os
import re
import signal
import sys
import time
from pathlib import Path

import numpy as np
from walls import PLACE, boxes

from dfql_ros.robots.webots.models import MODELS

HOME = Path(os.environ["WEBOTS_HOME"])

LINEAR = {0: 1023, 50: 0}
KHEPERA3 = {0: 3983, 4.5: 3967, 9: 3947, 13.5: 3561, 18: 2645, 22.5: 1945, 27: 1426, 31.5: 1093,
            36: 841, 40.5: 653, 49.5: 420, 58.5: 284, 67.5: 193, 76.5: 138, 85.5: 101, 94.5: 78,
            103.5: 60, 153: 23, 252: 11, 351: 10, 445.5: 7}  # fmt: skip
KHEPERA4 = {0: 1023, 10: 1010, 20: 1000, 30: 990, 40: 800, 50: 500, 60: 400, 70: 350, 80: 280,
            90: 250, 100: 220, 150: 180, 200: 120}  # fmt: skip
EPUCK = {0: 4095, 5: 2133.33, 10: 1465.73, 15: 601.46, 20: 383.84, 30: 234.93, 40: 158.03,
         50: 120, 60: 104.09, 70: 67.19}  # fmt: skip
SIDES = ["rear left", "left", "front left", "front", "front right", "right", "rear right", "rear"]
#: Body radius, wheel radius, axle, top velocity, encoder step, table in mm, relative noise.
ROBOTS = {
    "Khepera1": (0.0285, 0.0075, 0.052, 10.0, 0.0314, LINEAR, 0.01),
    "Khepera2": (0.032, 0.0075, 0.052, 10.0, 0.0314, LINEAR, 0.01),
    "Khepera3": (0.064, 0.0212, 0.0916, 19.1, 0.01428, KHEPERA3, 0.2),
    "Khepera4": (0.07, 0.021, 0.1054, 47.61, 0.00204, KHEPERA4, 0.02),
    "E-puck": (0.037, 0.02, 0.052, 6.28, 0.00628, EPUCK, 0.04),
}
NAMES = {
    "Khepera3": [f"ds{index}" for index in range(9)],
    "Khepera4": [f"{side} infrared sensor" for side in SIDES],
    "E-puck": [f"ps{index}" for index in range(8)],
}
SKIDS = {"Khepera3": "body", "Khepera4": "khepera4 caster wheel"}


def _paused_from():
    try:
        return int((HOME / "paused").read_text() or 0)
    except FileNotFoundError:
        return math.inf


class Motor:
    def __init__(self, top):
        self.top, self.position, self.velocity, self.angle = top, 0.0, top, 0.0

    def setPosition(self, position):
        self.position = position

    def getMaxVelocity(self):
        return self.top

    def setVelocity(self, velocity):
        assert abs(velocity) <= self.top, "clamped, with a warning at every step"
        assert velocity >= 0 or math.isinf(self.position)
        self.velocity = velocity


class Sensor:
    def __init__(self, robot, measure, table=None):
        self.robot, self.measure, self.table = robot, measure, table
        self.value, self.due = math.nan, math.inf

    def enable(self, period):
        assert isinstance(period, int)
        self.period, self.due = period, self.robot.milliseconds + period

    def sample(self):
        if self.robot.milliseconds >= self.due:
            self.value, self.due = self.measure(), self.robot.milliseconds + self.period

    def getValue(self):
        return self.value

    def getLookupTable(self):
        return [item for mm, value in self.table.items() for item in (mm / 1000, value, 0.0)]


class Supervisor:
    """The robot, and also its own node and fields."""

    created = None

    def __init__(self):
        assert Supervisor.created is None, "only one Robot can be created per process"
        assert os.environ["WEBOTS_CONTROLLER_URL"] == "ipc://1235/dfql"
        Supervisor.created = self
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        print("extern controller: connected", flush=True)
        snap = Path.home() / "snap/webots/common/tmp"
        sockets = str(snap) if "/snap/webots" in str(HOME) else "/tmp"
        started = HOME / "started.json"
        if started.exists() and json.loads(started.read_text())["sockets"] != sockets:
            sys.exit(
                "Cannot connect to Webots instance, retrying for another 0 seconds...\nGiving up..."
            )
        self.world = world = (HOME / "loaded.wbt").read_text()
        kind, *pose = re.search(
            r'(\S+) { name "dfql" ' + PLACE + ' controller "<extern>"', world
        ).groups()
        assert re.search(f'^EXTERNPROTO "https://.*/protos/{kind}.proto"$', world, re.MULTILINE)
        self.position, self.heading = complex(float(pose[0]), float(pose[1])), float(pose[2])
        self.radius, self.wheel, self.axle, top, tick, self.table, self.noise = ROBOTS[kind]
        self.offset = 0.0035 if kind == "Khepera3" else 0.0
        if skid := SKIDS.get(kind):
            assert re.search(f'material1 "{skid}" coulombFriction . 0.(0|1 )', world), (
                "it would grip"
            )
            assert kind != "Khepera3" or 'bodyMaterial "body"' in world
        self.rng = np.random.default_rng(int(re.search(r"randomSeed (\d+)", world)[1]))
        self.basic = float(re.search(r"basicTimeStep (\d+)", world)[1])
        corners = boxes(world)
        self.starts, self.edges = corners.ravel(), (np.roll(corners, -1, axis=1) - corners).ravel()
        self.milliseconds, self.ended = 0, False
        self.motors, self.devices = [Motor(top), Motor(top)], {}
        for side, motor in zip(("left", "right"), self.motors, strict=True):
            self.devices[f"{side} wheel motor"] = motor
            self.devices[f"{side} wheel sensor"] = Sensor(
                self, lambda motor=motor: round(motor.angle / tick) * tick
            )
        names = NAMES.get(kind, [f"ds{index}" for index in range(8)])
        for name, mount in zip(names, MODELS[kind].sensors.values(), strict=True):
            self.devices[name] = Sensor(self, lambda mount=mount: self._see(*mount), self.table)

    def _see(self, x, y, degrees):
        origin = self.position + complex(x, y) / 1000 * cmath.rect(1, self.heading)
        unturn = cmath.rect(1, -self.heading - math.radians(degrees))
        a, b = (self.starts - origin) * unturn, (self.starts + self.edges - origin) * unturn
        a, b = a[crossing := a.imag * b.imag < 0], b[crossing]
        hits = (a.real * b.imag - b.real * a.imag) / (b.imag - a.imag)
        distance = 1000 * hits[hits >= 0].min(initial=math.inf)
        value = np.interp(distance, list(self.table), list(self.table.values()))
        return float(value * self.rng.normal(1, self.noise))

    def step(self, duration):
        if self.ended or (HOME / "crash").exists():
            os._exit(0 if self.ended else 1)
        assert isinstance(duration, int) and duration % self.basic == 0
        while self.milliseconds >= _paused_from():
            (HOME / "halted").touch()
            time.sleep(0.02)
        if (HOME / "quit").exists():
            self.ended = True
            return -1
        turns = [m.velocity * duration / 1000 * math.isinf(m.position) for m in self.motors]
        for motor, turn in zip(self.motors, turns, strict=True):
            motor.angle += turn
        left, right = (turn * self.wheel for turn in turns)
        turn = (right - left) / self.axle
        ahead = self.position + cmath.rect((left + right) / 2, self.heading + turn / 2)
        middle = ahead + cmath.rect(self.offset, self.heading + turn)
        along = ((middle - self.starts) / self.edges).real.clip(0, 1)
        if np.abs(self.starts + along * self.edges - middle).min() >= self.radius:
            self.position = ahead
        else:
            (HOME / "bumped").touch()
        self.heading += turn
        self.milliseconds += duration
        for device in self.devices.values():
            if isinstance(device, Sensor):
                device.sample()
        return 0

    def getBasicTimeStep(self):
        return self.basic

    def getTime(self):
        return self.milliseconds / 1000

    def getDevice(self, name):
        return self.devices.get(name)

    def getSupervisor(self):
        return "supervisor TRUE" in self.world

    def getSelf(self):
        return self

    def getPosition(self):
        return [self.position.real, self.position.imag, 0.0]

    def getOrientation(self):
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return [cos, -sin, 0.0, sin, cos, 0.0, 0.0, 0.0, 1.0]

    def getField(self, name):
        return self if name in ("translation", "rotation") else None

    def setSFVec3f(self, vector):
        self.position = complex(*vector[:2])

    def setSFRotation(self, rotation):
        assert rotation[:3] == [0, 0, 1]
        self.heading = rotation[3]

    def resetPhysics(self):
        pass
