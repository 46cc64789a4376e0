"""Telling the learner's twists from anyone else's. It needs no ROS."""

import math
from collections import deque
from collections.abc import Iterator
from enum import Enum, auto

from dfql_ros.robots.driver import STOP, Command

#: A twist may come this much sooner than its answer, and this much later, s.
EARLY, DELAYED = 0.05, 0.5
#: Enough for a relay that rounds to single precision.
TOLERANCE = 1e-5


class Sender(Enum):
    LEARNER = auto()
    SMOOTHER = auto()  # on its way to the learner's command
    OTHER = auto()


class Senders:
    """A twist has no sender, so it is the learner's if one of its answers has the same command.

    That holds through any mux or relay. A velocity smoother is known by twists that each come
    nearer to that command. Times are on the steady clock.
    """

    def __init__(self) -> None:
        self._answered: deque[tuple[float, Command]] = deque(maxlen=1000)
        self._twists: deque[tuple[float, Command]] = deque()
        self._last_match = -math.inf, STOP
        #: The learner's last two commands, and the last twist.
        self._targets: deque[Command] = deque(maxlen=2)
        self._twist = STOP

    def note_answer(self, command: Command, now: float) -> None:
        self._answered.append((now, command))
        self._targets.append(command)

    def note_twist(self, command: Command, now: float) -> None:
        self._twists.append((now, command))

    def sort(self, now: float, answer_due: bool) -> Iterator[tuple[Command, Sender]]:
        """Yield each twist whose sender is known by now, with that sender."""
        while self._answered and self._answered[0][0] < now - DELAYED:
            self._answered.popleft()
        while self._twists:
            arrival, twist = self._twists[0]
            own = self._claim(twist, now)
            smoothed = not own and any(_nears(self._twist, twist, to) for to in self._targets)
            if not (own or smoothed) and answer_due and now < arrival + EARLY:
                return
            self._twists.popleft()
            self._twist = twist
            if own:
                yield own, Sender.LEARNER
            elif not self._is_repeat(twist, now):
                yield twist, Sender.SMOOTHER if smoothed else Sender.OTHER

    def _claim(self, twist: Command, now: float) -> Command | None:
        """An answer accounts for one twist. Those before it have lost theirs."""
        for place, (_, command) in enumerate(self._answered):
            if math.dist(twist, command) < TOLERANCE:
                for _ in range(place + 1):
                    self._answered.popleft()
                self._last_match = now, command
                return command
        return None

    def _is_repeat(self, twist: Command, now: float) -> bool:
        """A relay may repeat the learner's last twist. A stop is never taken for that."""
        when, command = self._last_match
        return twist != STOP and now < when + DELAYED and math.dist(twist, command) < TOLERANCE


def _nears(before: Command, twist: Command, target: Command) -> bool:
    """Whether a speed has come nearer to its target, and the other has too, or is there."""
    there = [abs(speed - aim) < TOLERANCE for speed, aim in zip(twist, target, strict=True)]
    between = [
        min(old, aim) < new < max(old, aim)
        for old, new, aim in zip(before, twist, target, strict=True)
    ]
    return any(between) and all(map(max, there, between))
