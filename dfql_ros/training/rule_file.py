"""The rule file: versioned JSON with a small controller, and what an exact resume needs."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dfql_ros.documents import as_number
from dfql_ros.errors import InputError, located
from dfql_ros.files import MEGABYTE, read_text
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.snapshots import checksum, pack, unpack
from dfql_ros.training.migration import upgrade_parameters, upgrade_resume

FORMAT, VERSION = "dfql_ros rule file", 2
MAX_SIZE = 64 * MEGABYTE


@dataclass(frozen=True)
class RuleFile:
    """`parameters` are the run's, by name. `documents` are its robot profile and its arena.

    `resume` is None where there is only a controller, as in a pruned file or on a topic.
    """

    path: str
    rule_base: RuleBase
    parameters: dict[str, Any]
    documents: dict[str, Any]
    resume: dict[str, Any] | None = None
    #: The format that `resume` is in.
    version: int = VERSION

    @property
    def task(self) -> str:
        return str(self.parameters["behaviour"])

    @cached_property
    def prior(self) -> RuleBase | None:
        """The rules that its learning began with."""
        with self.reading():
            data = self.resume and self.state("prior")
            return RuleBase.from_data(data) if data else None

    def state(self, *keys: str) -> Any:
        """Return a part of `resume`, with its arrays unpacked. Use it within `reading`."""
        part: Any = self._unpacked
        for key in keys:
            part = part[key]
        return part

    @cached_property
    def _unpacked(self) -> dict[str, Any]:
        if not self.path:  # captured, not read
            return dict(self.resume or {})
        resume = dict(unpack(self.resume))
        if resume.pop("checksum") != checksum(resume):
            raise InputError("the saved state does not match its checksum")
        return upgrade_resume(resume) if self.version == 1 else resume

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Report whatever goes wrong in taking this file's contents as damage to it."""
        with _damage_to(self.path):
            yield

    def to_text(self) -> str:
        controller = {
            "parameters": self.parameters,
            "documents": self.documents,
            "rule_base": self.rule_base.to_data(),
        }
        resume = self.resume and self._unpacked | {"checksum": checksum(self._unpacked)}
        content = {"format": FORMAT, "version": VERSION, "controller": controller, "resume": resume}
        return json.dumps(content, default=pack, allow_nan=False) + "\n"


def read_rule_file(path: str | Path) -> RuleFile:
    return parse_rule_file(read_text(path, MAX_SIZE), str(path))


def is_json(text: str) -> bool:
    """Whether this is a rule file, perhaps a damaged one, and not rules as text."""
    return text.lstrip()[:1] in ("{", "[", "")


def parse_rule_file(text: str, path: str) -> RuleFile:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is damaged, or not a rule file: {error}") from None
    if not isinstance(content, Mapping) or content.get("format") != FORMAT:
        raise InputError(f"{path}: is not a dfql_ros rule file")
    with _damage_to(path):
        version = int(content["version"])
    if not 1 <= version <= VERSION:
        raise InputError(f"{path}: has format version {version}, and this reads up to {VERSION}")
    with _damage_to(path):
        controller = content["controller"]
        parameters = dict(controller["parameters"])
        for name in ("behaviour", "learner", "preset", "robot", "arena"):
            parameters[name] = str(parameters[name])
        resume, documents = content["resume"], dict(controller["documents"])
        rule_base = RuleBase.from_data(controller["rule_base"])
        if "robot" in documents:
            rule_base = rule_base.with_reach(as_number(documents["robot"]["reach"]))
        return RuleFile(
            path,
            rule_base,
            upgrade_parameters(parameters) if version == 1 else parameters,
            documents,
            None if resume is None else dict(resume),
            version,
        )


@contextmanager
def _damage_to(path: str) -> Iterator[None]:
    with located(f"{path}: is damaged"):
        try:
            yield
        except KeyError as error:
            raise InputError(f"{error} is missing") from None
        except (TypeError, ValueError, LookupError, ArithmeticError, RecursionError) as error:
            raise InputError(str(error)) from None
