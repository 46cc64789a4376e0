"""One self-contained HTML page on a rule file. It has no script, and fetches nothing."""

import base64
import io
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.image import imsave

from dfql_ros.fuzzy.boxes import boxes, is_partition
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.text_writer import in_order, keeps_order
from dfql_ros.inspection import drawings
from dfql_ros.inspection.diagnosis import diagnose
from dfql_ros.inspection.record import Points, Record
from dfql_ros.inspection.templates import render
from dfql_ros.spaces import Floats, Variable

#: A rule whose strengths add up to fewer steps than this is hardly trained.
TRAINED = 10.0
MOST_RULES, MOST_SURFACES = 2000, 4
#: A surface's size in its viewBox, and the points along each side at which it is worked out.
WIDTH, HEIGHT, SAMPLES = 300, 200, 150


class Row(NamedTuple):
    share: float | None
    premise: str
    conclusion: str
    untrained: bool


class Surface(NamedTuple):
    """One output over two inputs, with the others held."""

    #: An axis's name, and its ends.
    across: list[str]
    up: list[str] | None
    image: str
    legend: str
    ends: list[str]
    cells: str
    visits: str
    held: str


def report(record: Record) -> str:
    rule_base, wording = record.rule_base, record.wording
    rows = [
        Row(
            None if wording.shares is None else wording.shares[rule],
            wording.premise(rule),
            wording.conclusion(rule),
            rule_base.usage is not None and rule_base.usage[rule] < TRAINED,
        )
        for rule in in_order(rule_base)[:MOST_RULES]
    ]
    return render(
        "report.html",
        record=record,
        drawings=drawings,
        diagnosis=diagnose(record),
        floor=drawings.floor(record),
        surfaces=list(itertools.islice(_surfaces(record), MOST_SURFACES)),
        rules=rows,
        in_their_order=keeps_order(rule_base),
    )


def _surfaces(record: Record) -> Iterator[Surface]:
    """Cut through the usual state, along the two inputs that matter most."""
    rule_base, spaces, wording = record.rule_base, record.spaces, record.wording
    if not rule_base.rules:
        return
    low, high = spaces.input_range
    seen = record.decisions[:, : len(low)]
    usual = np.median(seen, axis=0) if len(seen) else (low + high) / 2
    axes = _telling_inputs(rule_base, seen[:: len(seen) // 30 + 1] if len(seen) else usual[None])
    across, up = axes[0], axes[-1]
    samples = SAMPLES if len(rule_base) <= MOST_RULES else SAMPLES // 5
    ticks = low + (np.arange(samples)[:, None] + 0.5) / samples * (high - low)
    states = np.tile(usual, (samples, samples, 1))
    states[..., up] = ticks[::-1, None, up]
    states[..., across] = ticks[:, across]
    actions = rule_base.actions_in(states.reshape(-1, len(low))).reshape(samples, samples, -1)

    def place(points: Floats) -> Points:
        shares = ((points - low) / (high - low)).clip(0, 1)
        placed: Points = WIDTH * shares[:, across] + 1j * HEIGHT * (1 - shares[:, up])
        return placed

    def axis(index: int) -> list[str]:
        return [wording.inputs[index], *(wording.reading(index, e[index]) for e in (low, high))]

    corners = (place(box) for box in _cells(rule_base, usual, axes))
    cells = [np.array([a, a.real + 1j * b.imag, b, b.real + 1j * a.imag, a]) for a, b in corners]
    held = ", ".join(
        f"{name} {wording.reading(index, usual[index])}"
        for index, name in enumerate(wording.inputs)
        if index not in axes
    )
    for index, output in enumerate(spaces.outputs):
        yield Surface(
            axis(across),
            axis(up) if up != across else None,
            _image(actions[..., index], output),
            _image(np.linspace(output.low, output.high)[None], output),
            [wording.output(index, end) for end in (output.low, output.high)],
            drawings.path(cells if up != across else [], 1),
            drawings.path(np.repeat(place(seen[-1000:]), 2).reshape(-1, 2), 1),
            held and f"Held at: {held}.",
        )


def _telling_inputs(rule_base: RuleBase, states: Floats) -> list[int]:
    """Return the two inputs, in their order, whose ends give the most different actions."""
    scale = np.ptp(rule_base.spaces.output_range, axis=0)
    effects = []
    for index, ends in enumerate(rule_base.spaces.input_range.T):
        moved = np.arange(states.shape[1]) == index
        lowest, highest = (rule_base.actions_in(np.where(moved, end, states)) for end in ends)
        effects.append(np.abs((highest - lowest) / scale).mean())
    return sorted(np.argsort(effects)[-2:].tolist())


def _cells(rule_base: RuleBase, usual: Floats, axes: list[int]) -> Iterator[Floats]:
    """Yield the two corners of each box of a partition that the cut passes through."""
    # Sigmoids are those of a politree, however large, or of a table.
    sigmoids = all(fuzzy_set.shape in ("rising", "falling") for fuzzy_set in rule_base.sets)
    if rule_base.ordered or not (sigmoids or is_partition(rule_base)):
        return
    low, high = rule_base.spaces.input_range
    held = usual.clip(low, np.nextafter(high, low))
    for box in boxes(rule_base):
        if np.delete((box[0] <= held) & (held < box[1]), axes).all():
            yield box


def _image(values: Floats, output: Variable) -> str:
    file = io.BytesIO()
    margin = (output.high - output.low) / 8  # lines would not show on the map's darkest colours
    imsave(file, values, output.low - margin, output.high + margin, "coolwarm", "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
