"""Fuzzy sets and their membership functions, which broadcast over numbers and values alike."""

import math
from typing import Any, NamedTuple

import numpy as np

from dfql_ros.errors import InputError, check_name

CURVES = ("gaussian", "rising", "falling")
#: How many numbers each shape takes.
SHAPES = dict.fromkeys(CURVES, 2) | {"triangle": 3, "trapezoid": 4}


class FuzzySet(NamedTuple):
    """A set on one input, in that input's unit. An unnamed set is named by its place.

    `numbers` are a curve's centre and width, or the corners of a triangle or a trapezoid.
    """

    input: int
    shape: str
    numbers: tuple[float, ...]
    name: str = ""

    @property
    def curved(self) -> bool:
        return self.shape in CURVES

    @property
    def corners(self) -> tuple[float, ...]:
        """The four corners of a set that is no curve. A triangle's peak is two of them."""
        return tuple(map(float, (*self.numbers[:2], *self.numbers[-2:])))

    @property
    def centre(self) -> float:
        """A curve's centre, or else the middle of the top, which for a shoulder is its corner."""
        if self.curved:
            return self.numbers[0]
        top = [corner for corner in self.corners[1:3] if math.isfinite(corner)]
        return sum(top) / len(top)

    def membership(self, x: Any) -> Any:
        if self.curved:
            return np.exp(log_curve(x, self.shape, *self.numbers))
        return trapezoid(x, *self.corners)

    def cut(self, level: float) -> tuple[float, float]:
        """Return the ends of the stretch in which membership is at least `level`."""
        if self.curved:
            centre, width = map(float, self.numbers)
            if self.shape == "gaussian":
                reach = width * math.sqrt(-math.log(level))
                return centre - reach, centre + reach
            shift = width * math.log(level / (1 - level))
            rising = self.shape == "rising"
            return (centre + shift, math.inf) if rising else (-math.inf, centre - shift)
        a, b, c, d = self.corners
        return (1 - level) * a + level * b, level * c + (1 - level) * d

    def check(self) -> None:
        if len(self.numbers) != SHAPES[check_name("shape", self.shape, SHAPES)]:
            raise InputError(f"a {self.shape} set takes {SHAPES[self.shape]} numbers")
        if self.curved:
            centre, width = self.numbers
            if not (math.isfinite(centre) and 1e-100 < width < math.inf):
                raise InputError("a set needs a finite centre and a positive width")
            return
        a, b, c, d = self.corners
        if not a <= b <= c <= d:
            raise InputError("a set's corners must run from low to high")
        open_sides = (b == -math.inf) + (c == math.inf)
        if open_sides == 2 or sum(map(math.isinf, self.corners)) != 2 * open_sides:
            raise InputError("a set's corners must be finite, but for both of one open side")


def log_curve(x: Any, shape: str, centre: Any, width: Any) -> Any:
    """Return the logarithm of a curve's membership, which itself underflows far from the centre.

    With z = (x - centre) / width, membership is exp(-z^2) for a `gaussian`, 1 / (1 + exp(-z)) for a
    `rising` sigmoid, and its complement for a `falling` one.
    """
    z = (x - centre) / width
    if shape == "gaussian":
        return -z * z
    # This is -logaddexp(0, -z), which numpy works out far more slowly.
    return np.minimum(z if shape == "rising" else -z, 0.0) - np.log1p(np.exp(-np.abs(z)))


def trapezoid(x: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Return the membership that is 0 up to a, 1 from b to c, and 0 from d.

    An open side has a = b = -inf, or c = d = inf. On an upright side, as at a = b, it is 1.
    """
    # Open and upright sides give NaN, which fmax passes over.
    with np.errstate(all="ignore"):
        lack = np.fmax(np.divide(b - x, b - a), np.divide(x - c, d - c))
    return 1.0 - np.minimum(np.fmax(lack, 0.0), 1.0)
