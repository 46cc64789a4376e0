"""Saving a run's rule file so that no learning is lost, and no command waits."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from dfql_ros.errors import InputError
from dfql_ros.files import check_writable, keep_backup, read_text, user_path, write_atomically
from dfql_ros.parameters import setting
from dfql_ros.training.rule_file import MAX_SIZE, RuleFile, is_json


@dataclass
class SaveSettings:
    save_interval: float = setting(10.0, "Longest time between saves of the rule file, s.", 0.01)


def check_saving(path: str | Path, resumed_from: str | Path | None) -> None:
    """Refuse a path that a `Saver` must not write, and change nothing."""
    check_writable(path)
    target = user_path(path).resolve()
    if _lock_path(path).exists():
        _lock(path).release()
    if target.exists() and not (resumed_from and user_path(resumed_from).resolve() == target):
        raise InputError(
            f"{path}: exists, and this run did not resume from it; "
            "resume from it, or save under another name"
        )
    if target.exists() and not is_json(read_text(path, MAX_SIZE)):
        raise InputError(f"{path}: is text, which is never overwritten; save under another name")


def _lock_path(path: str | Path) -> Path:
    target = user_path(path).resolve()
    return target.with_name(f".{target.name}.lock")


def _lock(path: str | Path) -> BaseFileLock:
    lock = FileLock(_lock_path(path))
    try:
        _lock_path(path).parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"{path}: another learner is using this file") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
    return lock


class Saver:
    """The one writer of a rule file. It never overwrites a file that the run did not resume from.

    Make it before that file is read, so that nobody else writes it in between.
    """

    def __init__(
        self,
        path: str | Path,
        resumed_from: str | Path | None,
        interval: float = SaveSettings.save_interval,
    ) -> None:
        self.path = user_path(path).resolve()
        self.interval = interval
        check_saving(path, resumed_from)
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._lock = _lock(path)
        self.needs_backup = self.path.exists()
        self._writing: Future[None] | None = None
        self._due = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due and (not self._writing or self._writing.done())

    def save_if_due(self, capture: Callable[[], RuleFile]) -> None:
        """Start a save in the background if it is time. Raises what the last one met."""
        if self._writing and self._writing.done():
            finished, self._writing = self._writing, None
            finished.result()
        if self.is_due:
            self.start_saving(capture())

    def start_saving(self, content: RuleFile) -> "Future[None]":
        # A little early, so that the next save is on disk before this one is an interval old.
        self._due = time.monotonic() + 0.9 * self.interval
        self._writing = self._thread.submit(self._write, content)
        return self._writing

    def save(self, content: RuleFile) -> None:
        try:
            self.start_saving(content).result()
        finally:
            self._writing = None

    def close(self) -> None:
        self._thread.shutdown()
        with suppress(OSError):
            Path(self._lock.lock_file).unlink()
        self._lock.release()

    def _write(self, content: RuleFile) -> None:
        if self.needs_backup:
            keep_backup(self.path)
            self.needs_backup = False
        try:
            text = content.to_text()
        except ValueError:
            raise InputError(
                f"{self.path}: not saved, as the learning has diverged; lower learning_rate"
            ) from None
        if len(text) > MAX_SIZE:
            raise InputError(f"{self.path}: not saved, as it would pass the limit on its size")
        write_atomically(self.path, text)
