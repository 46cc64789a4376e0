"""Calling a user's code, so that a slip in it is named by class and method."""

import copy
import dataclasses
import json
import math
import reprlib
import traceback
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from dfql_ros.errors import InputError, UserError, located
from dfql_ros.parameters import settings_class
from dfql_ros.robots.geometry import Pose
from dfql_ros.snapshots import pack
from dfql_ros.spaces import Floats, Variable
from dfql_ros.tasks.behaviour import Behaviour, BehaviourSettings, Move

T = TypeVar("T")

#: The learners square numbers in single precision, where larger ones overflow.
LARGEST = 1e15


def call(owner: Any, method: str, check: Callable[[Any], T], *arguments: Any, **named: Any) -> T:
    """Return what `check` makes of a method's result."""
    try:
        value = getattr(owner, method)(*arguments, **named)
    except UserError:
        raise
    except Exception as error:
        raise InputError(f"{_name(owner)}.{method} raised {describe(error)}") from error
    try:
        return check(value)
    except InputError as error:
        shown = reprlib.repr(
            value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        )
        raise InputError(f"{_name(owner)}.{method} returned {shown}; {error}") from None


def describe(error: Exception) -> str:
    """Return an exception in one line, with the place where it was raised."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f" ({Path(place.filename).name}, line {place.lineno})"
    return f"{type(error).__name__}: {error}{'' if place.filename == __file__ else where}"


def numbers(value: Any, count: int, meaning: str) -> Floats:
    try:
        array = np.array(value, dtype=float).ravel()
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"expected {meaning}") from None
    if len(array) != count or value is None:
        raise InputError(f"expected {meaning}")
    if not math.hypot(*array.tolist()) < LARGEST:
        raise InputError(f"that is not finite, or beyond {LARGEST:g}")
    return array


def number(value: Any) -> float:
    if isinstance(value, int | float) and abs(value) < LARGEST:
        return float(value)
    return numbers(value, 1, "a number").item()


def flag(value: Any) -> bool:
    if value is None or isinstance(value, bool):
        return bool(value)
    return bool(numbers(value, 1, "True or False").item())


def move(value: Any) -> Move:
    if isinstance(value, Move):
        return Move(number(value.length), number(value.turn))
    return Move(*numbers(value, 2, "a Move(length, turn)").tolist())


def reflex(value: Any) -> Move | None:
    return None if value is None else move(value)


def advice(value: Any, outputs: int) -> tuple[Floats | None, float]:
    if value is None:
        return None, 0.0
    if not (isinstance(value, tuple | list) and len(value) == 2):
        raise InputError("expected None, or an action and its return")
    return numbers(value[0], outputs, "an action with a number for each output"), number(value[1])


def start(value: Any, behaviour: Behaviour) -> Pose:
    pose = Pose(*numbers(value, 3, "a Pose(x, y, heading)").tolist())
    if behaviour.arena.clearance(pose.position) <= 0:
        raise InputError("that is not on the arena's free floor")
    return pose


def check_class(kind: type[Behaviour]) -> None:
    if missing := sorted(kind.__abstractmethods__):
        raise InputError(f"must define {' and '.join(missing)}")
    for name in ("inputs", "outputs"):
        items = getattr(kind, name, None)
        if not (isinstance(items, Collection) and all(isinstance(i, Variable) for i in items)):
            raise InputError(f"must define `{name}` as a sequence of Variable")
    try:
        settings = settings_class(kind)
    except NameError as error:
        raise InputError(f"in its annotations, {error}") from None
    if not (isinstance(settings, type) and issubclass(settings, BehaviourSettings)):
        raise InputError("must annotate `settings` with a BehaviourSettings")
    if any(isinstance(value, dataclasses.Field) for value in vars(settings).values()):
        raise InputError(f"{settings.__name__} must be a @dataclass")
    for field in dataclasses.fields(settings):
        if "parameter" not in field.metadata:
            raise InputError(f"{settings.__name__}.{field.name} must be a setting(default, text)")


def construct(kind: type[Behaviour], *arguments: Any) -> Behaviour:
    """Return a behaviour, or refuse one that can never work."""
    behaviour = kind.__new__(kind)
    call(behaviour, "__init__", bool, *arguments)
    if not hasattr(behaviour, "spaces"):
        raise InputError(f"{kind.__name__}.__init__ must call super().__init__(*arguments)")
    _check_actions(behaviour)
    check_persistent(behaviour)
    return behaviour


def check_persistent(behaviour: Behaviour) -> None:
    try:
        json.dumps(behaviour.snapshot(), default=pack)
    except (AttributeError, TypeError) as error:
        raise InputError(f"{_name(behaviour)}.persistent: {error}") from None


def _check_actions(behaviour: Behaviour) -> None:
    """Refuse an action that the robot can never drive as it is."""
    profile, (low, high) = behaviour.profile, behaviour.spaces.output_range
    trial = copy.copy(behaviour)
    trial.rng = np.random.default_rng(0)
    for action in behaviour.spaces.actions:
        with located(f"{_name(behaviour)}.actions: {', '.join(f'{x:g}' for x in action)}"):
            if not ((low <= action) & (action <= high)).all():
                raise InputError("lies outside the range of `outputs`")
            try:
                length, turn = move(trial.move(action.copy()))
            except Exception:  # it may need a first `observe`; a slip is named when it drives
                continue
            wheel = (
                abs(length) * profile.step + abs(math.radians(turn)) * profile.body.wheel_base / 2
            )
            if abs(length) > profile.longest_step + 1e-9:
                limit = f"a step of {profile.name} is at most {profile.longest_step:.3g} long"
            elif wheel > profile.body.max_speed * profile.period() * (1 + 1e-9):
                limit = f"the wheels of {profile.name} are too slow for it"
            else:
                continue
            raise InputError(f"`move` gives Move({length:g}, {turn:g}), and {limit}")


def _name(owner: Any) -> str:
    return type(getattr(owner, "unwrapped", owner)).__name__
