"""A second process that stops a robot's wheels when its program is suspended, hangs or dies.

A program cannot do that itself, and most robots keep their last command for ever. This file is
also the guard of a serial line, and imports only the standard library, so that it starts at once.
"""

import math
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

#: While a robot is overdue, its stop is repeated this often, s.
REPEAT = 0.05
#: Once its program is gone, the guard tries to reach a moving robot for this long, s.
LINGER = 20.0
#: A message is a deadline on the steady clock, or NaN with the line to the robot, or without one.
_MESSAGE = struct.Struct("d")
_CAN_SHARE = hasattr(socket, "send_fds")


class Guard:
    """The program's end. `arguments` are Python's, for a process that calls `watch`."""

    def __init__(self, *arguments: str) -> None:
        self._arguments = arguments
        self._line: int | None = None
        self._start()

    def beat(self, patience: float) -> None:
        """Have the wheels stopped unless another beat comes in time; inf if they stand."""
        self._send(time.monotonic() + patience)

    def share(self, line: int | None) -> None:
        """Give the guard the open file that leads to the robot, or take it back."""
        self._line = line
        self._send(math.nan)

    def close(self) -> None:
        """Have the guard leave, and wait for that."""
        self._socket.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(3)

    def _start(self) -> None:
        self._socket, far_end = socket.socketpair()
        self._socket.setblocking(False)
        with far_end:
            self._process = subprocess.Popen(
                [sys.executable, *self._arguments],
                stdin=far_end.fileno(),
                stdout=subprocess.DEVNULL,  # or whoever reads our output would wait for the guard
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # out of reach of the terminal's Ctrl-Z and Ctrl-C
            )
        self._started_at = time.monotonic()

    def _send(self, deadline: float) -> None:
        if self._process.poll() is not None and time.monotonic() > self._started_at + 1:
            self._socket.close()
            self._start()
            self.share(self._line)
        shared = [self._line] if math.isnan(deadline) and self._line is not None else []
        with suppress(OSError):
            socket.send_fds(self._socket, [_MESSAGE.pack(deadline)], shared)


class ThreadGuard:
    """For Windows, where a port cannot be shared. It helps only while the program is held up."""

    def __init__(self, stop: Callable[[], None]) -> None:
        self._stop = stop
        self._timer = threading.Timer(0, stop)

    def beat(self, patience: float) -> None:
        self.close()
        if patience < math.inf:
            self._timer = threading.Timer(patience, self._stop)
            self._timer.start()

    def share(self, line: int | None) -> None:
        pass

    def close(self) -> None:
        self._timer.cancel()
        if self._timer.is_alive():
            self._timer.join()  # it may be writing


def guard_line(stop: str, tell: Callable[[str], None]) -> Guard | ThreadGuard:
    """Return a guard for a serial line, on which `tell(stop)` stops the wheels."""
    return Guard("-I", __file__, stop) if _CAN_SHARE else ThreadGuard(lambda: tell(stop))


def watch(stop: Callable[[int | None], bool], stops: int) -> None:
    """The guard's end. `stop` gets the shared line, and returns whether the robot is in reach.

    At each need it is called until `stops` of them were.
    """
    # A service manager signals every process at once, and the guard must be the last to go.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    program = socket.socket(fileno=sys.stdin.fileno())
    deadline, owed, line = math.inf, 0, None
    while True:
        wait = max(0.0, deadline - time.monotonic()) if owed else None
        if not select.select([program], [], [], wait)[0]:
            deadline, owed = time.monotonic() + REPEAT, owed - stop(line)
            continue
        message, shared, *_ = socket.recv_fds(program, _MESSAGE.size, 1)
        if not message:  # the socket closes however the program ends
            break
        if math.isnan(value := _MESSAGE.unpack(message)[0]):
            if line is not None:
                os.close(line)
            line = shared[0] if shared else None
        else:
            deadline, owed = value, stops * (value < math.inf)
    give_up_at = time.monotonic() + LINGER
    while owed and time.monotonic() < give_up_at:
        owed -= stop(line)
        time.sleep(REPEAT)


def _stop_on_line(line: int | None) -> bool:
    if line is not None:
        with suppress(OSError):
            os.write(line, f"{sys.argv[1]}\n".encode())
    return True  # a line that has gone does not come back by itself


if __name__ == "__main__":
    watch(_stop_on_line, stops=3)  # the line has no checksum
