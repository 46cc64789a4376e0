"""A rule base as flat tables, and the action that they give in one state or in many."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dfql_ros.fuzzy.sets import FuzzySet, log_curve
from dfql_ros.kernels import kernel
from dfql_ros.spaces import Floats, Integers

#: The run of an upright side. It is less than any gap between two inputs that matters.
UPRIGHT = 1e-100
#: The distance of a rule that a trapezoid rules out, so that it is never taken for the nearest.
RULED_OUT = 1e300


class Tables(NamedTuple):
    """The arguments of `infer_one`. A table that the rules do not need has no rows.

    A trapezoid is the product of its one or two sloping sides, and the rest of the sets are curves.
    """

    input_range: Floats
    #: Rows of tops and of runs, from top to foot. Each side's input. Each rule's sides, a column.
    sides: Floats
    side_inputs: Integers
    rule_sides: Integers
    #: Likewise, with rows of centres and of slopes. The gaussians come before the sigmoids.
    curves: Floats
    curve_inputs: Integers
    rule_curves: Integers
    gaussians: int
    ordered: bool
    #: A row a rule: its action, or its vote for each of `candidates`.
    consequents: Floats
    candidates: Floats
    #: A row for each rule's each output: its gains, then the low and the high that clip it.
    terms: Floats
    #: The outputs' lows, their highs, and the action where no rule fires.
    outputs: Floats


def side_tables(
    sets: Sequence[FuzzySet], rules: Sequence[Sequence[int]]
) -> tuple[Floats, Integers, Integers]:
    rows = [(0, 0.0, math.inf)]
    parts: dict[int, list[int]] = {}
    for index, fuzzy_set in enumerate(sets):
        if not fuzzy_set.curved:
            a, b, c, d = fuzzy_set.corners
            for top, run in ((b, min(a - b, -UPRIGHT)), (c, max(d - c, UPRIGHT))):
                if math.isfinite(top):
                    parts.setdefault(index, []).append(len(rows))
                    rows.append((fuzzy_set.input, top, run))
    return _tables(rows, parts, rules)


def curve_tables(
    sets: Sequence[FuzzySet], rules: Sequence[Sequence[int]]
) -> tuple[Floats, Integers, Integers, int]:
    rows = [(0, 0.0, 0.0)]
    parts: dict[int, list[int]] = {}
    for shape, sign in (("gaussian", 1), ("rising", 1), ("falling", -1)):
        for index, fuzzy_set in enumerate(sets):
            if fuzzy_set.shape == shape:
                centre, width = fuzzy_set.numbers
                parts[index] = [len(rows)]
                rows.append((fuzzy_set.input, centre, sign / width))
    return *_tables(rows, parts, rules), 1 + sum(s.shape == "gaussian" for s in sets)


def _tables(
    rows: list[tuple[int, float, float]],
    parts: dict[int, list[int]],
    rules: Sequence[Sequence[int]],
) -> tuple[Floats, Integers, Integers]:
    """`parts` are each set's rows. Short rules are padded with row 0, which always holds."""
    columns = [[row for i in rule for row in parts.get(i, ())] for rule in rules if parts]
    depth = max(map(len, columns), default=0)
    padded = np.array([column + [0] * (depth - len(column)) for column in columns], dtype=np.int64)
    inputs, *numbers = zip(*rows, strict=True)
    return np.array(numbers), np.array(inputs), padded.reshape(len(rules), depth).T.copy()


