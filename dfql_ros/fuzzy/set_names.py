"""Names for an input's sets that are true to where the sets lie, and their meaning as distances."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.fuzzy.words import NUMBER, as_spelled, distinct, key, number, plain
from dfql_ros.spaces import Variable

#: The memberships at which a set is clearly on, and clearly off.
ON, OFF = 0.9, 0.1
#: The words for a shoulder towards one end, the strongest first. Each has the stretch in which the
#: shoulder must pass a half, where 0 is the other end and 1 is its own.
SHOULDERS = (
    ("very {own}", 0.7, 1.0),
    ("{own}", 0.4, 0.8),
    ("not {other}", 0.2, 0.6),
    ("not very {other}", 0.0, 0.3),
)
#: Likewise where the middle of the range is zero, so that no word is on for the wrong sign.
SIGNED_SHOULDERS = (
    ("very {own}", 0.75, 1.0),
    ("{own}", 0.5, 0.625),
    ("not {other}", 0.375, 0.5),
    ("not very {other}", 0.0, 0.25),
)
#: The words for a band, each with the stretch that holds all of it above a half.
BANDS = (("fairly {low}", 0.05, 0.5), ("fairly {high}", 0.5, 0.95))
SIGNED_BANDS = (("slightly {low}", 0.25, 0.5), ("slightly {high}", 0.5, 0.75))
#: A band in the middle is above a half within this much of it, if not signed and if signed.
MIDDLE = (0.35, 0.2)
#: Sets that would be named by the same number get up to this many more digits.
MORE_DIGITS = 3
_NUMERIC = re.compile(rf"(above|below|about|between) ({NUMBER})(?: and ({NUMBER}))?(?: v\d+)?")
_ROUNDING = 1e-9


class _Shoulder(NamedTuple):
    #: Where it passes a half, from the other end.
    half: float
    #: Whether it is off up to the middle.
    steep: bool
    fuzzy_set: FuzzySet


def set_names(variable: Variable, sets: Sequence[FuzzySet]) -> list[str]:
    """Keep the names that users gave, and name the rest by a word that is true, or by numbers."""
    naming = _Naming(variable)
    names = {s: as_spelled(s.name) for s in sets if s.name and not naming.outdated(s)}
    unnamed = [s for s in sets if not s.name]
    taken = set(map(key, names.values()))
    # Where an input has no bounds, its range says nothing of what is much or little.
    if variable.bounded or naming.signed:
        names |= naming.shoulders(unnamed, taken)
    if variable.bounded:
        for fuzzy_set in unnamed:
            if (word := naming.band(fuzzy_set)) and key(word) not in taken:
                names[fuzzy_set] = word
                taken.add(key(word))
    waiting = [s for s in sets if s not in names]
    for digits in range(MORE_DIGITS + 1):
        names |= {s: naming.numeric(s, digits) for s in waiting}
        counts = Counter(names.values())
        waiting = [s for s in waiting if counts[names[s]] > 1]
    unique = dict(zip(names, distinct(names.values(), "{} v{}"), strict=True))
    return [unique[fuzzy_set] for fuzzy_set in sets]


class _Naming:
    def __init__(self, variable: Variable) -> None:
        self.bounded = variable.bounded
        # A learner may have narrowed its range to what it saw, but near is near.
        self.low, self.high = (0.0, 1.0) if variable.is_proximity else (variable.low, variable.high)
        self.span = self.high - self.low
        self.signed = abs(self.low + self.high) < _ROUNDING * self.span
        usual = ("negative", "positive") if self.signed else ("low", "high")
        self.words = [plain(word) for word in variable.words or usual]

    def places(self, fuzzy_set: FuzzySet, level: float) -> list[float]:
        """Return the ends of a set's cut as places in the range, from 0 to 1."""
        return [round((end - self.low) / self.span, 9) for end in fuzzy_set.cut(level)]

    def shoulders(self, sets: Sequence[FuzzySet], taken: set[str]) -> dict[FuzzySet, str]:
        """Give each end's words out in order, so that `very near` is always within `near`."""
        ladder = SIGNED_SHOULDERS if self.signed else SHOULDERS
        names: dict[FuzzySet, str] = {}
        halves: dict[str, float] = {}
        waiting = [sorted(self._towards(end, sets), reverse=True) for end in (0, 1)]
        for pattern, first, last in ladder:
            for end, shoulders in enumerate(waiting):
                word = pattern.format(own=self.words[end], other=self.words[1 - end])
                opposite = key(word.removeprefix("not "))
                if key(word) in taken:
                    continue
                for index, (half, steep, fuzzy_set) in enumerate(shoulders):
                    true = first <= half <= last if self.bounded else first <= half == 0.5 <= last
                    if pattern.startswith("very"):
                        true &= steep
                    elif opposite in taken:  # `not far` beside `far` must be just that
                        true &= abs(1 - half - halves.get(opposite, math.inf)) < _ROUNDING
                    if true:
                        names[fuzzy_set], halves[key(word)] = word, half
                        taken.add(key(word))
                        del shoulders[: index + 1]
                        break
        return names

    def _towards(self, end: int, sets: Sequence[FuzzySet]) -> Iterator[_Shoulder]:
        """Yield the sets that are on at the low end (0) or the high (1), and off at the other."""
        for fuzzy_set in sets:
            on, half, off = (self.places(fuzzy_set, level) for level in (ON, 0.5, OFF))
            if not end:
                on, half, off = ([round(1 - b, 9), round(1 - a, 9)] for a, b in (on, half, off))
            if on[0] <= 1 <= on[1] and off[0] > 0:
                yield _Shoulder(half[0], off[0] >= 0.5, fuzzy_set)

    def band(self, fuzzy_set: FuzzySet) -> str:
        """Return the word for a set that is off at both ends, if there is a true one."""
        on, (start, stop), off = (self.places(fuzzy_set, level) for level in (ON, 0.5, OFF))
        if not 0 < off[0] <= off[1] < 1:
            return ""
        shorter, longer = sorted((0.5 - start, stop - 0.5))
        if on[0] <= 0.5 <= on[1] and longer <= min(MIDDLE[self.signed], 3 * shorter):
            return "about zero" if self.signed else "medium"
        for pattern, first, last in SIGNED_BANDS if self.signed else BANDS:
            if first <= start and stop <= last:
                return pattern.format(low=self.words[0], high=self.words[1])
        return ""

    def numeric(self, fuzzy_set: FuzzySet, more_digits: int) -> str:
        scale = self._scale(fuzzy_set) / 10**more_digits
        if fuzzy_set.shape == "gaussian":
            return f"about {number(fuzzy_set.centre, scale)}"
        ends = fuzzy_set.cut(0.5)
        start, stop = (number(end, scale) for end in ends)
        if math.isinf(ends[0]) or math.isinf(ends[1]):
            return f"below {stop}" if math.isinf(ends[0]) else f"above {start}"
        return f"between {start} and {stop}"

    def outdated(self, fuzzy_set: FuzzySet) -> bool:
        """Whether a name such as `above 0.4` has been left behind by its set's numbers."""
        if not (match := _NUMERIC.fullmatch(fuzzy_set.name.casefold())):
            return False
        (foot, other_foot), (top, other_top) = fuzzy_set.cut(OFF), fuzzy_set.cut(ON)
        rise, fall = (foot, top), (other_top, other_foot)
        stretches = {"above": [rise], "below": [fall], "between": [rise, fall]}
        said = [float(value) for value in match.groups()[1:] if value]
        slack = self._scale(fuzzy_set) / 200
        return not all(
            start - slack <= value <= stop + slack
            for value, (start, stop) in zip(
                said, stretches.get(match[1], [(top, other_top)]), strict=False
            )
        )

    def _scale(self, fuzzy_set: FuzzySet) -> float:
        """Sharp sets are named with one more digit."""
        rise = min(abs(a - b) for a, b in _sides(fuzzy_set))
        return min(self.span, max(self.span / 10, 10 * rise))


