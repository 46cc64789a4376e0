"""What a node needs to know after a restart, and what whoever restarts it needs to know."""

import json
import os
from pathlib import Path
from typing import Any

from dfql_ros.files import user_path, write_atomically

#: Whoever starts the graph gives the nodes a folder for their state, and its process id.
RUN_FOLDER, SUPERVISOR = "DFQL_RUN_FOLDER", "DFQL_SUPERVISOR"
#: The exit status of a node that a restart would not help. Python's own, after a crash, is 1.
REFUSED = 2


def home(namespace: str) -> Path:
    """Return the folder in the ROS home that belongs to a namespace."""
    return user_path(os.environ.get("ROS_HOME") or "~/.ros") / "dfql_ros" / namespace.strip("/")


def node_file(namespace: str, node: str, suffix: str) -> Path:
    """Return a path in the ROS home that only this node, in this DDS domain, uses."""
    return home(namespace) / f".{node}_{os.environ.get('ROS_DOMAIN_ID') or 0}.{suffix}"


class RestartState:
    """A few values in a file or, given no path, in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._values: dict[str, Any] = (
            json.loads(path.read_bytes()) if path and path.exists() else {}
        )

    def get(self, name: str, default: Any = None) -> Any:
        return self._values.get(name, default)

    def write(self, **values: object) -> None:
        if self._values | values != self._values:
            self._values |= values
            if self.path:
                write_atomically(self.path, json.dumps(self._values))


def restart_state(node: str, folder: str | None = None) -> RestartState:
    """Return a node's state in this run of the graph. A node started by hand keeps none."""
    folder = folder or os.environ.get(RUN_FOLDER)
    return RestartState(Path(folder, f"{node}.json") if folder else None)
