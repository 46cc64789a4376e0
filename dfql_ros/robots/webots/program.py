"""Finding Webots, starting it on a world, and connecting to it as an extern controller."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from dfql_ros.errors import RobotError
from dfql_ros.robots.arena import Arena
from dfql_ros.robots.profile import Profile
from dfql_ros.robots.webots.world import RELEASE, world_text

USUAL_HOMES = ("/usr/local/webots", "/snap/webots/current/usr/share/webots")
#: The first start downloads the robot's model, s.
START_LIMIT = 180.0
URL = "WEBOTS_CONTROLLER_URL"


class Webots:
    """A connection. Webots is started, unless the environment names one that is running."""

    def __init__(self, profile: Profile, arena: Arena, seed: int) -> None:
        home = _find_home()
        self._environment = _environment(home)
        self._folder = tempfile.TemporaryDirectory(prefix="dfql_")
        self._keeper: subprocess.Popen[bytes] | None = None
        if home and not os.environ.get(URL):
            world = Path(self._folder.name, "worlds", "arena.wbt")
            world.parent.mkdir()
            world.write_text(world_text(profile, arena, seed, _release(home)), "utf-8")
            self._environment[URL] = self._start(home, world)
        self._log = Path(self._folder.name, "controller.log")
        self._host = self._run("host.py", [], self._log, stdout=subprocess.PIPE)

    def ask(self, request: str, *arguments: object) -> Any:
        """Return the answer of a method of `Host`."""
        assert self._host.stdin
        assert self._host.stdout
        with suppress(BrokenPipeError):
            os.write(self._host.stdin.fileno(), json.dumps([request, *arguments]).encode() + b"\n")
        line = self._host.stdout.readline()
        if line and (answer := json.loads(line)) is not None:
            return answer
        if line or not self._host.wait():
            raise RobotError("Webots has quit, or its world was reloaded")
        # The library's last words only say that it gives up.
        said = self._log.read_text("utf-8", "replace").removesuffix("Giving up...\n")
        raise RobotError(f"the connection to Webots failed: {_last_line(said)}")

    def close(self) -> None:
        self._host.communicate()
        self._end_program()

    def _run(
        self, script: str, arguments: list[str], log: Path, stdout: int | None = None
    ) -> "subprocess.Popen[bytes]":
        """Start one of this folder's programs, which ends when its input closes."""
        with log.open("wb") as output:
            return subprocess.Popen(
                [sys.executable, str(Path(__file__).with_name(script)), *arguments],
                stdin=subprocess.PIPE,
                stdout=stdout or output,
                stderr=output,
                env=self._environment,
                start_new_session=True,  # so that Ctrl-C reaches only us, and we end in order
            )

    def _start(self, home: Path, world: Path) -> str:
        """Start Webots, and return the address that it prints once the world is loaded."""
        command = [str(home / "webots"), "--batch", "--mode=fast", "--stderr", "--extern-urls"]
        if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            if not shutil.which("xvfb-run"):
                raise RobotError("Webots needs a display, or else xvfb-run: apt install xvfb")
            command = ["xvfb-run", "--auto-servernum", *command, "--no-rendering", "--minimize"]
        log = world.with_suffix(".log")
        self._keeper = self._run("keeper.py", [*command, str(world)], log)
        deadline = time.monotonic() + START_LIMIT
        while True:
            ended = self._keeper.poll() is not None
            said = log.read_text("utf-8", "replace")
            if found := re.search(r"^(ipc://\S+)\n", said, re.MULTILINE):
                return found[1]
            if ended or time.monotonic() > deadline:
                self._end_program()
                raise RobotError(f"Webots in {home} did not load the world: {_last_line(said)}")
            time.sleep(0.05)

    def _end_program(self) -> None:
        if self._keeper:
            self._keeper.communicate()
            self._keeper = None
        self._folder.cleanup()


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2] or "it printed nothing"


def _find_home() -> Path | None:
    named = os.environ.get("WEBOTS_HOME")
    on_path = shutil.which("webots")
    homes = [named] if named else [*USUAL_HOMES, on_path and Path(on_path).resolve().parent]
    return next((Path(home) for home in homes if home and Path(home, "webots").is_file()), None)


def _environment(home: Path | None) -> dict[str, str]:
    """Return the environment of both Webots and its controller."""
    named = str(home or os.environ.get("WEBOTS_HOME", ""))
    library = Path(named, "lib", "controller", "python")
    if not ((named and library.is_dir()) or importlib.util.find_spec("controller")):
        problem = f"cannot be loaded from {named}" if named else "is not installed"
        raise RobotError(
            f"Webots {problem}: get {RELEASE} from https://cyberbotics.com and set WEBOTS_HOME "
            "to its folder, or use the built-in simulator, backend sim"
        )
    # The library looks for the socket here, and Webots by itself would put it in TMPDIR.
    sockets = Path.home() / "snap/webots/common/tmp" if "/snap/webots" in named else Path("/tmp")
    sockets.mkdir(parents=True, exist_ok=True)
    paths = filter(None, [named and str(library), os.environ.get("PYTHONPATH")])
    ours = {
        "WEBOTS_HOME": named,
        "WEBOTS_TMPDIR": str(sockets),
        "PYTHONPATH": os.pathsep.join(paths),
    }
    return dict(os.environ) | ours


def _release(home: Path) -> str:
    version = home / "resources" / "version.txt"
    found = version.is_file() and re.search(r"R\d{4}[a-d]", version.read_text("utf-8"))
    return found[0] if found else RELEASE
