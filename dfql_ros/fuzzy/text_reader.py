"""Reading rules that a person wrote or edited. docs/rules.md describes the language."""

import dataclasses
import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dfql_ros.errors import InputError, check_name, located
from dfql_ros.fuzzy.rule_base import MAX_CONDITIONS, MAX_RULES, RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.fuzzy.text_actions import ActionReader
from dfql_ros.fuzzy.text_names import Terms, Wording
from dfql_ros.fuzzy.text_parts import find, first_word, read_number, split
from dfql_ros.fuzzy.text_sets import read_shape
from dfql_ros.fuzzy.text_writer import write_rules
from dfql_ros.fuzzy.words import key, quoted, tokens
from dfql_ros.spaces import Floats, Spaces

MAX_LINES = 500_000
MAX_LINE_LENGTH = 100_000
MAX_ACTIONS = 4096
MAX_VOTES = 10_000_000

_DEFINITIONS = ("input", "set", "action")
#: What programmers type for ELSE IF, and what others say for ELSE.
_SYNONYMS = {"elif": "if", "elsif": "if", "elseif": "if", "otherwise": ""}


class _Rule(NamedTuple):
    line: int
    conditions: tuple[int, ...]
    #: A row for each output: its constant, then its gain on each input.
    action: Floats
    votes: list[float] | None


def read_rules(text: str, spaces: Spaces) -> RuleBase:
    """Return the rule base that `text` describes, for a task with those spaces."""
    reader = _Reader(spaces)
    statements: dict[str, Callable[[str], None]] = {
        "input": reader.define_input,
        "set": reader.define_set,
        "action": reader.define_action,
        "if": reader.add_if,
        "else": reader.add_else,
        "end": reader.close_block,
    }
    lines = text.replace("\N{MINUS SIGN}", "-").split("\n", MAX_LINES)
    if len(lines) > MAX_LINES:
        raise InputError(f"has more lines than the limit of {MAX_LINES}")
    numbered = []
    for number, line in enumerate(lines, 1):
        if len(code := line.partition("#")[0].strip()) > MAX_LINE_LENGTH:
            raise InputError(
                f"line {number}: is longer than the limit of {MAX_LINE_LENGTH} characters"
            )
        first, rest = first_word(unicodedata.normalize("NFC", code))
        if (keyword := first.casefold()) in _SYNONYMS:
            keyword, rest = "else", f"{_SYNONYMS[keyword]} {rest}"
        if keyword:
            with located(f"line {number}"):
                numbered.append((number, check_name("keyword", keyword, statements), rest))
    # Definitions go first, wherever they stand.
    for number, keyword, rest in sorted(numbered, key=lambda line: line[1] not in _DEFINITIONS):
        reader.line = number
        with located(f"line {number}"):
            statements[keyword](rest)
    return reader.rule_base()


def adapt_rules(rule_base: RuleBase, spaces: Spaces) -> RuleBase:
    """Return the rules for other spaces. Going through the text matches the variables by name.

    Sets that had no name get none, so that they are named afresh if learning moves them.
    """
    wording, adapted = Wording(rule_base), read_rules(write_rules(rule_base), spaces)
    pairs = zip(rule_base.sets, wording.clauses, strict=True)
    unnamed = {key(clause) for fuzzy_set, clause in pairs if not fuzzy_set.name}
    inputs = Terms(spaces).inputs
    sets = (
        s._replace(name="") if key(f"{inputs[s.input]} is {s.name}") in unnamed else s
        for s in adapted.sets
    )
    return dataclasses.replace(adapted, sets=tuple(sets))


