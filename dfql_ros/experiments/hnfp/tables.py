"""The bench's results as Markdown, beside the published figures."""

from collections.abc import Mapping, Sequence

import numpy as np

from dfql_ros.experiments.hnfp.studies import Study
from dfql_ros.experiments.thesis.results import Result, column
from dfql_ros.tables import markdown

Results = Mapping[str, Sequence[Result]]

_SIZES = ("cycles", "steps", "cells", "rules")
_NOT_FURTHER_TESTS = (*_SIZES, "score", "curve", "trails")


def median(results: Sequence[Result], key: str = "score") -> float:
    return float(np.median(column(results, key)))


def worst(study: Study, results: Sequence[Result]) -> float:
    scores = column(results, "score")
    return float(scores.min() if study.higher_is_better else scores.max())


def figure(value: float | None) -> str:
    if value is None or np.isnan(value):
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 1):g}"


def measures(result: Result) -> Result:
    """Return the single numbers of a run."""
    return {key: value for key, value in result.items() if not isinstance(value, list)}


def table(study: Study, results: Results) -> str:
    """Return a study's medians, with the worst seed's score in brackets."""
    further = [key for key in next(iter(results.values()))[0] if key not in _NOT_FURTHER_TESTS]
    heads = ["Learner", "Seeds", *map(str.title, _SIZES), "Steps a cycle", f"Test: {study.unit}"]
    heads += [key.capitalize() for key in further]
    rows = []
    for name, row in study.published.items():
        figures = (None, row.cycles, None, row.cells, None, row.learning, row.score)
        rows.append([f"{name}, published", *map(figure, figures), *[""] * len(further)])
    for name, runs in results.items():
        pace = float(np.median(column(runs, "steps") / column(runs, "cycles")))
        sizes = (len(runs), *(median(runs, key) for key in _SIZES), pace)
        score = f"{figure(median(runs))} ({figure(worst(study, runs))})"
        rows.append([name, *map(figure, sizes), score, *(figure(median(runs, k)) for k in further)])
    return f"## {study.title}\n\n{markdown(heads, rows)}\n"