@kernel
def infer_one(
    state: Floats,
    input_range: Floats,
    sides: Floats,
    side_inputs: Integers,
    rule_sides: Integers,
    curves: Floats,
    curve_inputs: Integers,
    rule_curves: Integers,
    gaussians: int,
    ordered: bool,
    consequents: Floats,
    candidates: Floats,
    terms: Floats,
    outputs: Floats,
) -> tuple[Floats, Floats]:
    """Return the action, and every rule's share."""
    values = np.minimum(np.maximum(state, input_range[0]), input_range[1])
    sloping = len(rule_sides) > 0
    if sloping:
        lack = (values[side_inputs] - sides[0]) / sides[1]
        grades = (1.0 - np.minimum(np.maximum(lack, 0.0), 1.0)).take(rule_sides)
        shares = grades[0]
        for row in range(1, len(grades)):
            shares *= grades[row]
    if len(rule_curves) or not sloping:
        z = (values[curve_inputs] - curves[0]) * curves[1]
        # Curves stay in the log domain until normalised, or they underflow far from every rule.
        distances = z * z
        if gaussians < len(z):
            distances[gaussians:] = np.logaddexp(0.0, -z[gaussians:])
        distance = distances.take(rule_curves).sum(axis=0)
        if sloping:
            distance[shares == 0.0] = RULED_OUT
        strengths = np.exp((0.0 if ordered else distance[distance.argmin()]) - distance)
        shares = shares * strengths if sloping else strengths
    if ordered:
        shares[1:] *= (1.0 - shares[:-1]).cumprod()
    else:
        total = shares.sum()
        if total == 0.0:
            return outputs[2].copy(), shares
        shares /= total
    if len(terms):
        own = consequents.ravel() + (terms[:, :-2] * values).sum(axis=1)
        own = np.minimum(np.maximum(own, terms[:, -2]), terms[:, -1])
        action = np.dot(shares, own.reshape(consequents.shape))
    else:
        action = np.dot(shares, consequents)
    if len(candidates):
        action = candidates[action.argmax()]
    return np.minimum(np.maximum(action, outputs[0]), outputs[1]), shares


def infer_many(states: Floats, tables: Tables) -> tuple[Floats, Floats]:
    """`infer_one` for rows of states, with reductions along an axis, which numba lacks.

    Within, a state is a column, so that numpy's loops are long.
    """
    low, high = tables.input_range[..., None]
    values = np.ascontiguousarray(states.T).clip(low, high)
    shares = np.ones((len(tables.consequents), len(states)))
    if len(tables.rule_sides):
        tops, runs = tables.sides[..., None]
        grades = 1.0 - ((values[tables.side_inputs] - tops) / runs).clip(0.0, 1.0)
        for row in tables.rule_sides:
            shares *= grades[row]
    if len(tables.rule_curves):
        centres, slopes = tables.curves[..., None]
        z = (values[tables.curve_inputs] - centres) * slopes
        gaussians, sigmoids = z[: tables.gaussians], z[tables.gaussians :]
        gaussians *= -gaussians
        sigmoids[:] = log_curve(sigmoids, "rising", 0.0, 1.0)
        logs = z[tables.rule_curves[0]]
        for row in tables.rule_curves[1:]:
            logs += z[row]
        if len(tables.rule_sides):
            logs[shares == 0.0] = -RULED_OUT
        if not tables.ordered:
            logs -= logs.max(axis=0)
        shares *= np.exp(logs, out=logs)
    if tables.ordered:
        left = np.ones(len(states))
        for share in shares:
            share *= left
            left -= share
    total = shares.sum(axis=0)
    shares /= np.where(total > 0.0, total, 1.0)
    if len(tables.terms):
        own = tables.consequents.reshape(-1, 1) + tables.terms[:, :-2] @ values
        own = own.clip(tables.terms[:, -2:-1], tables.terms[:, -1:])
        actions = np.einsum("rs,ros->so", shares, own.reshape(*tables.consequents.shape, -1))
    else:
        actions = shares.T @ tables.consequents
    if len(tables.candidates):
        actions = tables.candidates[actions.argmax(axis=1)]
    actions[total == 0.0] = tables.outputs[2]
    return actions.clip(tables.outputs[0], tables.outputs[1]), shares.T


def rows_at_a_time(tables: Tables) -> int:
    """Return how many states `infer_many` should take, so that its arrays stay in the cache."""
    rules, columns = tables.consequents.shape
    widest = max(rules, columns, len(tables.terms), *map(len, (*tables.sides, *tables.curves)))
    return max(16, 16_000 // widest)
