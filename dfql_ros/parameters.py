"""Declaring, checking and loading parameters.

A parameter is defined once, as a dataclass field made by `setting`. The ROS declaration, the
headless loader and the reference page all come from that field.
"""

import dataclasses
import math
import reprlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast, get_type_hints

from dfql_ros.documents import as_mapping, as_number, read_yaml
from dfql_ros.errors import InputError, check_name, located

T = TypeVar("T")

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


class Parameter(NamedTuple):
    default: Any
    description: str
    low: float
    high: float
    choices: Sequence[str]
    live: bool

    def check(self, value: object) -> Any:
        """Return `value`, which may be text, as the type of the default, or refuse it."""
        if isinstance(self.default, bool):
            return _BOOLEANS[check_name("value", str(value).lower(), _BOOLEANS)]
        if isinstance(self.default, str):
            if isinstance(value, Mapping | list):
                raise InputError(f"expected text, got {reprlib.repr(value)}")
            return check_name("value", str(value), self.choices) if self.choices else str(value)
        number = as_number(value)
        whole = isinstance(self.default, int)
        if not self.low <= number <= self.high or (whole and not number.is_integer()):
            raise InputError(f"{value} is not allowed; expected {self.allowed}")
        return int(number) if whole else number

    @property
    def allowed(self) -> str:
        if isinstance(self.default, bool):
            return "true or false"
        if isinstance(self.default, str):
            return ", ".join(filter(None, self.choices)) or "text"
        kind = "a whole number" if isinstance(self.default, int) else "a number"
        if self.high == math.inf:
            return kind if self.low == -math.inf else f"{kind} from {self.low:.12g} up"
        return f"{kind} from {self.low:.12g} to {self.high:.12g}"


def setting(
    default: T,
    description: str,
    low: float = 0,
    high: float = math.inf,
    *,
    choices: Sequence[str] = (),
    live: bool = False,
) -> T:
    """Define a parameter. A `live` one may change at run time, and when a run is resumed."""
    parameter = Parameter(default, description, low, high, choices, live)
    return dataclasses.field(default=default, metadata={"parameter": parameter})


@dataclasses.dataclass
class NoSettings:
    """The settings of something that has none."""


def parameters_of(*settings: Any) -> dict[str, Parameter]:
    """Return the parameters of settings classes or objects, by name."""
    fields = (field for each in settings for field in dataclasses.fields(each))
    return {field.name: field.metadata["parameter"] for field in fields}


def settings_class(owner: type) -> type:
    """Return the class that `owner` annotates its `settings` attribute with."""
    return cast(type, get_type_hints(owner)["settings"])


def build(settings: type[T], values: Mapping[str, object], prefix: str = "") -> T:
    """Make a settings object from the values that are its own, leaving the others."""
    checked = {}
    for name, parameter in parameters_of(settings).items():
        if prefix + name in values:
            with located(prefix + name):
                checked[name] = parameter.check(values[prefix + name])
    return settings(**checked)


def values_of(settings: Any, prefix: str = "") -> dict[str, Any]:
    """Return the values from which `build` makes the same settings again."""
    return {prefix + name: getattr(settings, name) for name in parameters_of(settings)}


def check_count(name: str, value: object, most: int, least: int = 1) -> int:
    """Return a whole number within its limits, or refuse it by its name."""
    with located(name):
        return int(Parameter(least, "", least, most, (), False).check(value))


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return nested values by their dotted names, of which each may be given once."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = prefix + key
        nested = flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
        for twice in flat.keys() & nested:
            raise InputError(f"duplicate key '{twice}'")
        flat |= nested
    return flat


def read_parameter_file(
    path: str | Path, nodes: Collection[str], namespace: str = "/"
) -> dict[str, Any]:
    """Return what a ROS parameter file gives `nodes` as one set, as they must agree on the robot.

    A node's own section overrides `/**`. Sections for other nodes are left to them.
    """
    document = read_yaml(path)
    sections: dict[str, dict[str, Any]] = {}
    own: dict[str, Any] = {}
    with located(path):
        for pattern, values in _sections(document, ""):
            where, _, node = pattern.rpartition("/")
            if node == "**":
                where, node = pattern, "*"
            if fnmatchcase(namespace.rstrip("/"), where.replace("/**", "*")):
                sections.setdefault(node, {}).update(flatten(values))
        if not sections:
            raise InputError(f"has no parameters for the namespace {namespace}; use /**")
        if not sections.keys() & {"*", *nodes}:
            check_name("node", next(iter(sections)), nodes)
        for node in nodes:
            for name, value in sections.get(node, {}).items():
                if own.setdefault(name, value) != value:
                    raise InputError(f"{name}: is {own[name]} for one node, and {value} for {node}")
    return sections.get("*", {}) | own


def _sections(document: Mapping[str, Any], pattern: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, value in document.items():
        if key == "ros__parameters" and pattern:
            yield pattern, as_mapping(value or {})
        elif isinstance(value, Mapping):
            yield from _sections(value, f"{pattern}/{key.strip('/')}")
        else:
            raise InputError(f"'{key}' must stand under a node's name and 'ros__parameters'")
