"""Numbers, commands and poses as standard ROS messages."""

import importlib
import math
from typing import Any

from geometry_msgs import msg as geometry
from std_msgs.msg import Float64MultiArray

from dfql_ros.robots.driver import STOP, Command
from dfql_ros.robots.geometry import Pose

try:
    TFMessage: Any = importlib.import_module("tf2_msgs.msg").TFMessage
except ImportError:  # ROS from PyPI lacks it
    TFMessage = None


def numbers_message(*numbers: float) -> Float64MultiArray:
    message = Float64MultiArray()
    message.data.extend(numbers)  # the setter would check each number in Python
    return message


class Velocities:
    """Commands as Twist or as TwistStamped."""

    def __init__(self, node: Any, stamped: bool) -> None:
        self._node = node
        self._stamped = stamped
        self.type = geometry.TwistStamped if stamped else geometry.Twist

    def message(self, command: Command = STOP) -> Any:
        message = self.type()
        twist = message.twist if self._stamped else message
        twist.linear.x, twist.angular.z = map(float, command)
        if self._stamped:
            message.header.stamp = self._node.get_clock().now().to_msg()
            message.header.frame_id = self._node.frame_id("base_link")
        return message

    def read(self, message: Any) -> Command:
        twist = message.twist if self._stamped else message
        return Command(twist.linear.x, twist.angular.z)


def quaternion(heading: float) -> geometry.Quaternion:
    return geometry.Quaternion(z=math.sin(heading / 2), w=math.cos(heading / 2))


def pose_message(pose: Pose) -> geometry.Pose:
    position = geometry.Point(x=float(pose.x), y=float(pose.y))
    return geometry.Pose(position=position, orientation=quaternion(pose.heading))


def pose_from(message: geometry.Pose) -> Pose:
    q = message.orientation
    heading = math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y**2 + q.z**2))
    return Pose(message.position.x, message.position.y, heading)
