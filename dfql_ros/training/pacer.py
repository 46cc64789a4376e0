"""The one judge of whether a real robot's step kept its time, headless and over ROS."""

from dfql_ros.robots.driver import Command, Fault, Frame
from dfql_ros.robots.safety import SafetyFilter

#: A command or a frame that is this share of a period late spoils the step.
LATE = 0.5


class Pacer:
    """Passes on the learner's commands and the robot's frames, and goes by the driver's clock."""

    def __init__(self, robot: SafetyFilter) -> None:
        self._robot, self._driver = robot, robot.driver
        #: When the step under way is to end.
        self.due = self._sensed_at = self._driver.now()
        self._late = False

    def command(self, command: Command) -> None:
        self._late = self._driver.now() > self._sensed_at + LATE * self._driver.period
        self._robot.command(command)

    def sense(self, obeyed: bool = True) -> Frame:
        """End the step. Its frame has a fault if it was late, or the learner was not `obeyed`."""
        started, frame = self._driver.now(), self._robot.sense()
        late = not frame.simulated and (self._late or started > self.due + LATE * frame.period)
        self.due, self._sensed_at, self._late = started + frame.period, self._driver.now(), False
        if (late or not obeyed) and frame.number and not (frame.fault or frame.reset):
            return frame._replace(fault=Fault.OVERRIDDEN)
        return frame
