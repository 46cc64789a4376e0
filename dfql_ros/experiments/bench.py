"""What the benches share: running seeds, and writing claims, data and plots."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from dfql_ros.errors import UserError
from dfql_ros.experiments.results_folder import ResultsFolder
from dfql_ros.experiments.sweep import Function, Settings, run_all
from dfql_ros.robots.arena import Arena
from dfql_ros.spaces import Floats
from dfql_ros.tables import csv_text, markdown

RESAMPLES = 1000
DOTS_PER_INCH = 90


class Claim(NamedTuple):
    """What a paper says, or what we aim for, beside what was measured."""

    source: str
    claim: str
    measured: str
    holds: bool
    #: Why, if it does not hold and the cause is known.
    reason: str = ""

    @property
    def verdict(self) -> str:
        return "yes" if self.holds else f"**no**: {self.reason}".removesuffix(": ")


@dataclass(frozen=True)
class Bench:
    """Where a bench writes, and with which seeds and processes it runs."""

    folder: ResultsFolder
    seeds: Sequence[int]
    jobs: int | None = None
    cluster: str | None = None
    #: Make none of the cuts that keep a bench short, where it has any.
    full: bool = False

    def run(self, function: Function, cases: Mapping[str, Settings]) -> dict[str, list[Any]]:
        """Return, for each named case, `function(seed=seed, **settings)` for every seed."""
        runs = [case | {"seed": seed} for case in cases.values() for seed in self.seeds]
        store = self.folder.runs
        outcomes = run_all(function, runs, directory=store, jobs=self.jobs, cluster=self.cluster)
        for outcome in outcomes:
            if outcome.error is not None:
                raise UserError(f"the run {outcome.settings} failed: {outcome.error}")
        results = (outcome.result for outcome in outcomes)
        return {name: [next(results) for _ in self.seeds] for name in cases}

    def write_csv(self, name: str, rows: Iterable[Mapping[str, object]]) -> None:
        self.folder.write(f"{name}.csv", csv_text(rows))

    def write_claims(self, claims: Sequence[Claim]) -> str:
        """Write the claims as CSV and as a Markdown table, and return the table."""
        self.write_csv(
            "claims", (c._asdict() | {"reason": "" if c.holds else c.reason} for c in claims)
        )
        rows = [(*claim[:3], claim.verdict) for claim in claims]
        table = markdown(("Source", "Claim", "Measured", "Holds"), rows) + "\n"
        self.folder.write("claims.md", table)
        return table

    def write_figure(self, name: str, figure: Figure) -> None:
        self.folder.write_figure(f"{name}.png", figure, DOTS_PER_INCH)

    def write_curves(
        self, name: str, x_label: str, x: ArrayLike, panels: Mapping[str, Mapping[str, ArrayLike]]
    ) -> None:
        """Plot means with their 95% bands, and write the data as CSV.

        `panels[quantity][curve]` has a row for each seed, and a column for each of `x`.
        """
        figure, plots = panes(len(panels))
        colours: dict[str, str] = {}
        rows: dict[tuple[str, int, float], dict[str, object]] = {}
        for axes, (quantity, curves) in zip(plots, panels.items(), strict=True):
            for curve, values in curves.items():
                table = np.asarray(values, dtype=float)
                colour = colours.setdefault(curve, f"C{len(colours)}")
                axes.plot(x, table.mean(axis=0), color=colour, label=curve)
                axes.fill_between(x, *confidence_band(table), color=colour, alpha=0.2, lw=0)
                for seed, series in zip(self.seeds, table.tolist(), strict=True):
                    for at, value in zip(np.asarray(x).tolist(), series, strict=True):
                        keys = {"curve": curve, "seed": seed, x_label: at}
                        rows.setdefault((curve, seed, at), keys)[quantity] = value
            axes.set(xlabel=x_label, ylabel=quantity)
            axes.grid(alpha=0.3)
        plots[0].legend(fontsize="small")
        self.write_figure(name, figure)
        self.write_csv(name, rows.values())

    def write_trails(
        self, name: str, panels: Mapping[str, tuple[Arena, Sequence[ArrayLike]]]
    ) -> None:
        """Draw, under each title, an arena with trails in it: rows that begin with x and y."""
        figure, plots = panes(len(panels))
        for axes, (title, (arena, trails)) in zip(plots, panels.items(), strict=True):
            axes.fill(arena.walls.real, arena.walls.imag, facecolor="none", edgecolor="black")
            for obstacle in arena.polygons[1:]:
                axes.fill(obstacle.real, obstacle.imag, color="grey")
            for trail in trails:
                axes.plot(*np.asarray(trail).T[:2], linewidth=0.7)
            axes.plot(arena.start.x, arena.start.y, "ko")
            if arena.goal is not None:
                axes.plot(arena.goal.real, arena.goal.imag, "k*", markersize=12)
            axes.set(title=title, aspect="equal", xlabel="x, m", ylabel="y, m")
        self.write_figure(name, figure)


def confidence_band(values: ArrayLike) -> Floats:
    """Return the low and high end of the 95% bootstrap interval of the mean over rows."""
    table = np.asarray(values, dtype=float)
    picks = np.random.default_rng(0).integers(len(table), size=(RESAMPLES, len(table)))
    band: Floats = np.quantile(table[picks].mean(axis=1), [0.025, 0.975], axis=0)
    return band


def clearly_less(smaller: ArrayLike, larger: ArrayLike) -> bool:
    """Whether, seed by seed, the first is below the second by more than chance would give."""
    return bool(confidence_band(np.subtract(smaller, larger))[1] < 0)


def panes(count: int) -> tuple[Figure, list[Any]]:
    """Return a figure with that many plots."""
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure = Figure(figsize=(4.2 * columns, 3.4 * rows), constrained_layout=True)
    return figure, [figure.add_subplot(rows, columns, pane + 1) for pane in range(count)]
