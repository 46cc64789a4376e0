"""An installation of Webots that is made of the two stand-ins in this folder."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


class Installation:
    def __init__(self, home):
        self.home = home
        (library := home / "lib/controller/python").mkdir(parents=True)
        for name in ("controller.py", "walls.py"):
            shutil.copy(HERE / name, library)
        (home / "resources").mkdir()
        (home / "resources/version.txt").write_text("R2023b\n")
        (home / "webots").write_text(f'#!/bin/sh\n"{sys.executable}" "{HERE}/webots.py" "$@"\n')
        (home / "webots").chmod(0o755)

    @property
    def started(self):
        return json.loads((self.home / "started.json").read_text())

    @property
    def running(self):
        try:
            return ") Z " not in Path(f"/proc/{self.started['pid']}/stat").read_text()
        except OSError:
            return False


@pytest.fixture
def webots(tmp_path, monkeypatch):
    installation = Installation(tmp_path / "my webots")
    monkeypatch.setenv("WEBOTS_HOME", str(installation.home))
    monkeypatch.setenv("DISPLAY", "unused")
    monkeypatch.setenv("WEBOTS_CONTROLLER_URL", "")
    monkeypatch.setenv("PYTHONPATH", str(HERE.parents[1]), prepend=os.pathsep)
    return installation
