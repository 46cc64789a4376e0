"""`dfql check`: find out how a robot with its own ROS driver behaves, and write its profile."""

import argparse
import dataclasses
import importlib.util
import math
import sys
from typing import TYPE_CHECKING, Any

import yaml

from dfql_ros.cli.options import add_assignments, assignments, log
from dfql_ros.errors import RobotError, check_name, import_extra, located
from dfql_ros.files import check_generated, stamped, write_generated
from dfql_ros.nodes.graph import checked_namespace
from dfql_ros.nodes.settings import GraphSettings, SharedSettings
from dfql_ros.parameters import build, parameters_of, values_of
from dfql_ros.robots.external import ExternalSettings
from dfql_ros.robots.profile import Body, Lidar, Profile, load_profile, parse_profile
from dfql_ros.robots.trial_moves import ROOM, TrialMoves
from dfql_ros.signals import on_interruption

if TYPE_CHECKING:
    from dfql_ros.nodes.check import Checker

STAMPED = "enable_stamped_cmd_vel"
PARAMETERS = [*parameters_of(ExternalSettings), STAMPED, "namespace", "use_sim_time"]
HEADER = "# Checked by `dfql check`. Metres, seconds and radians; x is forward and y is left.\n"
#: Higher limits, in m/s^2 and rad/s^2, are beyond what a short run can measure.
HARDEST = 3.0, 30.0
#: For a lidar that claims to have none, as the LDS-02 does, m.
WIDEST_BLIND_ZONE = 0.16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    robot = parser.add_mutually_exclusive_group(required=True)
    robot.add_argument("--robot", help="The profile to start from.")
    robot.add_argument("--radius", help="Or the radius that a robot with a lidar sweeps, m.")
    parser.add_argument("--out", metavar="FILE", help="The profile to write.")
    parser.add_argument("--yes", action="store_true", help="Move the robot without asking.")
    add_assignments(parser, f"One of {', '.join(PARAMETERS)}.")
    parser.epilog = (
        f"First bring the robot up, and put it where it has {ROOM:g} m of room all round, 1 m in "
        "one direction, and a corner in sight."
    )


def run(arguments: argparse.Namespace) -> None:
    given = assignments(arguments.p)
    for name in given:
        check_name("parameter", name, PARAMETERS)
    profile = load_profile(arguments.robot) if arguments.robot else _plain_robot(arguments.radius)
    settings, graph = build(ExternalSettings, given), build(GraphSettings, given)
    twist = build(SharedSettings, given).enable_stamped_cmd_vel if STAMPED in given else None
    namespace = checked_namespace(graph.namespace)
    if arguments.out:
        check_generated(arguments.out)  # now, and not after the measuring
    if not importlib.util.find_spec("rclpy"):
        import_extra("rclpy", "ros")
    from dfql_ros.nodes.check import checking

    with (
        on_interruption(),
        checking(profile, settings, twist, namespace, graph.use_sim_time) as node,
    ):
        log("listening to the robot")
        node.listen()
        print(*node.report(), sep="\n", flush=True)
        if problem := node.problem():
            raise RobotError(problem)
        document = dict(profile.document)
        if not node.driver.odom_topic:
            print("without odometry, the mounting and the braking cannot be measured")
        elif arguments.yes or _agrees():
            document |= _measure(node)
        document |= _heard(node)
    parse_profile("the measured profile", document)
    if arguments.out:
        text = yaml.safe_dump(_as_numbers(document), sort_keys=False, default_flow_style=None)
        write_generated(arguments.out, stamped(HEADER + text, "# {}"))
        print(f"wrote {arguments.out}; name it as the `robot` from now on")


def _plain_robot(radius: str) -> Profile:
    """Return a cautious profile, with a TurtleBot3's sectors."""
    with located("--radius"):
        metres = parameters_of(Body)["radius"].check(radius)
    document = {
        "radius": metres,
        "wheel_base": round(1.5 * metres, 3),
        "max_speed": 0.2,
        "speed_unit": 0.001,
        "reach": round(max(0.2, 2 * metres), 3),
        "sensor_rate": 5,
        "lidar": {"range_max": 12.0},
        "sensors": load_profile("turtlebot3").document["sensors"],
    }
    return parse_profile("the robot", document)


def _agrees() -> bool:
    if not sys.stdin.isatty():
        print("the robot was not moved; add --yes to measure its mounting and its braking")
        return False
    print("May it now turn, and drive half a metre? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _measure(node: "Checker") -> dict[str, Any]:
    node.wait(1.0)  # nothing was heard while the question stood
    node.robot.sense()
    moves = TrialMoves(node.robot, node.wait)
    if stated := node.driver.profile.lidar:
        found = moves.mounting()
        print(f"by its moves, the lidar is {found.describe()}", flush=True)
        if node.link.mounting and not _agree(found, stated):
            raise RobotError("TF has the lidar wrong, and the bridge goes by TF; correct the URDF")
    linear, angular = (
        float(f"{min(*pair):.2g}") for pair in zip(moves.braking(), HARDEST, strict=True)
    )
    print(f"it brakes at {linear:g} m/s^2 and {angular:g} rad/s^2, its delay included")
    return {"acceleration": linear, "turn_acceleration": angular}


def _agree(one: Lidar, other: Lidar) -> bool:
    return one.upside_down == other.upside_down and math.cos(one.heading - other.heading) > 0.95


def _heard(node: "Checker") -> dict[str, Any]:
    driver = node.driver
    rate = min(map(node.rate, driver.sensor_topics))
    document: dict[str, Any] = {"sensor_rate": round(max(rate, 0.5), 1)}
    if lidar := driver.profile.lidar:
        scan = node.scans[-1]
        lidar = dataclasses.replace(
            lidar,
            trims=lidar.trims or driver.scans.ends_moved,
            range_min=round(max(lidar.range_min, scan.range_min or WIDEST_BLIND_ZONE), 3),
            range_max=round(min(lidar.range_max, scan.range_max), 3),
        )
        document["lidar"] = values_of(lidar)
    return document


def _as_numbers(value: Any) -> Any:
    """A profile is read as text, which would be written back in quotes."""
    if isinstance(value, dict):
        return {key: _as_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_as_numbers, value))
    return yaml.safe_load(value) if isinstance(value, str) and value else value
