"""Reading rules that a person wrote or edited. docs/rules.md describes the language."""

import dataclasses
import difflib
import re
import reprlib
from collections.abc import Callable

import numpy as np

from dfql_ros.documents import as_number
from dfql_ros.errors import InputError, check_name, located
from dfql_ros.fuzzy.rule_base import MAX_CONDITIONS, MAX_RULES, RuleBase
from dfql_ros.fuzzy.sets import CURVES, FuzzySet
from dfql_ros.fuzzy.text_names import Terms, key, tokens
from dfql_ros.spaces import Floats, Spaces

MAX_LINES = 500_000
MAX_LINE_LENGTH = 100_000
MAX_ACTIONS = 4096
MAX_VOTES = 10_000_000
MAX_MAGNITUDE = 1e30

Words = list[str]
_AMOUNT = re.compile(r"([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)(.*)")


def read_rules(text: str, spaces: Spaces) -> RuleBase:
    """Return the rule base that `text` describes, for a task with those spaces."""
    reader = _Reader(spaces)
    definitions: dict[str, Callable[[Words], None]] = {
        "input": reader.define_input,
        "set": reader.define_set,
        "action": reader.define_action,
    }
    statements = definitions | {"if": reader.add_rule, "end": reader.close_block}
    lines = text.split("\n", MAX_LINES)
    if len(lines) > MAX_LINES:
        raise InputError(f"has more lines than the limit of {MAX_LINES}")
    numbered = [
        (number, code.strip())
        for number, line in enumerate(lines, 1)
        if (code := line.partition("#")[0].casefold()).strip()
    ]
    # Definitions go first, wherever they stand.
    for number, code in sorted(numbered, key=lambda line: line[1].startswith(("if", "end"))):
        reader.line = number
        with located(f"line {number}"):
            if len(code) > MAX_LINE_LENGTH:
                raise InputError(f"is longer than the limit of {MAX_LINE_LENGTH} characters")
            if words := tokens(code):
                statements[check_name("keyword", words[0], statements)](words[1:])
    return reader.rule_base()


