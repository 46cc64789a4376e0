"""Stands in for the Webots program: it loads a world, says where to connect, and stays."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

home = Path(os.environ["WEBOTS_HOME"])
if (home / "broken").exists():
    sys.exit("ERROR: Unable to initialize the rendering system.")
shutil.copy(sys.argv[-1], home / "loaded.wbt")
sockets = os.environ.get("WEBOTS_TMPDIR") or os.environ.get("TMPDIR") or "/tmp"
started = {"pid": os.getpid(), "arguments": sys.argv[1:], "sockets": sockets}
(home / "started.json").write_text(json.dumps(started))
if "--extern-urls" in sys.argv:
    print("ipc://1235/dfql\ntcp://<ip_address>:1235/dfql", flush=True)
time.sleep(600)