class _Reader:
    def __init__(self, spaces: Spaces) -> None:
        self.spaces = spaces
        self.terms = ActionReader(spaces)
        self.line = 0
        self.inputs = list(spaces.inputs)
        self.sets: list[FuzzySet] = []
        self.set_keys: list[dict[str, int]] = [{} for _ in spaces.inputs]
        #: The set that each condition stands for, as it was typed.
        self.seen: dict[str, int] = {}
        self.actions: list[Floats] = []
        #: The IFs that wait for their END: the line, and the conditions so far.
        self.blocks: list[tuple[int, tuple[int, ...]]] = []
        self.rules: list[_Rule] = []
        self.nested = self.ordered = False
        #: The line of the ELSE that has no IF, after which no rule could fire.
        self.last_line = 0

    def define_input(self, text: str) -> None:
        words = tokens(text.casefold())
        if len(words) < 5 or words[-4::2] != ["from", "to"]:
            raise InputError("expected INPUT name from LOW to HIGH")
        index = find("input", " ".join(words[:-4]), self.terms.input_keys)
        own = self.spaces.inputs[index]
        low, high = _end(words[-3], own.low), _end(words[-1], own.high)
        self.inputs[index] = dataclasses.replace(own, low=low, high=high)

    def define_set(self, text: str) -> None:
        clause, shape, numbers = read_shape(text)
        index, name = self._clause(clause)
        if key(name) in self.set_keys[index]:
            raise InputError(f"'{self.terms.inputs[index]} is {name}' is defined twice")
        fuzzy_set = FuzzySet(index, shape, numbers, name)
        fuzzy_set.check()
        self.set_keys[index][key(name)] = len(self.sets)
        self.sets.append(fuzzy_set)

    def define_action(self, text: str) -> None:
        if len(self.actions) == MAX_ACTIONS:
            raise InputError(f"more actions than the limit of {MAX_ACTIONS}")
        action = _constant(self.terms.read(text))
        row = self.spaces.nearest_action(action)
        # Printing rounds an action, and the task's own is the one that was meant.
        if self.spaces.discrete or self._same(action, self.spaces.actions[row]):
            action = self.spaces.actions[self._listed(action, self.spaces)]
        self.actions.append(action)

    def add_if(self, text: str) -> None:
        premise, *conclusion = split(text, "then")
        conditions = self.blocks[-1][1] if self.blocks else ()
        if key(premise) != "anything":
            conditions += tuple(map(self._condition, split(premise, "and")))
        if max(len(conditions), len(self.blocks)) > MAX_CONDITIONS:
            raise InputError(f"a rule has more conditions than the limit of {MAX_CONDITIONS}")
        if len(conclusion) > 1:
            raise InputError("a rule has one THEN, and a line of its own")
        if conclusion:
            self._add(conditions, conclusion[0])
        elif self.ordered:
            raise InputError("this IF has no THEN, which every rule of a list with ELSE needs")
        else:
            self.blocks.append((self.line, conditions))
            self.nested = True

    def add_else(self, text: str) -> None:
        if self.nested:
            raise InputError("ELSE cannot be mixed with IF ... END; give each rule its THEN")
        self.ordered = True
        first, rest = first_word(text)
        if first.casefold() == "if":
            self.add_if(rest)
        else:
            self._add((), rest if first.casefold() == "then" else text)
            self.last_line = self.line

    def close_block(self, text: str) -> None:
        if not self.blocks or key(text) not in ("", "if"):
            raise InputError("END stands alone, and closes an IF that has no THEN")
        self.blocks.pop()

    def rule_base(self) -> RuleBase:
        if self.blocks:
            raise InputError(f"line {self.blocks[-1][0]}: this IF has no THEN, and no END")
        if not self.rules:
            raise InputError("has no rules; a rule reads IF input is set THEN action")
        spaces = dataclasses.replace(self.spaces, inputs=tuple(self.inputs))
        listed = np.array(self.actions) if self.actions else spaces.actions
        # Discrete actions in another order break ties in another way, which only votes can keep.
        voting = any(rule.votes is not None for rule in self.rules) or (
            spaces.discrete and not np.array_equal(listed, spaces.actions)
        )
        if voting:
            spaces = dataclasses.replace(spaces, actions=listed)
        if self.ordered and self.rules[-1].conditions:
            idle = np.zeros_like(self.rules[-1].action)
            idle[:, 0] = RuleBase(spaces, (), (), np.empty(0), voting).idle_action
            self._append(_Rule(self.line, (), idle, None))

        actions = np.array([rule.action for rule in self.rules])
        consequents, gains = actions[..., 0].copy(), actions[..., 1:].copy()
        if voting or spaces.discrete:
            chosen = self._choices(spaces)
            consequents = self._votes(spaces, chosen) if voting else spaces.actions[chosen]
        return RuleBase(
            spaces,
            tuple(self.sets),
            tuple(rule.conditions for rule in self.rules),
            consequents,
            voting,
            ordered=self.ordered,
            gains=gains if gains.any() else None,
        )

    def _add(self, conditions: tuple[int, ...], text: str) -> None:
        if self.last_line:
            raise InputError(
                f"this rule could never fire: put it above line {self.last_line}'s ELSE"
            )
        action, *votes = split(text, "votes")
        if len(votes) > 1 or re.search(r"\S\s+else\s+\S", action, re.IGNORECASE):
            raise InputError("a rule has one THEN, and a line of its own")
        given = list(map(read_number, tokens(votes[0]))) if votes else None
        self._append(_Rule(self.line, conditions, self.terms.read(action), given))

    def _append(self, rule: _Rule) -> None:
        if len(self.rules) == MAX_RULES:
            raise InputError(f"more rules than the limit of {MAX_RULES}")
        self.rules.append(rule)

    def _choices(self, spaces: Spaces) -> list[int]:
        """Return the row of each rule's action among the listed ones."""
        if len(self.rules) * len(spaces.actions) > MAX_VOTES:
            raise InputError(f"has more votes than the limit of {MAX_VOTES}")
        rows = []
        for line, _, action, votes in self.rules:
            with located(f"line {line}"):
                rows.append(self._listed(_constant(action), spaces))
                if votes is not None and len(votes) != len(spaces.actions):
                    raise InputError(f"{len(votes)} votes for {len(spaces.actions)} actions")
        return rows

    def _votes(self, spaces: Spaces, choices: list[int]) -> Floats:
        """Keep the votes that agree with their rule's words, and make up the others.

        Those are firm enough that their rule wins wherever it has half the strength.
        """
        spreads = [max(votes) - min(votes) for *_, votes in self.rules if votes]
        firmness = max(spreads, default=0.0) or 1.0
        low, high = spaces.output_range
        rows = []
        for (*_, votes), chosen in zip(self.rules, choices, strict=True):
            if votes and votes.index(max(votes)) == chosen:
                rows.append(np.array(votes))
                continue
            gaps = np.abs((spaces.actions - spaces.actions[chosen]) / (high - low)).mean(axis=1)
            rows.append(-firmness * ((gaps > 0) + (0 if spaces.discrete else gaps)))
        return np.array(rows)

    def _listed(self, action: Floats, spaces: Spaces) -> int:
        row = spaces.nearest_action(action)
        if not self._same(action, spaces.actions[row]):
            raise InputError(
                f"'{self.terms.action(action)}' is not among the actions to choose from "
                f"(did you mean '{self.terms.action(spaces.actions[row])}'?)"
            )
        return row

    def _same(self, action: Floats, other: Floats) -> bool:
        low, high = self.spaces.output_range
        return bool((abs(action - other) <= (high - low) / 300).all())

    def _clause(self, text: str) -> tuple[int, str]:
        parts = split(text, "is")
        if len(parts) != 2 or not all(map(tokens, parts)):
            raise InputError(
                f"expected 'input is set', with AND or THEN after it, got {quoted(text)}"
            )
        name = " ".join(parts[1].split()).strip(" ,:;=")
        return find("input", parts[0], self.terms.input_keys), name

    def _condition(self, text: str) -> int:
        if text not in self.seen:
            index, name = self._clause(text)
            self.seen[text] = find(f"set of {self.terms.inputs[index]}", name, self.set_keys[index])
        return self.seen[text]


def _constant(action: Floats) -> Floats:
    if action[:, 1:].any():
        raise InputError("an action that is discrete, or voted on, cannot depend on an input")
    return action[:, 0]


def _end(word: str, own: float) -> float:
    """Read an end of a range. A task's own, if in single precision, is known by its digits."""
    value = read_number(word)
    return own if float(np.float32(value)) == own else value
