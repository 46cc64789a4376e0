"""Reading and writing users' files, and finding the shipped ones."""

import filecmp
import hashlib
import itertools
import os
import shutil
import tempfile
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
    """Find out now what writing would meet, and change nothing."""
    target = user_path(path)
    with _writing(path):
        if target.exists() and not target.is_file():
            kind = "a folder" if target.is_dir() else "not a regular file"
            raise InputError(f"{path}: cannot be written: it is {kind}")
        if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            raise InputError(f"{path}: cannot be written: it is read-only")
        tempfile.TemporaryFile(dir=next(filter(Path.exists, target.resolve().parents))).close()


def write_atomically(path: str | Path, content: str | bytes) -> None:
    """Replace a file whole or not at all, even if the power fails. It keeps its permissions."""
    check_writable(path)
    target = user_path(path).resolve()
    with _writing(path):
        _replace(target, content.encode() if isinstance(content, str) else content, like=target)


def check_generated(path: str | Path) -> None:
    """Refuse a path that holds anything but a `stamped` text that nobody has edited."""
    check_writable(path)
    with _writing(path):
        content = user_path(path).read_bytes() if user_path(path).exists() else b""
    body, _, last_line = content.replace(b"\r\n", b"\n").rstrip().rpartition(b"\n")
    if content.strip() and last_line.strip(b"#/*<!-> ") != _stamp(body).encode():
        raise InputError(
            f"{path}: exists, and may hold your work, so it is never overwritten; "
            "choose another name, or delete it"
        )


def stamped(text: str, comment: str) -> str:
    """Return a text with its checksum in a last line. `comment` is that line's form, as `# {}`."""
    body = text.removesuffix("\n")
    return f"{body}\n{comment.format(_stamp(body.encode()))}\n"


def write_generated(path: str | Path, text: str) -> None:
    """Never write over something that a user made. If `stamped`, the text may be replaced."""
    check_generated(path)
    write_atomically(path, text)


def _stamp(body: bytes) -> str:
    return f"Written by dfql; checksum {hashlib.sha256(body).hexdigest()[:12]}"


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
