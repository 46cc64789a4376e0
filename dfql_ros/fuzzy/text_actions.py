"""Reading an action, such as `turn right 10 deg` or `torque -10 * angle - 2 * rate`."""

import re
from typing import NoReturn

import numpy as np

from dfql_ros.errors import InputError, check_name
from dfql_ros.fuzzy.text_names import Terms
from dfql_ros.fuzzy.text_parts import MAX_MAGNITUDE, find, first_word, read_number, split
from dfql_ros.fuzzy.words import NUMBER, key, quoted, tokens
from dfql_ros.spaces import Floats, Spaces

MAX_BRACKETS = 20
_TIMES = "[*\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}]"
_AMOUNT = re.compile(f"({NUMBER})(.*)")


class ActionReader(Terms):
    def __init__(self, spaces: Spaces) -> None:
        super().__init__(spaces)
        self.input_keys = {key(name): index for index, name in enumerate(self.inputs)}
        self.output_keys = {key(name): index for index, name in enumerate(self.outputs)}
        self.label_keys = [{key(name): at for at, name in own.items()} for own in self.labels]
        # A task may list actions beyond an output's range, which saturate a blend sooner.
        allowed = np.vstack([spaces.output_range, spaces.actions])
        self.limits = np.column_stack([allowed.min(axis=0), allowed.max(axis=0)]).tolist()

    def read(self, text: str) -> Floats:
        """Return a row for each output: its constant, then its gain on each input."""
        rows = np.full((len(self.outputs), 1 + len(self.inputs)), np.nan)
        for part in split(text, "and"):
            name, amount = first_word(part)
            if len(self.outputs) == 1 and self.labels[0] and not key(amount):
                name, amount = self.outputs[0], name
            elif len(self.outputs) == 1 and key(part) in self.label_keys[0]:
                name, amount = self.outputs[0], part
            if not tokens(amount):
                example = self.action(self.spaces.actions[-1])
                raise InputError(f"expected an action such as '{example}', got {quoted(text)}")
            index = find("output", name, self.output_keys)
            if not np.isnan(rows[index, 0]):
                raise InputError(f"{self.outputs[index]} is given twice")
            rows[index] = self._amount(index, amount)
        for name, row in zip(self.outputs, rows, strict=True):
            if np.isnan(row[0]):
                raise InputError(f"the action gives no value for {name}")
        return rows

    def _amount(self, index: int, text: str) -> Floats:
        """Read what follows an output's name. The direction and the unit are optional."""
        row = np.zeros(1 + len(self.inputs))
        first, rest = first_word(text)
        if first.casefold() == "is" and tokens(rest):
            text, (first, rest) = rest, first_word(rest)
        labels = self.label_keys[index]
        if labels and (key(text) in labels or not _AMOUNT.match(first)):
            row[0] = find("action", text, labels)
            return row
        signs = dict(zip(map(key, self.directions[index]), (-1, 1), strict=False))
        sign = 0
        if key(first) in signs:
            sign, text = signs[key(first)], rest
        elif signs and first.isalpha() and key(first) not in self.input_keys and tokens(rest):
            find("direction", first, signs)
        unit = self.units[index].casefold()
        units = [unit, *(["degrees", "°"] if unit == "deg" else [])]
        if not self._has_terms(text, units):
            row[0] = self._constant(index, text, sign, units)
            return row
        formula = _Formula(text.lstrip(" \t:="), self.input_keys, units)
        row, parts = formula.read()
        if sign < 0 and parts > 1:
            raise InputError(f"put the sum after '{first}' in brackets, so that it is all {first}")
        return row * (sign or 1) + 0.0

    def _has_terms(self, text: str, units: list[str]) -> bool:
        words = (word for word in re.findall(r"\b[^\W\d]\w*", text.casefold()) if word not in units)
        return bool(re.search(_TIMES, text)) or any(key(word) in self.input_keys for word in words)

    def _constant(self, index: int, text: str, sign: int, units: list[str]) -> float:
        first, *rest = tokens(text.casefold()) or [""]
        if not (amount := _AMOUNT.match(first)):
            raise InputError(f"expected a number, got {quoted(text)}")
        if given := " ".join([amount[2], *rest]).strip():
            check_name("unit", given, units)
        value = read_number(amount[1])
        if sign and value < 0:
            raise InputError("give a direction or a minus sign, not both")
        value *= sign or 1
        variable, (low, high) = self.spaces.outputs[index], self.limits[index]
        slack = (variable.high - variable.low) / 300
        if not low - slack <= value <= high + slack:
            ends = (self.output(index, end) for end in (low, high))
            raise InputError(f"{amount[1]} is out of range; allowed: {' to '.join(ends)}")
        return value


