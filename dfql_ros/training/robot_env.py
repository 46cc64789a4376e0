"""A behaviour on a driver, without ROS."""

import sys
import time
from contextlib import suppress

from dfql_ros.errors import RobotError
from dfql_ros.robots.driver import STOP
from dfql_ros.robots.safety import SafetyFilter
from dfql_ros.spaces import Floats, StepResult
from dfql_ros.tasks.env import Env, Work
from dfql_ros.tasks.pilot import EPISODE_OVER, Pilot
from dfql_ros.training.pacer import Pacer


class RobotEnv(Env):
    persistent = {"pilot": "pilot", "robot": "robot"}

    def __init__(self, pilot: Pilot, robot: SafetyFilter) -> None:
        self.pilot, self.episode, self.spaces = pilot, pilot.episode, pilot.behaviour.spaces
        self.driver, self.robot = robot.driver, robot
        self._pacer = Pacer(self.robot)
        self._closed = False

    def reset(self) -> StepResult:
        """Put the robot at a start: a simulator does so itself, and on hardware a person does."""
        start = self.pilot.next_start(self.driver.simulated)
        if not self.driver.simulated and self.pilot.number is not None:
            self.robot.command(STOP)
            self.pilot.relocate(start)  # where nobody can be asked, the next attempt is the answer
            if not (sys.stdin.isatty() or "ipykernel" in sys.modules):
                raise RobotError(f"{EPISODE_OVER}; put the robot at the start, and resume")
            print("Put the robot at the start, then press Enter.", file=sys.stderr)
            with suppress(EOFError):
                input()
        self.robot.reset(start)
        self.pilot.begin(start)
        return self.pilot.sense(self._pacer.sense())

    def step(self, action: Floats | None, meanwhile: Work = lambda: None) -> StepResult:
        self._pacer.command(self.pilot.command(action))
        meanwhile()
        while not self.driver.simulated and (wait := self._pacer.due - self.driver.now()) > 0:
            time.sleep(min(wait, 0.05))
            self.robot.watch()
        result = self.pilot.sense(self._pacer.sense())
        if self.episode.needs_help not in ("", EPISODE_OVER):
            self.robot.command(STOP)
            cause = self.driver.trouble
            raise RobotError(f"stopped: {self.episode.needs_help}" + (cause and f" ({cause})"))
        return result

    def pause(self) -> None:
        if not self.driver.simulated:
            self.robot.command(STOP)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.robot.close()
