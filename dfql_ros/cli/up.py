"""`dfql up`: the node graph, where `ros2 launch` is absent."""

import argparse
import importlib.util
import os
import signal
import subprocess
import sys
import time
from contextlib import closing

from dfql_ros.cli.options import assignments, log
from dfql_ros.errors import InputError, import_extra
from dfql_ros.nodes import graph
from dfql_ros.nodes.graph import Graph, GraphNode
from dfql_ros.nodes.restart_state import REFUSED
from dfql_ros.signals import on_ending_signals

#: The time that a node has to stop the wheels and save, s.
GRACE = 20.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("behaviour", metavar="BEHAVIOUR", help="A name, or package.module:Class.")
    parser.add_argument(
        "values", nargs="*", metavar="NAME:=VALUE", help="Arguments, and any other parameter."
    )
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "arguments:\n" + "\n".join(
        f"  {name:23}{parameter.description}".replace("%", "%%")
        for name, parameter in graph.arguments().items()
        if name != "behaviour"
    )


def run(arguments: argparse.Namespace) -> int:
    if ":=" in arguments.behaviour:
        raise InputError("name the behaviour first, as in `dfql up wall_following speed:=0`")
    signals: list[int] = []
    on_ending_signals(lambda number, _: signals.append(number))
    with closing(
        Graph(assignments(arguments.values) | {"behaviour": arguments.behaviour})
    ) as nodes:
        if not importlib.util.find_spec("rclpy"):
            import_extra("rclpy", "ros")
        log(nodes.first_line)
        running: dict[GraphNode, subprocess.Popen[bytes]] = {}
        viewers = [subprocess.Popen(nodes.rviz)] if nodes.rviz else []
        try:
            running |= {node: _start(nodes, node) for node in nodes.nodes}
            while not signals and nodes.status is None:
                time.sleep(0.05)
                _restart_the_dead(nodes, running)
        finally:
            refused = REFUSED in _end([*running.values(), *viewers])
    return nodes.status or (REFUSED if refused else 0)


def _start(nodes: Graph, node: GraphNode) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-m", f"dfql_ros.nodes.{node.executable}", "--ros-args"]
    command += ["-r", f"__ns:={nodes.namespace}", "--params-file", node.parameter_file]
    log_format = {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{severity}] [{name}]: {message}"}
    # In its own session, a node gets no Ctrl-C while it imports, before it can handle one.
    return subprocess.Popen(
        command, env=log_format | dict(os.environ) | nodes.environment, start_new_session=True
    )


def _restart_the_dead(nodes: Graph, running: "dict[GraphNode, subprocess.Popen[bytes]]") -> None:
    for node, process in list(running.items()):
        if process.poll() is not None and nodes.status is None:
            del running[node]
            restart, line = nodes.after_exit(node.name, process.returncode)
            log(f"dfql: {line}")
            if restart:
                running[node] = _start(nodes, node)


def _end(processes: "list[subprocess.Popen[bytes]]") -> list[int]:
    for process in processes:
        process.terminate()
        process.send_signal(signal.SIGCONT)
    for process in processes:
        try:
            process.wait(GRACE)
        except subprocess.TimeoutExpired:
            process.kill()
    return [process.wait() for process in processes]
