"""The one description of the node graph, for the launch files and for `dfql up`."""

import json
import os
import re
import shutil
import signal
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dfql_ros.errors import InputError, check_name
from dfql_ros.files import config_folder
from dfql_ros.inspection.settings import InspectorSettings
from dfql_ros.nodes.configs import bridge_config
from dfql_ros.nodes.restart_state import (
    REFUSED,
    RUN_FOLDER,
    SUPERVISOR,
    RestartState,
    restart_state,
)
from dfql_ros.nodes.settings import NODE_PARAMETERS, NODE_SETTINGS, ROS_PARAMETERS, GraphSettings
from dfql_ros.nodes.store import Store
from dfql_ros.parameters import Parameter, build, parameters_of, read_parameter_file, values_of
from dfql_ros.training.config import Setup, robot_of

#: A node that crashes so many times within so many seconds is not restarted.
CRASHES, CRASH_WINDOW = 5, 60.0


class GraphNode(NamedTuple):
    name: str
    executable: str
    parameter_file: str


def arguments() -> dict[str, Parameter]:
    """Return the graph's arguments. A learner's or a task's parameters may be given too."""
    return parameters_of(Setup) | NODE_PARAMETERS | parameters_of(GraphSettings)


class Graph:
    """The nodes to start, with everything checked, and what to do when one of them exits."""

    def __init__(self, given: Mapping[str, str]) -> None:
        given = {name: value for name, value in given.items() if value != ""}
        own = build(GraphSettings, given)
        self.namespace = checked_namespace(own.namespace)
        values = given
        if own.params_file:
            values = read_parameter_file(own.params_file, NODE_SETTINGS, self.namespace) | given
        own = build(GraphSettings, values)
        for name in (*parameters_of(GraphSettings), *ROS_PARAMETERS):
            values.pop(name, None)
        names = [check_name("node", n.strip(), NODE_SETTINGS) for n in own.nodes.split(",")]
        for kinds in NODE_SETTINGS.values():
            for kind in kinds:
                build(kind, values)
        if "learner" in names:
            store = Store(values, self.namespace, RestartState(None))
            config, _, agent = store.load(values)
            self.first_line = store.describe(config, agent)
            if config.saved:
                values["rules"] = str(store.rules)  # from which the bridge takes its robot too
        else:
            robot_of(bridge_config(values))
            self.first_line = f"starting {own.nodes}; the learner runs elsewhere"
        self.rviz = self._rviz_command(own.use_sim_time) if own.rviz else None

        self._folder = tempfile.TemporaryDirectory(prefix="dfql_ros_")
        self.environment = {RUN_FOLDER: self._folder.name, SUPERVISOR: str(os.getpid())}
        self.environment["OPENBLAS_NUM_THREADS"] = os.environ.get("OPENBLAS_NUM_THREADS", "1")
        self.nodes = [
            GraphNode(
                name,
                f"{build(Setup, values).backend}_bridge" if name == "bridge" else name,
                self._write_parameters(name, values, own.use_sim_time),
            )
            for name in dict.fromkeys(names)
        ]
        #: None while the graph is to go on; then its exit status.
        self.status: int | None = None
        self._crashes: dict[str, list[float]] = defaultdict(list)

    def after_exit(self, name: str, status: int) -> tuple[bool, str]:
        """Return whether to restart a node, and a line that says so. This may set `status`."""
        if status == REFUSED:
            self.status = REFUSED
            return False, f"the {name} cannot go on, for the reason above"
        if name == "learner" and restart_state(name, self._folder.name).get("finished"):
            self.status = 0
            return False, "the learner has made its steps"
        crashed = status > 0 or -status in (signal.SIGSEGV, signal.SIGABRT, signal.SIGILL)
        if crashed:
            self._crashes[name].append(now := time.monotonic())
            if sum(now - then < CRASH_WINDOW for then in self._crashes[name]) >= CRASHES:
                if name != "inspector" or len(self.nodes) == 1:
                    self.status = 1
                return False, f"the {name} keeps crashing, and is not restarted"
        how = "crashed" if crashed else f"died of signal {-status}" if status else "was ended"
        return True, f"the {name} {how}; restarting it"

    def close(self) -> None:
        self._folder.cleanup()

    def _write_parameters(self, node: str, values: dict[str, Any], use_sim_time: bool) -> str:
        if node == "inspector":
            values = values_of(build(InspectorSettings, values))
        # Values stay text for the nodes to convert: ROS has its own idea of `010` and `no`.
        document = {"/**": {"ros__parameters": values | {"use_sim_time": use_sim_time}}}
        path = Path(self._folder.name, f"{node}.yaml")
        path.write_text(json.dumps(document, ensure_ascii=False, indent=1), encoding="utf-8")
        return str(path)

    def _rviz_command(self, use_sim_time: bool) -> list[str]:
        if not (rviz := shutil.which("rviz2")):
            raise InputError("rviz: rviz2 is not on the PATH; install it, and source ROS")
        return [
            *(rviz, "-d", str(config_folder() / "rviz" / "dfql.rviz")),
            *("-f", f"{self.namespace}/odom".lstrip("/")),
            *("--ros-args", "-r", f"__ns:={self.namespace}"),
            *("-p", f"use_sim_time:={str(use_sim_time).lower()}"),
        ]


def checked_namespace(name: str) -> str:
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/|$))*", name, re.ASCII) or len(name) > 200:
        raise InputError(
            f"namespace: '{name}' is not allowed; expected letters, digits and underscores, "
            "not beginning with a digit"
        )
    return "/" + name.strip("/")