class _Formula:
    """A sum of numbers times inputs, with brackets. A value is a constant, then the gains."""

    def __init__(self, text: str, inputs: dict[str, int], units: list[str]) -> None:
        self.text, self.at, self.inputs = text.casefold(), 0, inputs
        # A name may hold a minus or a digit, so names are known by trying them, longest first.
        names = (re.escape(name).replace("_", r"[\s_]+") for name in sorted(inputs, key=len)[::-1])
        self.name = rf"_*(?:{'|'.join(names)})_*(?![\w.])"
        self.unit = rf"(?:{'|'.join(map(re.escape, units))})(?!\w)"

    def read(self) -> tuple[Floats, int]:
        """Return the value, and how many parts its outermost sum has."""
        value, parts = self._sum(0)
        if not self._take(r"[\s;,]*$"):
            self._refuse("+, - or *")
        return value, parts

    def _sum(self, depth: int) -> tuple[Floats, int]:
        value, parts, sign = np.zeros(1 + len(self.inputs)), 0, self._take("[+-]")
        while sign or not parts:
            term = self._product(depth)
            value += -term if sign and sign[0] == "-" else term
            parts, sign = parts + 1, self._take("[+-]")
        return value, parts

    def _product(self, depth: int) -> Floats:
        value = self._factor(depth, after_times=False)
        while self._take(_TIMES):
            other = self._factor(depth, after_times=True)
            if value[1:].any() and other[1:].any():
                raise InputError("an input can be multiplied by a number, but not by an input")
            value = other * value[0] if other[1:].any() else value * other[0]
            if abs(value).max() > MAX_MAGNITUDE:
                raise InputError(f"a product is larger than the limit of {MAX_MAGNITUDE:g}")
        return value

    def _factor(self, depth: int, after_times: bool) -> Floats:
        value = np.zeros(1 + len(self.inputs))
        # An input may be named by a number, and is then known by its place after the times sign.
        name = self.name if after_times else rf"(?!{NUMBER}(?!\w)){self.name}"
        if found := self._take(name):
            value[1 + self.inputs[key(found[0])]] = 1.0
        elif found := self._take(NUMBER):
            value[0] = read_number(found[0])
        elif self._take(r"\("):
            if depth == MAX_BRACKETS:
                raise InputError(f"brackets are nested deeper than the limit of {MAX_BRACKETS}")
            value = self._sum(depth + 1)[0]
            if not self._take(r"\)"):
                self._refuse("+, -, * or a closing bracket")
        else:
            if found := self._take(r"\w+"):
                find("input", found[0], self.inputs)
            self._refuse("a number or an input")
        self._take(self.unit)
        return value

    def _take(self, pattern: str) -> re.Match[str] | None:
        while self.text[self.at : self.at + 1].isspace():
            self.at += 1
        if found := re.compile(pattern).match(self.text, self.at):
            self.at = found.end()
        return found

    def _refuse(self, expected: str) -> NoReturn:
        rest = self.text[self.at :]
        raise InputError(f"expected {expected} {f'at {quoted(rest)}' if rest else 'at the end'}")
