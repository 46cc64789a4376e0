"""The rule base: the one description of a controller, whichever learner made it."""

import inspect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from dfql_ros.errors import InputError
from dfql_ros.fuzzy import inference
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.spaces import Floats, Spaces, Variable

if TYPE_CHECKING:
    from dfql_ros.fuzzy.explanation import Firing
    from dfql_ros.fuzzy.text_names import Wording

MAX_RULES = 50_000
MAX_CONDITIONS = 256


@dataclass(frozen=True, eq=False)
class RuleBase:
    """Rules, each a tuple of indices into `sets`, whose memberships multiply to its strength.

    Inputs are clipped to their ranges. A rule's share is its strength over the sum of them all, and
    where no rule fires the action is `idle_action`. If `ordered`, its share is its strength times
    what the rules above have left, and the last rule has no conditions.

    A row of `consequents` is the rule's own action, and the result is their mean, weighted by
    share. Of discrete actions, the one with the largest summed share wins. If `voting`, a row is
    the rule's vote for each of `spaces.actions`, and the highest weighted vote wins.

    `gains[rule, output, input]` times the inputs is added to a rule's own action. That is clipped
    to the output's range if it has a gain or the rules are ordered; any other, only once blended.
    `usage` is each rule's summed share over the steps that it learned from.
    """

    spaces: Spaces
    sets: tuple[FuzzySet, ...]
    rules: tuple[tuple[int, ...], ...]
    consequents: Floats
    voting: bool = False
    usage: Floats | None = None
    ordered: bool = False
    gains: Floats | None = None

    def __len__(self) -> int:
        return len(self.rules)

    def __repr__(self) -> str:
        """The rules as text, so that a prompt and a notebook show them too."""
        from dfql_ros.fuzzy.text_writer import write_rules  # which builds on this module

        return write_rules(self)

    def explain(self, inputs: ArrayLike) -> "list[Firing]":
        """Return the rules at those inputs, strongest first, with `text`, `share` and `action`."""
        from dfql_ros.fuzzy.explanation import firings  # which builds on this module

        return firings(self._wording, self._states(inputs, rows=False))

    def predict(self, inputs: ArrayLike) -> Any:
        """Return the greedy action, or for rows of inputs a row each, in the task's own units."""
        states = self._states(inputs)
        if states.ndim == 1:
            return self.spaces.encode(self.infer(states)[0])
        return self.spaces.encode(self.actions_in(states))

    def actions_in(self, states: Floats) -> Floats:
        """Return the greedy action for each row of `states`, in bounded memory."""
        actions = np.empty((len(states), len(self.spaces.outputs)))
        step = inference.rows_at_a_time(self._tables)
        for start in range(0, len(states), step):
            actions[start : start + step] = self.infer_many(states[start : start + step])[0]
        return actions

    def infer(self, state: Floats) -> tuple[Floats, Floats]:
        """Return the greedy action as a vector, and every rule's share."""
        return inference.infer_one(state, *self._tables)

    def infer_plainly(self, state: Floats) -> tuple[Floats, Floats]:
        """Like `infer`, for a few calls: it never waits for the compiler."""
        result: tuple[Floats, Floats] = inspect.unwrap(inference.infer_one)(state, *self._tables)
        return result

    def infer_many(self, states: Floats) -> tuple[Floats, Floats]:
        """Like `infer`, with a row of each result for each row of `states`."""
        return inference.infer_many(states, self._tables)

    def rule_actions(self, state: Floats | None = None) -> Floats:
        """Return the action that each rule favours: in a state, or else without its gains."""
        if self.voting:
            favourites: Floats = self.spaces.actions[self.consequents.argmax(axis=1)]
            return favourites
        low, high = self.spaces.output_range
        varies = np.zeros(1, bool) if self.gains is None else self.gains.any(axis=2)
        own = self.consequents
        if self.ordered:
            own = np.where(varies, own, own.clip(low, high))
        if self.gains is not None and state is not None:
            added = self.gains @ state.clip(*self.spaces.input_range)
            own = np.where(varies, (own + added).clip(low, high), own)
        return own

    @property
    def always_fires(self) -> bool:
        """Whether there is a rule that no trapezoid can rule out."""
        return any(all(self.sets[index].curved for index in rule) for rule in self.rules)

    @property
    def idle_action(self) -> Floats:
        """The allowed action that is nearest to zero."""
        zero: Floats = np.clip(0.0, *self.spaces.output_range)
        if self.voting or self.spaces.discrete:
            zero = self.spaces.actions[self.spaces.nearest_action(zero)]
        return zero

    def with_reach(self, reach: float) -> "RuleBase":
        """Return the same rules, whose proximities are told as distances on a robot too."""
        inputs = tuple(variable.with_reach(reach) for variable in self.spaces.inputs)
        return replace(self, spaces=replace(self.spaces, inputs=inputs))

    def check(self) -> None:
        """Refuse a rule base that is inconsistent or past the limits, as one from a file may be."""
        spaces = self.spaces
        if len(self) > MAX_RULES:
            raise InputError(f"{len(self)} rules; the limit is {MAX_RULES}")
        for fuzzy_set in self.sets:
            fuzzy_set.check()
            if not 0 <= fuzzy_set.input < len(spaces.inputs):
                raise InputError("a set belongs to no input")
        for rule in self.rules:
            if len(rule) > MAX_CONDITIONS:
                raise InputError(f"a rule has more conditions than the limit of {MAX_CONDITIONS}")
            if rule and not 0 <= min(rule) <= max(rule) < len(self.sets):
                raise InputError("a rule names a set that is not defined")
        if self.ordered and self.rules and self.rules[-1]:
            raise InputError("the last rule of a list has conditions")
        columns = len(spaces.actions if self.voting else spaces.outputs)
        if self.rules and self.consequents.shape != (len(self), columns):
            raise InputError("the consequents do not match the rules")
        if self.usage is not None and self.usage.shape != (len(self),):
            raise InputError("the usage counts do not match the rules")
        if not (np.isfinite(self.consequents).all() and np.isfinite(spaces.actions).all()):
            raise InputError("a consequent is not a finite number")
        if spaces.discrete and not self.voting:
            listed = set(map(tuple, spaces.actions.tolist()))
            if not listed.issuperset(map(tuple, self.consequents.tolist())):
                raise InputError("a rule's action is not one of the task's")
        if self.gains is not None:
            shape = (len(self), len(spaces.outputs), len(spaces.inputs))
            if self.gains.shape != shape or not np.isfinite(self.gains).all():
                raise InputError("the gains do not match the rules")
            if self.gains.any() and (self.voting or spaces.discrete):
                raise InputError("an action that is voted on, or discrete, has a gain")

    def to_data(self) -> dict[str, Any]:
        """Return the rule base as plain data for JSON, in which an open side's corners are null."""
        spaces = self.spaces
        return {
            "inputs": list(map(_variable_data, spaces.inputs)),
            "outputs": list(map(_variable_data, spaces.outputs)),
            "actions": spaces.actions.tolist(),
            "discrete": spaces.discrete,
            "encoding": spaces.encoding,
            "sets": [
                (int(index), shape, *(None if math.isinf(n) else float(n) for n in numbers), name)
                for index, shape, numbers, name in self.sets
            ],
            "rules": [list(map(int, rule)) for rule in self.rules],
            "ordered": self.ordered,
            "voting": self.voting,
            "consequents": self.consequents.tolist(),
            "gains": None if self.gains is None else self.gains.tolist(),
            "usage": None if self.usage is None else self.usage.tolist(),
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "RuleBase":
        """The reverse of `to_data`. Format 1 has no `ordered`, `gains` or `labels`."""
        encoding = data["encoding"]
        spaces = Spaces(
            tuple(map(_variable, data["inputs"])),
            tuple(map(_variable, data["outputs"])),
            np.array(data["actions"], dtype=float),
            bool(data["discrete"]),
            encoding and (np.dtype(encoding[0]).name, tuple(map(int, encoding[1]))),
        )
        rule_base = cls(
            spaces,
            tuple(map(_fuzzy_set, data["sets"])),
            tuple(tuple(map(int, rule)) for rule in data["rules"]),
            np.array(data["consequents"], dtype=float),
            bool(data["voting"]),
            None if data["usage"] is None else np.array(data["usage"], dtype=float),
            bool(data.get("ordered")),
            np.array(data["gains"], dtype=float) if data.get("gains") else None,
        )
        rule_base.check()
        return rule_base

    def _states(self, inputs: ArrayLike, rows: bool = True) -> Floats:
        """Return a user's inputs as one state, or as rows of them."""
        count = len(self.spaces.inputs)
        try:
            states = np.asarray(inputs, dtype=float)
        except (TypeError, ValueError):
            states = np.empty(0)
        if rows and states.ndim == 2 and states.shape[1] == count:
            if np.isfinite(states).all():
                return states
        elif len(state := states.ravel()) == count and math.isfinite(sum(state.tolist())):
            return state
        names = ", ".join(variable.name for variable in self.spaces.inputs)
        raise InputError(f"expected one finite number for each of: {names}")

    @cached_property
    def _wording(self) -> "Wording":
        from dfql_ros.fuzzy.text_names import Wording  # which builds on this module

        return Wording(self)

    @cached_property
    def _tables(self) -> inference.Tables:
        if not self.rules:
            raise InputError("there are no rules yet: nothing has been learned")
        spaces = self.spaces
        consequents, candidates = self.consequents, spaces.actions[:0]
        terms = np.empty((0, len(spaces.inputs) + 2))
        if self.voting:
            candidates = spaces.actions
        elif spaces.discrete:
            # Each rule has one vote. A tie goes to the action that the task lists first.
            rows = {tuple(action): row for row, action in enumerate(spaces.actions.tolist())}
            chosen = [rows[tuple(action)] for action in consequents.tolist()]
            used = sorted(set(chosen))
            consequents, candidates = np.equal.outer(chosen, used), spaces.actions[used]
        elif self.gains is not None and self.gains.any():
            clipped = self.gains.any(axis=2, keepdims=True) | self.ordered
            limits = np.where(clipped, spaces.output_range.T, (-math.inf, math.inf))
            terms = np.concatenate([self.gains, limits], axis=2).reshape(-1, terms.shape[1])
        elif self.ordered:
            consequents = consequents.clip(*spaces.output_range)
        sides = inference.side_tables(self.sets, self.rules)
        curves = inference.curve_tables(self.sets, self.rules)
        return inference.Tables(
            spaces.input_range,
            *(*sides, *curves),
            self.ordered,
            np.ascontiguousarray(consequents, dtype=float),
            candidates,
            terms,
            np.array([*spaces.output_range, self.idle_action]),
        )


def _fuzzy_set(data: Sequence[Any]) -> FuzzySet:
    index, shape, *numbers, name = data
    corners = (
        (-math.inf if place < 2 else math.inf) if number is None else float(number)
        for place, number in enumerate(numbers)
    )
    return FuzzySet(int(index), str(shape), tuple(corners), str(name))


def _variable_data(variable: Variable) -> dict[str, Any]:
    """The reach is left out: it belongs to the robot, and rules may move to another."""
    return {
        "name": variable.name,
        "low": variable.low,
        "high": variable.high,
        "unit": variable.unit,
        "words": variable.words,
        "bounded": variable.bounded,
        "labels": variable.labels,
    }


def _variable(data: Mapping[str, Any]) -> Variable:
    words = data["words"]
    return Variable(
        str(data["name"]),
        float(data["low"]),
        float(data["high"]),
        str(data["unit"]),
        words and (str(words[0]), str(words[1])),
        bool(data["bounded"]),
        tuple(map(str, data.get("labels", ()))),
    )
