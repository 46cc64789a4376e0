"""The node graph as a launch description."""

import difflib
import posixpath
from collections.abc import Mapping
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    Shutdown,
)
from launch_ros.actions import Node

from dfql_ros.errors import UserError, check_name
from dfql_ros.nodes.configs import learner_parameter_names
from dfql_ros.nodes.graph import Graph, GraphNode, arguments
from dfql_ros.training.config import SAFETY_PREFIX, SIM_PREFIX, TASK_PREFIX
from launch import LaunchDescription


def launch_description(behaviour: str | None = None) -> LaunchDescription:
    """Describe one behaviour's graph or, given none, that of the argument `behaviour`."""
    fixed = {"behaviour": behaviour} if behaviour else {}
    # An empty default stands for "not given", so that it does not override a parameter file.
    declarations = [
        DeclareLaunchArgument(name, default_value="", description=_description(parameter))
        for name, parameter in arguments().items()
        if name not in fixed
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_start, args=[fixed])])


def _description(parameter: Any) -> str:
    default = str(parameter.default).lower()
    return f"{parameter.description} Unless set: {default}." if default else parameter.description


def _given(context: Any) -> dict[str, str]:
    """Return our launch configurations, among which may be those of a file that includes ours."""
    known = [*arguments(), *learner_parameter_names()]
    typed = [word.partition(":=")[0] for word in context.argv]
    given = {}
    for name, value in context.launch_configurations.items():
        if name in known or name.startswith((SAFETY_PREFIX, SIM_PREFIX, TASK_PREFIX)):
            given[name] = value
        elif name in typed and difflib.get_close_matches(name, known, cutoff=0.75):
            check_name("argument", name, dict.fromkeys(known))
    if pushed := context.launch_configurations.get("ros_namespace"):  # by PushRosNamespace
        given["namespace"] = posixpath.join(pushed, given["namespace"])
    return given


def _start(context: Any, fixed: Mapping[str, str]) -> list[Any]:
    graph = Graph(_given(context) | dict(fixed))
    viewers = [ExecuteProcess(cmd=graph.rviz, output="log")] if graph.rviz else []
    nodes = [_node(graph, node) for node in graph.nodes]
    return [LogInfo(msg=graph.first_line), *nodes, *viewers]


def _node(graph: Graph, node: GraphNode) -> Node:
    def on_exit(event: Any, context: Any) -> list[Any]:
        if context.is_shutdown:
            return []
        # Launch's own respawn would also restart a node that has refused its input.
        restart, line = graph.after_exit(node.name, event.returncode)
        if graph.status:
            raise UserError(line)  # the only way to a non-zero exit
        if graph.status == 0:
            return [Shutdown(reason=line)]
        return [LogInfo(msg=line), *([_node(graph, node)] if restart else [])]

    return Node(
        package="dfql_ros",
        executable=node.executable,
        namespace=graph.namespace,
        parameters=[node.parameter_file],
        additional_env=graph.environment,
        output="screen",
        on_exit=on_exit,
        sigterm_timeout="10",  # time to save
        sigkill_timeout="10",
    )
