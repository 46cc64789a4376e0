"""The folder that a sweep or a bench writes to."""

import hashlib
import io
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from dfql_ros.errors import InputError
from dfql_ros.files import check_writable, user_path, write_atomically


class ResultsFolder:
    """It replaces only files that it wrote itself, and that nobody has edited since.

    It finds out at once, and not after a long run, whether it may write the `expected` ones.
    """

    def __init__(self, path: str | Path, expected: Iterable[str] = ()) -> None:
        self.path = user_path(path)
        #: Where finished runs are kept.
        self.runs = self.path / "runs"
        check_writable(self._receipt(b""))
        for name in expected:
            self._check(self.path / name)

    def write(self, name: str, content: str | bytes) -> None:
        content = content.encode() if isinstance(content, str) else content
        write_atomically(self._receipt(content), "")
        self._check(self.path / name)
        write_atomically(self.path / name, content)

    def write_figure(self, name: str, figure: Figure, dpi: int = 100) -> None:
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=dpi)
        self.write(name, picture.getvalue())

    def _check(self, path: Path) -> None:
        check_writable(path)
        if path.exists() and not self._receipt(path.read_bytes()).exists():
            raise InputError(
                f"{path}: exists, and may hold your work, so it is never overwritten; "
                "move it away and run this again, which repeats no finished run"
            )

    def _receipt(self, content: bytes) -> Path:
        """Tables and pictures have no place for a checksum, so it is kept beside the runs."""
        return self.runs / ".written" / hashlib.sha256(content).hexdigest()[:16]
