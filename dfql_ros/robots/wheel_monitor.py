"""Comparing the wheels' speeds with their commands, to find the lag and any stall."""

from dfql_ros.robots.driver import STOP, Command, Reading
from dfql_ros.robots.profile import Profile
from dfql_ros.snapshots import Stateful

#: The weight of a new measurement of the lag.
LAG_GAIN = 0.3
#: Wheel speeds are rounded, so a smaller share of a step is no sign of lag.
LEAST_LAG = 0.2


class WheelMonitor(Stateful):
    """A pair of wheel speeds is one complex number here: left + right j."""

    persistent = {
        "commanded": "commanded",
        "measured": "measured",
        "lag": "lag",
        "lag_gain": "lag_gain",
        "stalled_for": "stalled_for",
    }

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        #: Of the last whole step.
        self.commanded = self.measured = STOP
        #: The share of a step for which the wheels go on with the command before.
        self.lag = 0.0
        self.lag_gain = 1.0  # the first measurement is all that is known
        self.stalled_for = 0.0

    def speed(self, direction: float) -> Command:
        """Return the most that the robot can be doing forwards, backwards, or for 0 either way.

        It may still be speeding up to its last command, or braking to it.
        """
        ahead = direction or self.commanded.linear + self.measured.linear
        faster = (self.measured.linear - self.commanded.linear) * ahead > 0
        return self.measured if faster else self.commanded

    def note(self, command: Command, reading: Reading, period: float) -> bool:
        """Take the command of the step that `reading` ends. Return whether the wheels stalled."""
        wheel_base, step_speed = self.profile.body.wheel_base, self.profile.step / period
        asked = complex(*command.wheel_speeds(wheel_base)) / step_speed
        asked_before = complex(*self.commanded.wheel_speeds(wheel_base)) / step_speed
        measured, before = complex(*reading.wheel_speeds) / step_speed, self.measured
        self.commanded = command
        self.measured = Command.from_wheel_speeds(*reading.wheel_speeds, wheel_base)
        if abs(asked_before - asked) > 1 / 2 and not reading.fault:
            self._note_lag(((measured - asked) / (asked_before - asked)).real)
        if abs(measured) > max(abs(asked), 1 / 3) / 10:
            self.stalled_for = 0.0
            return False
        if abs(asked) < 1 / 3 or reading.fault:
            return False
        measured_before = complex(*before.wheel_speeds(wheel_base)) / step_speed
        if (asked_before / asked).real < 1 / 6 or (measured_before / asked).real < -1 / 20:
            return bool(self.stalled_for)  # wheels that start or reverse may only be slow
        self.stalled_for += period
        return True

    def _note_lag(self, share: float) -> None:
        self.lag += self.lag_gain * ((min(share, 1.0) if share > LEAST_LAG else 0.0) - self.lag)
        self.lag_gain = LAG_GAIN
