"""A Khepera or an e-puck at the other end of a serial line."""

import logging
import math
from collections import deque
from collections.abc import Callable

import numpy as np

from dfql_ros.errors import RobotError
from dfql_ros.robots.driver import Driver, Fault, Odometry, Reading
from dfql_ros.robots.khepera.dialects import MAX_COUNT, dialect_of
from dfql_ros.robots.khepera.link import ATTEMPTS, Link, LinkError
from dfql_ros.robots.khepera.sensing import Encoders, Infrared
from dfql_ros.robots.profile import Profile
from dfql_ros.spaces import Floats

#: How long a robot that is out of reach is given to answer, and how often it is tried, s.
RETRY_PERIOD = 0.3
#: In periods: how long a reply is awaited, and how long the wheels may turn with no exchange.
REPLY_TIMEOUT, UNATTENDED = 1.5, 2.0
#: The line counts as noisy until so many exchanges in a row were clean.
NOISY_EXCHANGES = 150
STANDING = (0.0, 0.0)

log = logging.getLogger("dfql_ros")


class KheperaDriver(Driver):
    """A step is three exchanges: the counters, the infrared sensors and the speeds.

    A robot that is out of reach is reported as a fault and tried again at every `read`. Only the
    wrong model of robot is an error.
    """

    def __init__(self, profile: Profile, port: str) -> None:
        super().__init__(profile)
        self.dialect = dialect_of(profile)
        self.link = Link(port, profile.body.baud, self.dialect)
        self.infrared = Infrared(profile)
        self.encoders = Encoders(profile, self.dialect)
        self.odometry = Odometry(profile.body.wheel_base)
        self.connected = False
        self._speeds = STANDING
        self._sent_in_step = False
        self._pace = _Pace(profile.period())
        self._logged_period = 0.0
        #: When the guard stops the wheels, and whether it has since the last reading.
        self._deadline, self._unattended = math.inf, False
        # Before the caller loads or compiles anything: a predecessor may have left it moving.
        try:
            self.link.open()
            self._tell_stop()
        except LinkError as error:
            self._lose(error)

    def drive(self, left: float, right: float) -> None:
        self._notice_guard()
        if self.connected and not (self._sent_in_step and (left, right) == self._speeds):
            try:
                self._send_speeds((left, right))
            except LinkError as error:
                self._lose(error)

    def read(self) -> Reading:
        self._notice_guard()
        try:
            return self._read()
        except LinkError as error:
            self._lose(error)
            blind = np.full(len(self.profile.sensors), math.nan)
            return Reading(blind, self.odometry.pose, STANDING, fault=Fault.LINK)
        finally:
            self._sent_in_step = False

    def close(self) -> None:
        self.connected = False
        try:
            self.link.open()
            self._send_speeds(STANDING)
        except LinkError:
            if self.encoders.counters:
                log.warning(f"{self.link.name}: the stop was not confirmed; check the robot")
        self.link.close()
        self.link.guard.close()

    def _read(self) -> Reading:
        if not self.connected:
            self._connect()
        elif not self._sent_in_step:
            self._send_speeds(self._speeds)  # the line has no checksum, so speeds are repeated
        elapsed = self.now() - self.encoders.read_at
        (left, right), fault = self._read_travel()
        self.odometry.advance(left, right)
        try:
            counts = self._read_counts()  # last, as it matters most that they are fresh
        except LinkError:
            self.link.saw_banner |= fault == Fault.REBOOTED  # to be reported by the next reading
            raise
        if self.trouble and not self.connected:
            fault = fault or Fault.LINK  # it stands for one more step, while the period changes
        self.connected = True
        self.infrared.note(counts, moved=abs(left) + abs(right) > self.profile.step / 2)
        if self._unattended:
            fault, self._unattended = fault or Fault.WATCHDOG, False
        ranges = self.infrared.ranges(counts)
        if self.infrared.frozen:
            ranges[:] = math.nan
        self._report("the infrared counts have stopped changing" if self.infrared.frozen else "")
        self.period = self._pace.end_step()
        self._log_rate()
        speeds = (left / elapsed, right / elapsed) if elapsed > 0 else STANDING
        return Reading(ranges, self.odometry.pose, speeds, counts, fault=fault)

    def _connect(self) -> None:
        """Stop the wheels and check the model, with the two commands that are safe on all."""
        self.link.open()
        self._send_speeds(STANDING)
        self._check_model()
        if not self.encoders.counters:
            self.link.saw_banner = False

    def _check_model(self) -> None:
        lengths = set()
        for _ in range(ATTEMPTS):
            values = self._ask("N", lambda _: True)
            if self._are_counts(values):
                return
            lengths.add(len(values))
        if len(lengths) > 1:
            raise LinkError("the line is too noisy; check the cable")
        expected = self.dialect.infrared_lengths(len(self.profile.sensors))
        found = f"{len(values)} infrared values, and robot {self.profile.name} has {expected[0]}"
        if len(values) in expected:
            found = f"infrared values that robot {self.profile.name} cannot, up to {max(values)}"
        raise RobotError(f"{self.link.name}: the robot gives {found}; name the right `robot`")

    def _are_counts(self, values: tuple[int, ...]) -> bool:
        counts = values[: len(values) - self.dialect.timestamp]
        lengths = self.dialect.infrared_lengths(len(self.profile.sensors))
        return len(values) in lengths and all(0 <= count <= MAX_COUNT for count in counts)

    def _read_travel(self) -> tuple[tuple[float, float], Fault]:
        encoders, fault = self.encoders, Fault.NONE
        for _ in range(2):  # what is hard to believe may be a wrong digit
            counters = self._ask(self.dialect.counters, lambda values: len(values) == 2)
            travel = encoders.travel(counters)
            if encoders.explains(travel, self.now()):
                break
        else:
            zeroed = encoders.explains(encoders.travel(counters, since=(0, 0)), self.now())
            fault = Fault.REBOOTED if zeroed else Fault.OVERRIDDEN  # or it was pushed
        if self.link.saw_banner or fault == Fault.REBOOTED:
            log.warning(f"{self.link.name}: the robot rebooted")
            self._send_speeds(STANDING)
            self.link.saw_banner, travel, fault = False, STANDING, Fault.REBOOTED
        encoders.note(counters, self.now())
        return travel, fault

    def _read_counts(self) -> Floats:
        for _ in range(2):
            values = self._ask("N", self._are_counts)
            counts = np.array(values[: len(self.profile.sensors)], dtype=float)
            if self.link.clean_exchanges > NOISY_EXCHANGES or not self.infrared.leaps(counts):
                break
        return counts

    def _send_speeds(self, speeds: tuple[float, float]) -> None:
        self._speeds, self._sent_in_step = speeds, True
        self.encoders.expect(*speeds)
        units = (round(speed / self.profile.body.speed_unit) for speed in speeds)
        self._ask(self.dialect.set_speeds(*units), lambda values: not values)
        if speeds == STANDING:
            self._beat(math.inf)

    def _tell_stop(self) -> None:
        self._speeds = STANDING
        self.link.tell(self.dialect.set_speeds(0, 0))

    def _ask(self, command: str, fits: Callable[[tuple[int, ...]], bool]) -> tuple[int, ...]:
        started = self.now()
        if self._speeds != STANDING:
            self._beat(UNATTENDED * self.period)
        timeout = REPLY_TIMEOUT * self.period if self.connected else RETRY_PERIOD
        values = self.link.ask(command, timeout, fits)
        self._pace.note(command[0], self.now() - started)
        return values

    def _lose(self, error: LinkError) -> None:
        if self.connected:
            self._tell_stop()  # it may be only the replies that are lost
        self.connected, self.period = False, RETRY_PERIOD
        self._report(str(error))

    def _report(self, cause: str) -> None:
        trouble = cause and f"{self.link.name}: {cause}"
        if trouble and trouble != self.trouble:
            log.warning(trouble)
        elif self.trouble and not trouble:
            log.info(f"{self.link.name}: the robot answers")
        self.trouble = trouble

    def _log_rate(self) -> None:
        """Log the first rate, and then only large changes."""
        if abs(self.period - self._logged_period) < 0.25 * min(self.period, self._logged_period):
            return
        self._logged_period, rate = self.period, f"{self.link.name}: {1 / self.period:.1f} Hz"
        if self.period > self._pace.shortest:
            log.warning(f"{rate} is all that the link allows, so the robot drives more slowly")
        else:
            log.info(f"{rate}, the full rate")

    def _beat(self, patience: float) -> None:
        self._unattended |= self.now() > self._deadline
        self._deadline = self.now() + patience
        self.link.guard.beat(patience)

    def _notice_guard(self) -> None:
        """After a suspension, do not set off again at the speeds from before it."""
        if self.now() > self._deadline:
            self._deadline, self._unattended = math.inf, True
            self._speeds, self._sent_in_step = STANDING, False


class _Pace:
    """The period that the link allows: two in three exchanges of each kind must fit in it."""

    def __init__(self, shortest: float) -> None:
        self.shortest = shortest
        self.period = math.inf
        self._durations: dict[str, deque[float]] = {}

    def note(self, letter: str, duration: float) -> None:
        self._durations.setdefault(letter, deque(maxlen=30)).append(duration)

    def end_step(self) -> float:
        """Return the period. It changes seldom, as the robot's speed follows it."""
        busy = sum(sorted(times)[(len(times) - 1) * 2 // 3] for times in self._durations.values())
        if not 0.8 * self.period < busy <= self.period or busy < 0.95 * self.shortest:
            self.period = self.shortest if busy <= self.shortest else 1.1 * busy
        return self.period
