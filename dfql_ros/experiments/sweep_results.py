"""A sweep's tables, plot and rule files."""

import hashlib
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dfql_ros.experiments.results_folder import ResultsFolder
from dfql_ros.experiments.sweep import Outcome
from dfql_ros.tables import aligned, csv_text

Row = dict[str, Any]
FILES = ("results.csv", "summary.csv", "sweep.png")
#: More curves than this cannot be told apart, so only the best are drawn.
PLOTTED = 10


class Group(NamedTuple):
    """The runs that differ only in their seed."""

    values: dict[str, str]
    results: list[dict[str, Any]]
    failed: int

    def measure(self, name: str) -> list[float]:
        values = (result["measures"][name] for result in self.results)
        return [value for value in values if value is not None]

    def median(self, name: str) -> float | None:
        return statistics.median(values) if (values := self.measure(name)) else None


def write(folder: ResultsFolder, outcomes: Sequence[Outcome], varied: Sequence[str]) -> str:
    """Write the sweep's files, and return its summary, best first, as text."""
    rows = []
    for outcome in outcomes:
        values = outcome.settings["values"]
        row = {name: values[name] for name in (*varied, "seed")}
        if outcome.result:
            # Named by content, so that another sweep into this folder overwrites nothing.
            digest = hashlib.sha256(outcome.result["controller"].encode()).hexdigest()[:12]
            row |= outcome.result["measures"] | {"rule_file": f"rules/{digest}.json"}
            folder.write(row["rule_file"], outcome.result["controller"])
        rows.append(row | {"error": outcome.error})
    groups = _groups(outcomes, varied)
    summary = [_summary(group) for group in groups]
    folder.write("results.csv", csv_text(rows))
    folder.write("summary.csv", csv_text(summary))
    folder.write_figure("sweep.png", _plot([group for group in groups if group.results][:PLOTTED]))
    measured = [name for name in summary[0] if any(row[name] is not None for row in summary)]
    return aligned(measured, ([row[name] for name in measured] for row in summary))


def _groups(outcomes: Sequence[Outcome], varied: Sequence[str]) -> list[Group]:
    members: dict[tuple[str, ...], list[Outcome]] = {}
    for outcome in outcomes:
        key = tuple(outcome.settings["values"][name] for name in varied)
        members.setdefault(key, []).append(outcome)
    groups = []
    for key, runs in members.items():
        results = [run.result for run in runs if run.result]
        groups.append(Group(dict(zip(varied, key, strict=True)), results, len(runs) - len(results)))
    return sorted(
        groups, key=lambda group: (not group.results, -(group.median("test_reward") or 0))
    )


def _summary(group: Group) -> Row:
    medians = ("test_failure_rate", "test_success", "failures", "rules")
    return {
        **group.values,
        "runs": len(group.results),
        "failed": group.failed,
        "test_reward": group.median("test_reward"),
        "worst": min(group.measure("test_reward"), default=None),
        **{name: group.median(name) for name in medians},
    }


def _plot(groups: Sequence[Group]) -> Figure:
    figure = Figure(figsize=(11, 4.5), constrained_layout=True)
    learning, testing = figure.subplots(1, 2, gridspec_kw={"width_ratios": [3, 2]})
    labels = []
    for place, group in enumerate(groups):
        _draw_curve(learning, group, f"C{place}")
        rewards = group.measure("test_reward")
        testing.plot(rewards, [place] * len(rewards), "o", color=f"C{place}", alpha=0.6)
        testing.plot(statistics.median(rewards), place, "|", color=f"C{place}", markersize=22)
        label = "\n".join(f"{name} {value}" for name, value in group.values.items())
        labels.append(label.replace("$", r"\$"))  # or matplotlib takes it for mathematics
    learning.set(xlabel="Steps", ylabel="Reward in an episode")
    learning.set_title("While learning: median and quartiles")
    testing.set(xlabel="Mean reward in an episode", ylim=(max(len(groups), 1) - 0.5, -0.5))
    testing.set_title("With learning off: each seed")
    testing.set_yticks(range(len(labels)), labels, fontsize="small")
    return figure


def _draw_curve(axes: Axes, group: Group, colour: str) -> None:
    """Episodes end at different steps in each run, so the curves are resampled."""
    curves = [np.array(result["curve"]) for result in group.results if result["curve"]]
    if not curves:
        return
    ends = [curve[:, 0].cumsum() for curve in curves]
    steps = np.linspace(min(end[0] for end in ends), max(end[-1] for end in ends), 200)
    rewards = [np.interp(steps, end, curve[:, 1]) for end, curve in zip(ends, curves, strict=True)]
    low, median, high = np.percentile(rewards, [25, 50, 75], axis=0)
    axes.plot(steps, median, color=colour, marker="o", markevery=[-1])
    axes.fill_between(steps, low, high, color=colour, alpha=0.15, linewidth=0)
