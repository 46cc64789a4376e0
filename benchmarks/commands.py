"""Time the commands on a usual and a large input: `python -m benchmarks.commands`."""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from dfql_ros.tables import markdown
from dfql_ros.training.run import train

REPEATS = 3
COMMANDS = [
    "--help",
    "rules RULES",
    "explain RULES 0.5 0.4 0.3 0.3",
    "export RULES --format c --out OUT",
    "export RULES --format fll --out OUT",
    "report RULES --out OUT",
    "eval RULES --arena ARENA --steps 1000",
    "train wall_following --arena ARENA --steps 1000 --out OUT",
]


def cpu_seconds(*arguments: str, out: Path | None = None) -> float:
    times = []
    for _ in range(REPEATS):
        if out:
            out.unlink(missing_ok=True)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, *arguments], capture_output=True, check=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times)


def large_inputs(folder: Path) -> dict[str, str]:
    """Return a grid of 1296 rules, and a round hall 6 m across with 1000 wall segments."""
    rules, arena = folder / "large.json", folder / "large.yaml"
    rules.write_text(train({"learner": "fql", "sets": 6}, steps=2000).capture().to_text())
    corners = 3 * np.exp(2j * np.pi * np.arange(1000) / 1000)
    walls = np.column_stack([corners.real, corners.imag]).round(5).tolist()
    arena.write_text(json.dumps({"walls": walls, "start": [-2.95, 0, 1.57]}))
    return {"RULES": str(rules), "ARENA": str(arena)}


def main() -> None:
    os.environ.update(NUMBA_DISABLE_JIT="1", OPENBLAS_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as name:
        usual, out = Path(name, "usual.json"), Path(name, "out")
        usual.write_text(train({}, steps=3000).capture().to_text())
        sizes = [{"RULES": str(usual), "ARENA": "l_room"}, large_inputs(Path(name))]
        unit = cpu_seconds("-c", "import numpy")
        print(f"`import numpy` takes {unit:.3f} s of CPU.\n")
        rows = []
        for command in COMMANDS:
            cells = [f"`{command}`"]
            for size in sizes:
                words = [(size | {"OUT": str(out)}).get(word, word) for word in command.split()]
                cells.append(f"{cpu_seconds('-m', 'dfql_ros', *words, out=out) / unit:.1f}")
            rows.append(cells)
    print(markdown(["`dfql`", "Usual", "Large"], rows))


if __name__ == "__main__":
    main()
