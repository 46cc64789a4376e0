"""Capturing and restoring the state that an exact resume needs, as JSON."""

import base64
import json
import math
import zlib
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import numpy as np

#: Immutable classes with `to_data` and `from_data`, by the tag under which they are saved.
_VALUES: dict[str, Any] = {}


class Stateful:
    """An object whose changing attributes are listed in `persistent`; subclasses add to it.

    `persistent` maps each key in the file to its attribute, so that a rename changes no file. A
    user's class may give the names alone. Attributes may be numbers, text, None, arrays,
    generators, other stateful objects, registered values, and tuples, lists and text-keyed dicts.

    A restore is applied to an object that was built the same way. A key or a tuple's last fields
    that a snapshot lacks keep their values, so state can be added without a migration.
    """

    persistent: ClassVar[Collection[str]] = ()

    def snapshot(self) -> dict[str, Any]:
        """Return a copy of the state, which another thread may encode with `pack`."""
        return {key: freeze(getattr(self, name)) for key, name in self._attributes().items()}

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        for key, name in self._attributes().items():
            if key in snapshot:
                setattr(self, name, revive(getattr(self, name), snapshot[key]))

    def _attributes(self) -> dict[str, str]:
        attributes: dict[str, str] = {}
        for base in type(self).__mro__:
            own = vars(base).get("persistent", {})
            attributes |= own if isinstance(own, dict) else {name: name for name in own}
        return attributes


def register_value(tag: str, kind: type) -> None:
    """Let objects of an immutable class, or None in their place, be part of a snapshot."""
    _VALUES[f"@{tag}"] = kind


def freeze(value: Any) -> Any:
    """Return a copy of a value as plain data and arrays."""
    if isinstance(value, Stateful):
        return value.snapshot()
    if isinstance(value, np.random.Generator):
        return json.dumps(value.bit_generator.state)  # as text: JSON tools round 128-bit integers
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, list | tuple):
        return [freeze(item) for item in value]
    if isinstance(value, dict):
        return {key: freeze(item) for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return np.array(value)  # JSON has no infinity
    for tag, kind in _VALUES.items():
        if isinstance(value, kind):
            return {tag: value.to_data()}
    return value


def revive(fresh: Any, saved: Any) -> Any:
    """Return `saved` in the form of `fresh`, the same attribute of a newly built object."""
    if isinstance(fresh, Stateful):
        fresh.restore(saved)
        return fresh
    if isinstance(fresh, np.random.Generator):
        fresh.bit_generator.state = json.loads(saved)
        return fresh
    if hasattr(fresh, "_fields") and saved is not None:
        return type(fresh)(*map(revive, fresh, saved), *fresh[len(saved) :])
    if isinstance(fresh, tuple) and saved is not None and len(fresh) == len(saved):
        return tuple(map(revive, fresh, saved))
    if isinstance(saved, np.ndarray):
        return saved.copy() if saved.ndim else saved.item()
    if isinstance(saved, list):
        return [revive(None, item) for item in saved]
    if isinstance(saved, dict):
        for tag in saved.keys() & _VALUES:
            return _VALUES[tag].from_data(saved[tag])
        return {key: revive(None, item) for key, item in saved.items()}
    if (
        isinstance(fresh, int | float)
        and type(saved) in (int, float)
        and saved == type(fresh)(saved)
    ):
        return type(fresh)(saved)  # JSON tools do not tell 10 from 10.0
    return saved


def pack(value: object) -> object:
    """Encode an array or a numpy scalar; the `default` of `json.dumps`."""
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise TypeError(f"{type(value).__name__} cannot be saved")
    packed = base64.b64encode(value.tobytes()).decode("ascii")
    return {"dtype": value.dtype.str, "shape": value.shape, "base64": packed}


def unpack(value: Any) -> Any:
    """Return decoded JSON with every packed array in it turned back into an array."""
    if isinstance(value, list):
        return [unpack(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "base64" not in value:
        return {key: unpack(item) for key, item in value.items()}
    data = base64.b64decode(value["base64"], validate=True)
    return np.frombuffer(data, np.dtype(value["dtype"])).reshape([int(n) for n in value["shape"]])


def checksum(value: Any, running: int = 0) -> int:
    """Return a CRC of a snapshot's content, which reformatting its JSON does not change."""
    if isinstance(value, dict):
        value = sorted(value.items())
    if isinstance(value, list | tuple):
        for item in value:
            running = checksum(item, running)
        return zlib.crc32(b"]", running)
    if isinstance(value, np.ndarray):
        return zlib.crc32(value.tobytes(), checksum((value.dtype.str, value.shape), running))
    text = repr(value) if value is None or isinstance(value, str) else repr(float(value) + 0.0)
    return zlib.crc32(text.encode(), running)
