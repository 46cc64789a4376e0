"""The geometry of the pictures that the live page and the report share, as SVG paths."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dfql_ros.episodes import failure_rate
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.inspection.record import Points, Record
from dfql_ros.spaces import Floats, Variable

#: A chart's drawing area, in the units of its viewBox.
WIDTH, HEIGHT = 300, 100
MOST_POINTS = 150
#: Of an input with more sets, only the most used are drawn.
MOST_SETS, MOST_LABELS = 24, 5


class Floor(NamedTuple):
    """In metres, with y up; the picture is to be mirrored."""

    view: str
    walls: str
    trail: str
    goal: str


class Curve(NamedTuple):
    title: str
    path: str
    low: float
    high: float
    last: float
    span: str


class Membership(NamedTuple):
    name: str
    #: Its name with its definition.
    title: str
    path: str
    #: Where to write the name, along the axis; None if there is no room.
    label_at: float | None


def path(lines: Iterable[Points], digits: int = 4) -> str:
    return "".join(
        "M" + " ".join(f"{z.real:.{digits}f},{z.imag:.{digits}f}" for z in line.tolist())
        for line in lines
        if len(line)
    )


def circle(centre: complex, radius: float) -> Points:
    points: Points = centre + radius * np.exp(1j * np.linspace(0, math.tau, 25))
    return points


def floor(record: Record) -> Floor | None:
    scene = record.scene
    if scene is None:
        return None
    strokes = record.strokes
    points = np.concatenate([*(scene.polygons or strokes)] or [np.zeros(1, complex)])
    margin = scene.radius if scene.polygons else 2 * (scene.radius + scene.reach)
    # In whole margins, so that a view that follows the trail does not creep.
    left, right, top, bottom = (
        margin * (rounded(end / margin) + side)
        for values in (points.real, -points.imag)
        for rounded, end, side in ((math.floor, values.min(), -0.5), (math.ceil, values.max(), 0.5))
    )
    return Floor(
        f"{left:.4f} {top:.4f} {right - left:.4f} {bottom - top:.4f}",
        "".join(path([polygon]) + "Z" for polygon in scene.polygons),
        path(strokes),
        "" if scene.goal is None else path([circle(scene.goal, scene.radius / 2)]),
    )


def curves(record: Record, watched: Sequence[int]) -> Iterator[Curve]:
    """`watched` are rule counts that were seen live, which show growth within an episode."""
    unit, stretches = record.stretches
    span = f"{len(stretches)} \N{MULTIPLICATION SIGN} {unit}"
    if unit == "episode":
        span = f"{len(stretches)} episode{'s' * (len(stretches) != 1)}"
    yield _curve(f"Reward per {unit}", [one["reward"] for one in stretches], span)
    yield _curve("Failures per 1000 steps", [failure_rate([one]) for one in stretches], span)
    if watched and unit != "episode":
        yield _curve("Rules", watched, "while it was watched")
    else:
        counts = [*(episode["rules"] for episode in record.finished), len(record.rule_base)]
        yield _curve("Rules", counts, "after each episode, and now")


def _curve(title: str, series: Sequence[float], span: str) -> Curve:
    values = np.array([value for value in series if math.isfinite(value)], dtype=float)
    if not len(values):
        return Curve(title, "", 0, 1, math.nan, span)
    groups = np.array_split(values, min(len(values), MOST_POINTS))
    means = np.array([group.mean() for group in groups] * (2 if len(values) == 1 else 1))
    low, high = min(means.min(), 0), max(means.max(), 0)
    high += low == high
    return Curve(title, _plot((means - low) / (high - low)), low, high, values[-1], span)


def _plot(heights: Floats) -> str:
    return path([np.linspace(0, WIDTH, len(heights)) + 1j * HEIGHT * (1 - heights)], 1)


def memberships(record: Record) -> Iterator[tuple[list[Membership], int]]:
    """Yield, for each input, the sets to draw from left to right, and how many it has in all."""
    rule_base, wording = record.rule_base, record.wording
    use = np.zeros(len(rule_base.sets))
    shares = np.ones(len(rule_base)) if wording.shares is None else wording.shares
    for rule, share in zip(rule_base.rules, shares, strict=True):
        use[list(rule)] += share
    by_use = (-use).argsort(kind="stable").tolist()
    for position, variable in enumerate(record.spaces.inputs):
        named = {wording.sets[i]: i for i in by_use if rule_base.sets[i].input == position}
        own = list(named.values())
        drawn = []
        labels: list[tuple[float, float]] = []
        for index in own[:MOST_SETS]:
            fuzzy_set, name = rule_base.sets[index], wording.sets[index]
            outline = _outline(fuzzy_set, variable)
            top = outline.real[outline.imag <= HEIGHT - 0.97 * (HEIGHT - outline.imag.min())]
            half = 2.6 * len(name) + 3
            at = _label_place(top.min(), top.max(), half, labels)
            if at is not None:
                labels.append((at, half))
            told = (f"{name}: {wording.definition(fuzzy_set)}", wording.distances(fuzzy_set))
            one = Membership(name, "; ".join(filter(None, told)), path([outline], 1), at)
            drawn.append((top.min() + top.max(), one))
        yield [one for _, one in sorted(drawn, key=lambda pair: pair[0])], len(own)


def _outline(fuzzy_set: FuzzySet, variable: Variable) -> Points:
    span = variable.high - variable.low
    places = np.linspace(0, 1, 101)
    if not fuzzy_set.curved:
        # Either side of each corner, so that an upright side is drawn upright.
        corners = (np.array(fuzzy_set.corners) - variable.low) / span
        places = np.unique(np.r_[0, corners - 1e-9, corners, corners + 1e-9, 1].clip(0, 1))
    heights = fuzzy_set.membership(variable.low + places * span)
    points: Points = WIDTH * places + 1j * HEIGHT * (1 - heights)
    return points


def _label_place(
    start: float, stop: float, half: float, labels: list[tuple[float, float]]
) -> float | None:
    """Return a free place over a set's top. A shoulder's is by its corner, as tops overlap."""
    places = [(start + stop) / 2]
    if (start > 0) != (stop < WIDTH):
        inwards = 1 if start > 0 else -1
        first = (start if start > 0 else stop) + inwards * min(half, (stop - start) / 2)
        places = [first + inwards * shift for shift in (0, -half, half, -2 * half)]
    for place in places if len(labels) < MOST_LABELS else ():
        at = min(max(place, half), WIDTH - half)
        if all(abs(at - other) >= half + its_half for other, its_half in labels):
            return float(at)
    return None
