"""One exchange at a time over a serial line that may be slow, noisy, silent or unplugged."""

import errno
import math
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress

import serial

from dfql_ros.errors import InputError
from dfql_ros.robots.guard import guard_line
from dfql_ros.robots.khepera.dialects import MAX_LINE, Dialect, parse_reply

ATTEMPTS = 3
#: A read returns after this long at most, s. Changing a port's timeout would reconfigure it.
_POLL = 0.01
_WRITE_TIMEOUT = 0.1
#: No more of what came unasked is read before a command, so a babbling line cannot hold it up.
_BACKLOG = 4096

_OPENING_ERRORS = {
    errno.ENOENT: "no such port; is the cable plugged in?",
    errno.EACCES: "no permission; add yourself to the port's group (dialout), and log in again",
    errno.EAGAIN: "the port is in use by another program",
    errno.EBUSY: "the port is in use by another program",
}


class LinkError(Exception):
    """The robot did not answer; the message names the cause."""


class Link:
    """`address` is a device or a pyserial URL, with `@BAUD` after it to override `baud`."""

    def __init__(self, address: str, baud: int, dialect: Dialect) -> None:
        given = re.fullmatch(r"(.+)@([1-9]\d{2,6})", address)
        self.name, self.baud = (given[1], int(given[2])) if given else (address, baud)
        self.dialect = dialect
        #: The robot's boot banner has been seen; for the caller to clear.
        self.saw_banner = False
        #: Exchanges since the last line that made no sense.
        self.clean_exchanges = math.inf
        self._unfinished = b""
        try:
            self._port = serial.serial_for_url(
                os.path.expanduser(self.name),  # noqa: PTH111  # a Path would spoil a URL
                self.baud,
                stopbits=dialect.stop_bits,
                timeout=_POLL,
                write_timeout=None if self.name.lower().startswith("rfc2217:") else _WRITE_TIMEOUT,
                exclusive=True,
                do_not_open=True,
            )
        except (ValueError, OSError) as error:
            raise InputError(f"port {address}: {error}") from None
        self.guard = guard_line(dialect.set_speeds(0, 0), self.tell)

    def open(self) -> None:
        if self._port.is_open:
            return
        try:
            self._port.open()
        except (OSError, ValueError) as error:
            cause = _OPENING_ERRORS.get(getattr(error, "errno", 0), f"cannot be opened: {error}")
            raise LinkError(cause) from None
        with suppress(OSError):  # not every kind of port has a file
            self.guard.share(getattr(self._port, "_socket", self._port).fileno())

    def close(self) -> None:
        self.guard.share(None)  # a device that is held open comes back under another name
        self._port.close()

    def ask(
        self, command: str, timeout: float, fits: Callable[[tuple[int, ...]], bool]
    ) -> tuple[int, ...]:
        """Return the values of the reply. A garbled one is asked for again, while time lasts."""
        deadline, junk = time.monotonic() + timeout, b""
        try:
            self._skip_backlog()
            self._write(command)
            attempts = 1
            while line := self._read_line(deadline):
                reply = parse_reply(line)
                if reply and reply.letter == command[0].lower():
                    if fits(reply.values):
                        self.clean_exchanges += 1
                        return reply.values
                elif line.isspace() or (reply and reply.letter in self._letters):
                    continue  # the late reply to an earlier command
                junk, self.clean_exchanges = line, 0
                if attempts < ATTEMPTS:
                    attempts += 1
                    self._write(command)
        except OSError:
            self.close()
            raise LinkError("the connection was lost; is the cable plugged in?") from None
        if junk := (junk or self._unfinished).strip():
            raise LinkError(
                f"the answer to {command[0]} was {junk[:40]!r}; "
                f"check the robot's model, the baud rate ({self.baud}) and the cable"
            )
        raise LinkError(
            f"the robot is silent; check its power, its start mode and the baud rate ({self.baud})"
        )

    def tell(self, command: str) -> None:
        """Send a command if that is possible, and wait for nothing."""
        try:
            self._write(command)
        except OSError:
            self.close()

    @property
    def _letters(self) -> str:
        return "dn" + self.dialect.counters.lower()

    def _write(self, command: str) -> None:
        started = time.monotonic()
        try:
            self._port.write(f"{command}\n".encode())
        except serial.SerialTimeoutException:
            # A program that is suspended in the middle of a write finds its time up on a good line.
            if time.monotonic() - started < 2 * _WRITE_TIMEOUT:
                raise

    def _skip_backlog(self) -> None:
        backlog = self._unfinished
        while len(backlog) < _BACKLOG and (waiting := self._port.in_waiting):
            backlog += self._port.read(min(waiting, _BACKLOG))
        self._look_for_banner(backlog)
        self._unfinished = b""

    def _read_line(self, deadline: float) -> bytes:
        """Return the next line, cut off once it is too long, or nothing if the time is up."""
        while not (self._unfinished.endswith(b"\n") or len(self._unfinished) > MAX_LINE):
            if time.monotonic() > deadline:
                return b""
            self._unfinished += self._port.read_until(b"\n", MAX_LINE + 1 - len(self._unfinished))
        line, self._unfinished = self._unfinished, b""
        self._look_for_banner(line)
        return line

    def _look_for_banner(self, text: bytes) -> None:
        if self.dialect.banner and self.dialect.banner in text:
            self.saw_banner = True
