"""Memory and step time over a million steps of wall following, on plain numpy."""

import time
from pathlib import Path

import psutil

from benchmarks.processes import in_new_process
from dfql_ros.episodes import failure_rate
from dfql_ros.files import write_atomically
from dfql_ros.tables import markdown
from dfql_ros.training.config import resolve
from dfql_ros.training.run import Run

BLOCK = 100_000
SHOWN = (100_000, 200_000, 500_000, 1_000_000)


def table(folder: Path) -> str:
    header = ["Steps", "Memory, MB", "Step, µs", "Rules", "File, MB", "Reward", "Failures"]
    return markdown(header, in_new_process(_rows, folder / "endurance.json", fast=False))


def _rows(path: Path) -> list[list[str]]:
    """Step time, reward and failures, per 1000 steps, are means over the last block."""
    run, rows = Run(resolve({"behaviour": "wall_following", "prior": "none"})), []
    while run.log.steps < SHOWN[-1]:
        started, first = time.process_time(), len(run.log.finished)
        run.advance(BLOCK)
        step_time = (time.process_time() - started) / BLOCK
        write_atomically(path, run.capture().to_text())
        episodes = run.log.finished[first:]
        row = [
            f"{run.log.steps:,}",
            f"{psutil.Process().memory_info().rss / 1e6:.0f}",
            f"{step_time * 1e6:.0f}",
            str(run.agent.learner.rule_count),
            f"{path.stat().st_size / 1e6:.1f}",
            f"{1000 * sum(episode['reward'] for episode in episodes) / BLOCK:.1f}",
            f"{failure_rate(episodes):.1f}",
        ]
        if run.log.steps in SHOWN:
            rows.append(row)
    return rows
