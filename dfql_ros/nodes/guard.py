"""The guard process of an external base, which stops it on its own command topic."""

import os
import signal
import sys

import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.signals import SignalHandlerOptions

from dfql_ros.robots.guard import watch

#: A best-effort base acknowledges nothing, and drops what a departed publisher sent.
STOPS = 12


def main(topic: str, kind: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # already while ROS starts
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(
        f"_bridge_guard_{os.getpid()}", enable_rosout=False, start_parameter_services=False
    )
    stop = TwistStamped() if kind == TwistStamped.__name__ else Twist()
    publisher = node.create_publisher(type(stop), topic, 1)

    def send_stop(_: object) -> bool:
        if isinstance(stop, TwistStamped):
            stop.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(stop)
        return bool(publisher.get_subscription_count())  # a young guard may not have found it yet

    watch(send_stop, STOPS)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
