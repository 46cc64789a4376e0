"""Hot loops are written once, in the part of numpy that numba compiles."""

import functools
import importlib.util
import logging
import math
import os
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])

COMPILING = "compiling with numba, which can take a minute; later runs start at once"
NOTICE_PERIOD = 5.0

log = logging.getLogger("dfql_ros")


def compiling() -> bool:
    """Whether kernels are compiled: numba is installed, and not switched off its own way."""
    disabled = os.environ.get("NUMBA_DISABLE_JIT", "0") != "0"
    return not disabled and importlib.util.find_spec("numba") is not None


def kernel(function: F) -> F:
    """Compile `function` at its first call, if numba is there. Kernels cannot call each other.

    Importing numba takes longer than most commands do, hence the wait for a call.
    """
    if not compiling():
        return function

    compiled = None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = _compiler()(function)
        return compiled(*arguments)

    return cast(F, call)


def row_max(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """`values.max(axis=1)`, which numba lacks, for use in kernels."""
    return np.maximum.reduce(values, axis=1)  # type: ignore[no-any-return]


@functools.cache
def _compiler() -> Any:
    import numba.core.event
    import numba.extending

    class Notice(numba.core.event.Listener):  # type: ignore[misc]
        """Says that numba compiles, which it does not when it finds a kernel in its cache."""

        said_at = -math.inf

        def on_start(self, event: Any) -> None:
            ours = event.data["dispatcher"].py_func.__module__.startswith(__package__)
            if ours and time.monotonic() > self.said_at + NOTICE_PERIOD:
                log.warning(COMPILING if self.said_at == -math.inf else "still compiling")
                self.said_at = time.monotonic()

        def on_end(self, event: Any) -> None:
            pass

    numba.core.event.register("numba:compile", Notice())

    def compiled_row_max(values):  # type: ignore[no-untyped-def]  # numba compares signatures
        best = values[:, 0].copy()
        for row in range(values.shape[0]):
            for column in range(1, values.shape[1]):
                best[row] = max(best[row], values[row, column])
        return best

    numba.extending.overload(row_max)(lambda values: compiled_row_max)
    return numba.njit(cache=True, error_model="numpy")
