"""The clocks that control goes by. They need no ROS."""

import math
import time
from collections.abc import Callable

#: A source that has stood for so long on the steady clock is paused, s; or for three of its ticks.
PAUSE, LONGEST_PAUSE = 0.5, 3.0


class RunningClock:
    """Follows a source, such as /clock, but never runs backwards or leaps by more than `leap`.

    A source that reads 0 has not begun.
    """

    def __init__(self, source: Callable[[], float], leap: float = math.inf) -> None:
        self._source, self._leap = source, leap
        self._time = self._reading = 0.0
        #: The last three times at which the source moved, on the steady clock.
        self._ticks = (-math.inf,) * 3
        #: How often the source has been set back.
        self.resets = 0

    @property
    def begun(self) -> bool:
        return self._ticks[-1] > -math.inf

    @property
    def paused(self) -> bool:
        first, second, last = self._ticks
        tick = min(second - first, last - second) if first > -math.inf else 0.0
        return time.monotonic() - last > min(max(PAUSE, 3 * tick), LONGEST_PAUSE)

    def now(self) -> float:
        if (reading := self._source()) != self._reading:
            if self.begun:
                self._time += min(max(reading - self._reading, 0.0), self._leap)
                self.resets += reading < self._reading
            self._reading, self._ticks = reading, (*self._ticks[1:], time.monotonic())
        return self._time
