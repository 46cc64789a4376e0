"""Reading a set's shape and numbers."""

import math
import re

from dfql_ros.errors import InputError, check_name
from dfql_ros.fuzzy.sets import CURVES, SHAPES
from dfql_ros.fuzzy.text_parts import MAX_MAGNITUDE, read_number
from dfql_ros.fuzzy.words import LETTER, NUMBER

#: The shapes that have corners, by the names that textbooks and MATLAB give them too.
_CORNERED = {
    **dict.fromkeys(("triangle", "triangular", "trimf"), "triangle"),
    **dict.fromkeys(("trapezoid", "trapezoidal", "trapezium", "trapmf"), "trapezoid"),
    "rising": "rising",
    "falling": "falling",
}
_FILLERS = ("corners", "from", "to", "peak", "at")
_INFINITY = re.compile("([+-]?)(?:inf|infinity|∞)")
_EXPECTED = (
    "expected SET input is name: and then 'triangle A, B, C', 'trapezoid A, B, C, D', "
    "'rising from A to B', 'falling from A to B' or 'SHAPE, centre C, width W'"
)


def read_shape(text: str) -> tuple[str, str, tuple[float, ...]]:
    """Return what comes before the shape at the end of `text`, the shape, and its numbers."""
    matches = list(re.finditer(f"{LETTER}+", text))
    words = [match[0].casefold() for match in matches]
    if len(words) >= 8 and words[-4::2] in (["centre", "width"], ["center", "width"]):
        shape = check_name("shape", words[-5], CURVES)
        if (width := read_number(words[-1])) < 1 / MAX_MAGNITUDE:
            raise InputError(f"the width must be positive, got {words[-1]}")
        return text[: matches[-5].start()], shape, (read_number(words[-3]), width)

    corners: list[float] = []
    while words and (words[-1] in _FILLERS or _is_corner(words[-1])):
        if (word := words.pop()) not in _FILLERS:
            infinite = _INFINITY.fullmatch(word)
            corners.append(float(f"{infinite[1]}inf") if infinite else read_number(word))
    if len(words) < 4 or len(corners) < 2:
        raise InputError(_EXPECTED)
    shape = _CORNERED[check_name("shape", words[-1], _CORNERED)]
    before, corners = text[: matches[len(words) - 1].start()], corners[::-1]
    if shape in CURVES:
        # Two bare numbers could as well be a sigmoid's centre and width.
        if len(corners) != 2 or matches[-2][0].casefold() != "to":
            raise InputError(f"expected '{shape} from A to B' or '{shape}, centre C, width W'")
        open_side = [math.inf if shape == "rising" else -math.inf] * 2
        corners = corners + open_side if shape == "rising" else open_side + corners
        return before, "trapezoid", tuple(corners)
    if len(corners) != SHAPES[shape]:
        raise InputError(f"a {shape} has {SHAPES[shape]} corners, got {len(corners)}")
    return before, shape, tuple(corners)


def _is_corner(word: str) -> bool:
    return bool(re.fullmatch(NUMBER, word) or _INFINITY.fullmatch(word))
