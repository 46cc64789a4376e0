"""Kill `dfql train` at random moments: `python -m benchmarks.kills`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from dfql_ros.training.config import resolve
from dfql_ros.training.rule_file import read_rule_file
from dfql_ros.training.run import Run

KILLS = 100
#: Short, so that many kills fall within a save.
INTERVAL = 0.25


def main() -> None:
    rng, ages, steps = np.random.default_rng(0), [], 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rules.json")
        train = [sys.executable, "-m", "dfql_ros", "train", "wall_following", "--out", str(path)]
        subprocess.run([*train, "--steps", "500"], capture_output=True, check=True)
        resume = [*train, "--resume", str(path), "--steps=1e9", f"-psave_interval:={INTERVAL}"]
        for _ in range(KILLS):
            started = time.time()
            with subprocess.Popen(resume, stderr=subprocess.PIPE) as process:
                process.stderr.readline()  # the first log line, just before the first step
                time.sleep(rng.uniform(0, 3 * INTERVAL))
                process.kill()
                killed = time.time()
            before, steps = steps, Run(resolve({}, read_rule_file(path))).agent.log.steps
            assert steps >= before
            if (saved := path.stat().st_mtime) > started:
                ages.append(killed - saved)
    print(f"The file loaded after each of {KILLS} kills, and reached step {steps}.")
    print(f"With a save due every {INTERVAL} s, it was at most {max(ages):.3f} s old.")


if __name__ == "__main__":
    main()