class _Reader:
    def __init__(self, spaces: Spaces) -> None:
        self.spaces = spaces
        self.terms = Terms(spaces)
        self.line = 0
        # A task may list actions beyond an output's range, which saturate a blend sooner.
        allowed = np.vstack([spaces.output_range, spaces.actions])
        self.limits = np.column_stack([allowed.min(axis=0), allowed.max(axis=0)]).tolist()
        self.input_keys = {key(name): index for index, name in enumerate(self.terms.inputs)}
        self.output_keys = {key(name): index for index, name in enumerate(self.terms.outputs)}
        self.inputs = list(spaces.inputs)
        self.sets: list[FuzzySet] = []
        self.set_keys: list[dict[str, int]] = [{} for _ in spaces.inputs]
        self.actions: list[Floats] = []
        #: The IFs that wait for their END: the line, and the conditions so far.
        self.blocks: list[tuple[int, tuple[int, ...]]] = []
        self.rules: list[tuple[int, ...]] = []
        self.conclusions: list[tuple[int, Floats, list[float] | None]] = []

    def define_input(self, words: Words) -> None:
        if len(words) < 5 or words[-4::2] != ["from", "to"]:
            raise InputError("expected INPUT name from LOW to HIGH")
        index = _find("input", words[:-4], self.input_keys)
        self.inputs[index] = dataclasses.replace(
            self.inputs[index], low=_number(words[-3]), high=_number(words[-1])
        )

    def define_set(self, words: Words) -> None:
        if len(words) < 8 or words[-4::2] not in (["centre", "width"], ["center", "width"]):
            raise InputError("expected SET input is name: SHAPE, centre NUMBER, width NUMBER")
        index, name = self._clause(words[:-5])
        if key(name) in self.set_keys[index]:
            raise InputError(f"'{self.terms.inputs[index]} is {name}' is defined twice")
        shape = check_name("shape", words[-5], CURVES)
        if (width := _number(words[-1])) < 1 / MAX_MAGNITUDE:
            raise InputError(f"the width must be positive, got {words[-1]}")
        self.set_keys[index][key(name)] = len(self.sets)
        self.sets.append(FuzzySet(index, shape, (_number(words[-3]), width), name))

    def define_action(self, words: Words) -> None:
        if len(self.actions) == MAX_ACTIONS:
            raise InputError(f"more actions than the limit of {MAX_ACTIONS}")
        action = self._action(words)
        row = self.spaces.nearest_action(action)
        # Printing rounds an action, and the task's own is the one that was meant.
        if self.spaces.discrete or self._same(action, self.spaces.actions[row]):
            action = self.spaces.actions[self._listed(action, self.spaces)]
        self.actions.append(action)

    def add_rule(self, words: Words) -> None:
        premise, *conclusion = _split(words, "then")
        conditions = self.blocks[-1][1] if self.blocks else ()
        if premise != ["anything"]:
            conditions += tuple(map(self._condition, _split(premise, "and")))
        if max(len(conditions), len(self.blocks)) > MAX_CONDITIONS:
            raise InputError(f"a rule has more conditions than the limit of {MAX_CONDITIONS}")
        if not conclusion:
            self.blocks.append((self.line, conditions))
            return
        action, *votes = _split(conclusion[0], "votes")
        if len(conclusion) > 1 or len(votes) > 1:
            raise InputError("a rule has one THEN, and a line of its own")
        if len(self.rules) == MAX_RULES:
            raise InputError(f"more rules than the limit of {MAX_RULES}")
        self.rules.append(conditions)
        given = list(map(_number, votes[0])) if votes else None
        self.conclusions.append((self.line, self._action(action), given))

    def close_block(self, words: Words) -> None:
        if not self.blocks or words not in ([], ["if"]):
            raise InputError("END stands alone, and closes an IF that has no THEN")
        self.blocks.pop()

    def rule_base(self) -> RuleBase:
        if self.blocks:
            raise InputError(f"line {self.blocks[-1][0]}: this IF has no THEN, and no END")
        if not self.rules:
            raise InputError("has no rules; a rule reads IF input is set THEN action")
        spaces = dataclasses.replace(self.spaces, inputs=tuple(self.inputs))
        voting = spaces.discrete or any(votes is not None for *_, votes in self.conclusions)
        if voting and self.actions:
            spaces = dataclasses.replace(spaces, actions=np.array(self.actions))
        consequents = self._votes(spaces) if voting else [row[1] for row in self.conclusions]
        return RuleBase(spaces, tuple(self.sets), tuple(self.rules), np.array(consequents), voting)

    def _votes(self, spaces: Spaces) -> list[Floats]:
        """Keep the votes that agree with their rule's words, and make up the others.

        Those are firm enough that their rule wins wherever it has half the strength.
        """
        if len(self.rules) * len(spaces.actions) > MAX_VOTES:
            raise InputError(f"has more votes than the limit of {MAX_VOTES}")
        spreads = [max(votes) - min(votes) for *_, votes in self.conclusions if votes]
        firmness = max(spreads, default=0.0) or 1.0
        low, high = spaces.output_range
        rows = []
        for line, action, votes in self.conclusions:
            with located(f"line {line}"):
                chosen = self._listed(action, spaces)
                if votes is not None and len(votes) != len(spaces.actions):
                    raise InputError(f"{len(votes)} votes for {len(spaces.actions)} actions")
            if votes and votes.index(max(votes)) == chosen:
                rows.append(np.array(votes))
                continue
            gaps = np.abs((spaces.actions - spaces.actions[chosen]) / (high - low)).mean(axis=1)
            rows.append(-firmness * ((gaps > 0) + (0 if spaces.discrete else gaps)))
        return rows

    def _listed(self, action: Floats, spaces: Spaces) -> int:
        row = spaces.nearest_action(action)
        if not self._same(action, spaces.actions[row]):
            raise InputError(
                f"'{self.terms.action(action)}' is not among the actions that are voted on "
                f"(did you mean '{self.terms.action(spaces.actions[row])}'?)"
            )
        return row

    def _same(self, action: Floats, other: Floats) -> bool:
        low, high = self.spaces.output_range
        return bool((abs(action - other) <= (high - low) / 300).all())

    def _clause(self, words: Words) -> tuple[int, str]:
        parts = _split(words, "is")
        if len(parts) != 2 or not all(parts):
            raise InputError(
                f"expected 'input is set', with AND or THEN after it, got {_quoted(words)}"
            )
        return _find("input", parts[0], self.input_keys), " ".join(parts[1])

    def _condition(self, words: Words) -> int:
        index, name = self._clause(words)
        return _find(f"set of {self.terms.inputs[index]}", [name], self.set_keys[index])

    def _action(self, words: Words) -> Floats:
        values: dict[int, float] = {}
        for part in _split(words, "and"):
            if len(part) < 2:
                example = self.terms.action(self.spaces.actions[-1])
                raise InputError(f"expected an action such as '{example}', got {_quoted(words)}")
            index = _find("output", part[:1], self.output_keys)
            if index in values:
                raise InputError(f"{self.terms.outputs[index]} is given twice")
            values[index] = self._amount(index, part[1:])
        for index, name in enumerate(self.terms.outputs):
            if index not in values:
                raise InputError(f"the action gives no value for {name}")
        return np.array([values[index] for index in sorted(values)])

    def _amount(self, index: int, words: Words) -> float:
        """Read `right 10 deg`, in which the direction and the unit are optional."""
        variable, unit = self.spaces.outputs[index], self.terms.units[index].casefold()
        signs = dict(zip(map(key, self.terms.directions[index]), (-1, 1), strict=False))
        sign = 0
        if words[0] == "is" and words[1:]:
            words = words[1:]
        if signs and (key(words[0]) in signs or not _AMOUNT.match(words[0])) and words[1:]:
            sign, words = _find("direction", words[:1], signs), words[1:]
        if not (amount := _AMOUNT.match(words[0])):
            raise InputError(f"expected a number, got {_quoted(words)}")
        if given := " ".join([amount[2], *words[1:]]).strip():
            check_name("unit", given, [unit, *(["degrees", "°"] if unit == "deg" else [])])
        value = _number(amount[1])
        if sign and value < 0:
            raise InputError("give a direction or a minus sign, not both")
        value *= sign or 1
        slack = (variable.high - variable.low) / 300
        low, high = self.limits[index]
        if not low - slack <= value <= high + slack:
            ends = (self.terms.output(index, end) for end in (low, high))
            raise InputError(f"{amount[1]} is out of range; allowed: {' to '.join(ends)}")
        return value


def _split(words: Words, separator: str) -> list[Words]:
    parts: list[Words] = [[]]
    for word in words:
        if word == separator:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def _find(kind: str, words: Words, known: dict[str, int]) -> int:
    name = key(" ".join(words))
    if name not in known and len(known) > 20:  # too many to list in a line
        nearest = difflib.get_close_matches(name[:100], known, n=5, cutoff=0)
        raise InputError(f"unknown {kind} {_quoted(words)}; the nearest are: {', '.join(nearest)}")
    return known[check_name(kind, name, known)]


def _number(word: str) -> float:
    if abs(value := as_number(word)) > MAX_MAGNITUDE:
        raise InputError(f"{value:g} is larger than the limit of {MAX_MAGNITUDE:g}")
    return value


def _quoted(words: Words) -> str:
    return reprlib.repr(" ".join(words))
