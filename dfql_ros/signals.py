"""Ctrl-C, `kill` and a closed terminal all end a program in the same orderly way."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def on_ending_signals(handler: Any) -> dict[int, Any]:
    """Handle them, unless `nohup` has asked to ignore the last. Return the earlier handlers."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    return {number: signal.signal(number, handler) for number in numbers}


@contextmanager
def on_interruption(handler: Any = signal.default_int_handler) -> Iterator[None]:
    """Within the block they call `handler`, which by default raises KeyboardInterrupt."""
    before = on_ending_signals(handler)
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def deferred_signals(may_break_off: Callable[[], bool]) -> Iterator[list[int]]:
    """Hold them back until the block ends. The list that fills with them asks it to end soon.

    A repeated signal breaks the block off, once, at a moment when `may_break_off` allows it.
    """
    signals: list[int] = []
    broken_off = False

    def note(number: int, _: object) -> None:
        nonlocal broken_off
        signals.append(number)
        if len(signals) > 1 and not broken_off and may_break_off():
            broken_off = True
            raise KeyboardInterrupt

    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        yield signals
        return
    with on_interruption(note):
        yield signals
    if signals:
        signal.raise_signal(signals[0])
