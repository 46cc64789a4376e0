import os
import subprocess
import sys
from pathlib import Path

import pytest

from dfql_ros.kernels import COMPILING

PROGRAM = """
import numpy as np
from dfql_ros.robots.simulator import _nearest
_nearest(0j, np.ones(1, complex), np.ones(1, complex))
"""


@pytest.mark.slow
def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    pytest.importorskip("numba")
    environment = os.environ | {"NUMBA_DISABLE_JIT": "0", "NUMBA_CACHE_DIR": str(tmp_path)}
    command, root = [sys.executable, "-c", PROGRAM], Path(__file__).parents[1]
    first, second = (
        subprocess.run(
            command, env=environment, cwd=root, capture_output=True, text=True, check=True
        )
        for _ in range(2)
    )
    assert first.stderr.startswith(COMPILING)
    assert not second.stderr
