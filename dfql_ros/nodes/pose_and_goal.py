"""Where the robot is, from a better source than its wheels, and where it is told to go."""

import math
from collections.abc import Callable

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data

from dfql_ros.errors import InputError, check_name
from dfql_ros.nodes.base import Node
from dfql_ros.nodes.conductor import Conductor
from dfql_ros.nodes.messages import pose_from
from dfql_ros.nodes.protocol import Mode, Report
from dfql_ros.robots.driver import Fault
from dfql_ros.robots.geometry import Pose

#: A pose source that has been silent for so long leaves the robot blind, s.
POSE_TIMEOUT = 0.5
#: No place is farther from the origin, in m, even in a frame that spans the Earth.
FARTHEST = 1e8


class PoseAndGoalInputs:
    def __init__(
        self,
        node: Node,
        conductor: Conductor,
        pose_topic: str,
        own_map: bool,
        now: Callable[[], float],
    ) -> None:
        """A robot with an `own_map` has a frame `map` that need not be the arena's."""
        self.node, self._own_map, self._now = node, own_map, now
        self.conductor = conductor
        remapped = node.resolve_topic_name("odom")
        if not pose_topic and remapped != node.resolve_topic_name("odom", only_expand=True):
            pose_topic = remapped
        self.pose_topic = pose_topic
        self.pose: Pose | None = None
        self.pose_frame = node.frame_id("odom")
        self.arrival = -math.inf
        if pose_topic:
            node.create_subscription(Odometry, pose_topic, self._on_pose, qos_profile_sensor_data)
        if conductor.behaviour.goal is not None:
            node.create_subscription(PoseStamped, "goal_pose", self._on_goal, 1)

    @property
    def silent(self) -> bool:
        return bool(self.pose_topic) and self._now() - self.arrival > POSE_TIMEOUT

    def locate(self, report: Report) -> Report | None:
        """Return a report with the source's pose, or None while there has never been one."""
        if not self.pose_topic:
            return report
        if self.pose is None:
            return None
        fault = report.frame.fault
        if self.silent and fault in (Fault.NONE, Fault.WATCHDOG, Fault.OVERRIDDEN):
            fault = Fault.BLIND
        return report._replace(frame=report.frame._replace(odometry=self.pose, fault=fault))

    def _on_pose(self, message: Odometry) -> None:
        pose = pose_from(message.pose.pose)
        if math.hypot(*pose) < FARTHEST:
            self.pose, self.pose_frame = pose, message.header.frame_id
            self.arrival = self._now()

    def _on_goal(self, message: PoseStamped) -> None:
        try:
            goal = self._goal_in_arena(message)
        except InputError as error:
            self.node.get_logger().error(f"goal_pose refused: {error}")
            return
        self.conductor.set_goal(goal)
        self.node.get_logger().info(f"new goal: ({goal.real:.3f}, {goal.imag:.3f}) in the arena")

    def _goal_in_arena(self, message: PoseStamped) -> complex:
        report, pilot = self.conductor.report, self.conductor.pilot
        frames = {"": Pose(), "arena": Pose()}
        if report:
            frames[self.pose_frame] = pilot.anchor
            frames[self.node.frame_id("base_link")] = pilot.senses.pose
            if report.mode == Mode.RELAY:  # its driver's frames need not have the namespace
                frames.setdefault("odom", pilot.anchor)
        if not self._own_map:
            frames.setdefault("map", Pose())
        origin = frames[check_name("frame", message.header.frame_id.lstrip("/"), frames)]
        x, y = message.pose.position.x, message.pose.position.y
        if not math.hypot(x, y) < FARTHEST:
            raise InputError(f"({x:g}, {y:g}) is not finite, or beyond {FARTHEST:g} m")
        goal = origin.compose(Pose(x, y)).position
        if report and report.frame.simulated and pilot.behaviour.arena.clearance(goal) <= 0:
            raise InputError(f"({goal.real:.3f}, {goal.imag:.3f}) is not on the arena's free floor")
        return goal