def _sides(fuzzy_set: FuzzySet) -> Iterator[tuple[float, float]]:
    for side in zip(fuzzy_set.cut(OFF), fuzzy_set.cut(ON), strict=True):
        if math.isfinite(side[0]):
            yield side


def distance(reach: float, proximity: float) -> str:
    """Tell the distance from the robot's rim that a proximity stands for."""
    length, unit = (100 * reach, "cm") if reach < 2 else (reach, "m")
    return f"{number((1 - min(max(proximity, 0), 1)) * length, length)} {unit}"


def as_distances(variable: Variable, fuzzy_set: FuzzySet) -> str:
    """Say in distances where a set on a proximity lies. Of any other set, say nothing."""
    if not variable.reach:
        return ""
    told = functools.partial(distance, variable.reach)

    def within(low: float, high: float) -> str:
        if high < 0 or low > 1:
            return "nowhere"
        if low == high:
            return f"at {told(low)}"
        if high >= 1:
            return "everywhere" if low <= 0 else f"within {told(low)}"
        return f"from {told(high)} to {told(low)}" if low > 0 else f"at {told(high)} or more"

    if fuzzy_set.curved:
        return f"at least half {within(*fuzzy_set.cut(0.5))}"
    a, b, c, d = fuzzy_set.corners
    feet = [f"under {told(d)}"] * (d < 1) + [f"beyond {told(a)}"] * (a > 0)
    return f"fully {within(b, c)}" + (f", not at all {' or '.join(feet)}" if feet else "")
