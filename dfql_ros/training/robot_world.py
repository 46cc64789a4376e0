"""A behaviour on a driver, without ROS, stepped like any other control problem."""

import sys
import time

from dfql_ros.errors import RobotError
from dfql_ros.robots.driver import STOP, Driver, Fault
from dfql_ros.robots.safety import SafetyFilter
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, StepResult
from dfql_ros.tasks.pilot import Pilot

#: On a real robot, a command or a frame that is this share of a period late spoils the step.
LATE = 0.5


class RobotWorld(Stateful):
    resumable = True
    persistent = {"pilot": "pilot", "robot": "robot"}

    def __init__(self, pilot: Pilot, driver: Driver) -> None:
        self.pilot = pilot
        self.robot = SafetyFilter(driver)
        self._due = time.monotonic()

    def reset(self) -> StepResult:
        """Put the robot at a start: a simulator does so itself, and on hardware a person does."""
        behaviour, simulated = self.pilot.behaviour, self.robot.driver.simulated
        start = behaviour.next_start() if simulated else behaviour.arena.start
        if not simulated and self.pilot.number is not None:
            self.robot.command(STOP)
            if not sys.stdin.isatty():
                raise RobotError("the episode is over; put the robot at the start, and resume")
            print("Put the robot at the start, then press Enter.", file=sys.stderr)
            sys.stdin.readline()
        self.robot.reset(start)
        self.pilot.begin(start)
        return self._sense()

    def move(self, action: Floats | None) -> None:
        """Start a step, with the learner's action or, given None, the reflex's."""
        self.robot.command(self.pilot.command(action))

    def outcome(self) -> StepResult:
        """Wait for the step's end, and return what came of it."""
        if not self.robot.driver.simulated:
            while (wait := self._due - time.monotonic()) > 0:
                time.sleep(min(wait, 0.05))
                self.robot.watch()
        outcome = self._sense()
        if self.pilot.needs_help:
            self.robot.command(STOP)
            cause = self.robot.driver.trouble
            raise RobotError(f"stopped: {self.pilot.needs_help}" + (cause and f" ({cause})"))
        return outcome

    def close(self) -> None:
        self.robot.close()

    def _sense(self) -> StepResult:
        started, frame = time.monotonic(), self.robot.sense()
        overran = not frame.simulated and started > self._due + LATE * frame.period
        if overran and not (frame.fault or frame.reset):
            frame = frame._replace(fault=Fault.OVERRIDDEN)
        self._due = started + frame.period
        return self.pilot.sense(frame)
