"""The process that holds Webots' controller library, and answers requests, a line of JSON each.

The library ends its process when Webots quits or crashes, replaces the signal handlers, loses a
step to a signal, and connects only once. Here none of that reaches the learner.
"""

import json
import math
import os
import queue
import threading
import time
from typing import Any

#: Once its parent has gone, it has this long to take its leave of Webots, s.
GRACE = 2.0


class Host:
    """Each public method is a request. It returns plain data, or None once Webots has quit."""

    def __init__(self, robot: Any) -> None:
        self.robot = robot

    def set_up(self, sensors: list[str]) -> dict[str, Any]:
        if not self.robot.getSupervisor():
            return {"missing": "supervisor"}
        names = [
            f"{side} wheel {part}" for part in ("motor", "sensor") for side in ("left", "right")
        ]
        devices = [self.robot.getDevice(name) for name in names + sensors]
        if None in devices:
            return {"missing": (names + sensors)[devices.index(None)]}
        self.node = self.robot.getSelf()
        self.motors, self.sensors = devices[:2], devices[2:]
        for motor in self.motors:
            motor.setPosition(math.inf)  # which selects velocity control
            motor.setVelocity(0.0)
        return {
            "table": list(devices[-1].getLookupTable()),
            "top_velocity": min(motor.getMaxVelocity() for motor in self.motors),
            "time_step": self.robot.getBasicTimeStep(),
        }

    def enable(self, milliseconds: int) -> bool:
        for sensor in self.sensors:
            sensor.enable(milliseconds)
        return True

    def step(self, milliseconds: int, velocities: list[float]) -> dict[str, Any] | None:
        for motor, velocity in zip(self.motors, velocities, strict=True):
            motor.setVelocity(velocity)
        if self.robot.step(milliseconds) == -1:
            return None
        (x, y, _), rotation = self.node.getPosition(), self.node.getOrientation()  # by rows
        return {
            "time": self.robot.getTime(),
            "values": [sensor.getValue() for sensor in self.sensors],
            "pose": [x, y, math.atan2(rotation[3], rotation[0])],
        }

    def place(self, x: float, y: float, heading: float) -> bool:
        self.node.getField("translation").setSFVec3f([x, y, self.node.getPosition()[2]])
        self.node.getField("rotation").setSFRotation([0.0, 0.0, 1.0, heading])
        self.node.resetPhysics()
        return True


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # the library prints to both
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in os.fdopen(os.dup(0)):
            requests.put(line)
        requests.put("")
        time.sleep(GRACE)  # a paused Webots holds a step for ever
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    from controller import Supervisor

    host = Host(Supervisor())
    for line in iter(requests.get, ""):
        name, *arguments = json.loads(line)
        print(json.dumps(getattr(host, name)(*arguments)), file=answers)


if __name__ == "__main__":
    main()
