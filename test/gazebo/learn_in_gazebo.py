"""Wall following in the real Gazebo. Only `make test-gazebo` runs this; see docs/gazebo.md."""

import os
import queue
from collections import Counter

import numpy as np
import pytest
import ros_harness
from geometry_msgs.msg import TwistStamped
from gz import transport
from gz.msgs import (
    boolean_pb2,
    clock_pb2,
    laserscan_pb2,
    odometry_pb2,
    twist_pb2,
    world_control_pb2,
)
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan

from dfql_ros.episodes import failure_rate
from dfql_ros.robots.arena import load_arena
from dfql_ros.robots.driver import STOP
from dfql_ros.robots.gazebo import world_text
from dfql_ros.robots.profile import load_profile
from dfql_ros.training.rule_file import read_rule_file

ros = ros_harness.ros
BURGER = load_profile("turtlebot3")
ROOM = load_arena("bevelled_room", BURGER)
STEPS = 600


class Gazebo:
    """Starts it, and stands in for `ros_gz_bridge`, which cannot be installed without ROS."""

    def __init__(self, ros, factor):
        (world := ros.folder / "world.sdf").write_text(world_text(BURGER, ROOM, factor))
        os.environ["GZ_PARTITION"] = ros.environment["GZ_PARTITION"] = ros.namespace
        ros.run("gz", "sim", "-s", "-r", "--headless-rendering", world)
        self.node, self.gaps = transport.Node(), []
        self.commands = self.node.advertise("/cmd_vel", twist_pb2.Twist)
        ros.node.create_subscription(TwistStamped, "cmd_vel", self.on_command, 1)
        self.clock = ros.node.create_publisher(Clock, "/clock", 10)
        self.scans = ros.node.create_publisher(LaserScan, "scan", 10)
        self.poses = ros.node.create_publisher(Odometry, "odom", 10)
        self.topics = {
            "/clock": (clock_pb2.Clock, self.on_clock),
            "/scan": (laserscan_pb2.LaserScan, self.on_scan),
            "/odom": (odometry_pb2.Odometry, self.on_odometry),
            "/truth": (odometry_pb2.Odometry, self.on_truth),
        }
        # Gazebo's thread only hands messages over, so that none is relayed after the test.
        self.inbox = queue.SimpleQueue()
        ros.node.create_timer(0.004, self.relay)
        for topic, (kind, relay) in self.topics.items():
            self.node.subscribe(kind, topic, lambda m, relay=relay: self.inbox.put((relay, m)))

    def relay(self):
        while not self.inbox.empty():
            relay, message = self.inbox.get()
            relay(message)

    def control(self, **request):
        """A reply can time out though the request was carried out, so it is not looked at."""
        kinds = world_control_pb2.WorldControl, boolean_pb2.Boolean
        self.node.request("/world/dfql/control", kinds[0](**request), *kinds, 1000)

    def close(self):
        for topic in self.topics:
            self.node.unsubscribe(topic)

    def on_command(self, message):
        twist = twist_pb2.Twist()
        twist.linear.x, twist.angular.z = message.twist.linear.x, message.twist.angular.z
        self.commands.publish(twist)

    def on_clock(self, source):
        message = Clock()
        message.clock.sec, message.clock.nanosec = source.sim.sec, source.sim.nsec
        self.clock.publish(message)

    def on_scan(self, source):
        message = stamped(LaserScan(), source)
        message.angle_min, message.angle_increment = source.angle_min, source.angle_step
        message.range_min, message.range_max = source.range_min, source.range_max
        message.ranges.extend(source.ranges)
        self.scans.publish(message)

    def on_odometry(self, source):
        message = stamped(Odometry(), source)
        pose, turn = message.pose.pose, source.pose.orientation
        pose.position.x, pose.position.y = source.pose.position.x, source.pose.position.y
        pose.orientation.z, pose.orientation.w = turn.z, turn.w
        self.poses.publish(message)

    def on_truth(self, source):
        position = complex(source.pose.position.x, source.pose.position.y)
        self.gaps.append(ROOM.clearance(position) - BURGER.body.radius)


def stamped(message, source):
    stamp = source.header.stamp
    message.header.stamp.sec, message.header.stamp.nanosec = stamp.sec, stamp.nsec
    return message


@pytest.fixture
def start(ros, tmp_path):
    started = []

    def start(factor, **arguments):
        started.append(gazebo := Gazebo(ros, factor))
        ros.until(lambda: gazebo.gaps)
        arguments |= {"backend": "external", "robot": "turtlebot3", "use_sim_time": True}
        return gazebo, ros.up(rules=tmp_path / "rules.json", nodes="bridge,learner", **arguments)

    yield start
    for gazebo in started:
        gazebo.close()


@pytest.mark.parametrize("factor", [0.5, 1, 2])
def test_wall_following_is_learned_with_no_contact(ros, start, tmp_path, factor):
    frames = ros.frames()
    gazebo, graph = start(factor, steps=STEPS, prior="none", **{"task.episode_steps": STEPS // 3})
    ros.until(lambda: graph.poll() is not None, 200 + 2 * STEPS * BURGER.period() / factor)
    assert graph.returncode == 0, graph.log
    log = read_rule_file(tmp_path / "rules.json").state("log")
    episodes = [*log["finished"], log["current"]]
    rates = [round(failure_rate([each])) for each in episodes if each["learner_steps"] > 50]
    lengths = abs(np.diff([frame.odometry.position for frame in frames]))
    faults = Counter(frame.fault.name for frame in frames)
    print(f"\nfactor {factor}: failures in 1000 steps {rates}, frames {dict(faults)}, ", end="")
    print(f"step {np.median(lengths):.4f} m, least gap {min(gazebo.gaps):.3f} m")
    assert min(gazebo.gaps) > 0.001
    assert faults["NONE"] > 0.9 * len(frames)
    assert np.median(lengths) == pytest.approx(BURGER.step, rel=0.15)
    assert rates[-1] < 50  # random actions make about 200


def test_a_run_goes_on_through_a_pause_and_a_reset(ros, start):
    def drives_on():
        seen = len(frames)
        ros.until(lambda: sum(f.applied != STOP and not f.fault for f in frames[seen:]) >= 30)

    frames, statuses = ros.frames(), ros.diagnostics("bridge")
    gazebo, graph = start(2)
    drives_on()
    gazebo.control(pause=True)
    for _ in range(15):
        ros.next(statuses, lambda status: status.message == "/clock is paused")
    gazebo.control(pause=False)
    drives_on()
    gazebo.control(reset={"all": True})
    ros.until(lambda: any(frame.reset for frame in frames))
    drives_on()
    assert "next_episode" not in graph.log
    assert min(gazebo.gaps) > 0.001
