"""Reading and writing users' files, and finding the shipped ones."""

import filecmp
import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from dfql_ros.errors import InputError, check_name

MEGABYTE = 1 << 20


def user_path(path: str | Path) -> Path:
    # Unlike Path.expanduser, this leaves an unknown ~name alone instead of raising.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_text(path: str | Path, limit: int = MEGABYTE) -> str:
    """Return a UTF-8 file's text, refusing one of more than `limit` characters."""
    try:
        with user_path(path).open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    if len(text) > limit:
        raise InputError(f"{path}: is larger than the limit of {limit // MEGABYTE} MB")
    return text


def check_writable(path: str | Path) -> None:
    """Refuse a path whose file may not be replaced, though renaming over it would succeed."""
    target = user_path(path)
    with _writing(path):
        if target.exists() and not target.is_file():
            raise InputError(f"{path}: cannot be written: it is not a regular file")
        if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            raise InputError(f"{path}: cannot be written: it is read-only")


def write_atomically(path: str | Path, content: str | bytes) -> None:
    """Replace a file whole or not at all, even if the power fails. It keeps its permissions."""
    check_writable(path)
    target = user_path(path).resolve()
    with _writing(path):
        _replace(target, content.encode() if isinstance(content, str) else content, like=target)


def keep_backup(path: Path) -> None:
    """Copy a file to FILE.bak. An earlier backup moves to the first free FILE.bak.N."""
    backup = Path(f"{path}.bak")
    with _writing(backup):
        if backup.exists():
            if filecmp.cmp(path, backup, shallow=False):
                return
            numbered = (Path(f"{backup}.{number}") for number in itertools.count(1))
            backup.rename(next(name for name in numbered if not name.exists()))
        _replace(backup, path.read_bytes(), like=path)


def _replace(target: Path, content: bytes, like: Path) -> None:
    partial = target.with_name(f".{target.name}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            if like.exists():
                with suppress(OSError):  # a FAT memory card has no permissions
                    shutil.copymode(like, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _writing(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


@cache
def config_folder() -> Path:
    """Return `config/`: beside the package in a checkout, under `share/` once installed."""
    package = Path(__file__).resolve().parent
    roots = [package.parent, *(parent / "share" / "dfql_ros" for parent in package.parents)]
    return next(root for root in roots if (root / "package.xml").is_file()) / "config"


def shipped(kind: str) -> dict[str, Path]:
    """Return the shipped files of a kind (`arena`, `robot` or `prior`) by name."""
    return {path.stem: path for path in sorted((config_folder() / f"{kind}s").iterdir())}


def find_file(kind: str, name_or_path: str) -> Path:
    """Return the shipped file of that name, or else the user's file at that path."""
    files, path = shipped(kind), user_path(name_or_path)
    if name_or_path not in files and (path.suffix or len(path.parts) > 1 or path.is_file()):
        return path
    try:
        return files[check_name(kind, name_or_path, files)]
    except InputError as error:
        raise InputError(f"{error}, or the path of a file") from None
