"""The external bridge as a real process, on a mock base that keeps its last command for ever."""

import itertools
import json
import math
import os
import signal
import time

import numpy as np
import pytest

pytest.importorskip("rclpy")

import ros_harness
from geometry_msgs.msg import Twist, TwistStamped
from mock_base import BURGER
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from ros_base import RosBase
from sensor_msgs.msg import LaserScan, Range
from std_msgs.msg import Float64MultiArray

from dfql_ros.robots.driver import STOP, Command, Fault
from dfql_ros.robots.guard import Guard
from dfql_ros.training.rule_file import read_rule_file

pytestmark = [pytest.mark.ros, pytest.mark.slow]

ros = ros_harness.ros


def guards(ros, topic):
    """Return the process ids of the guards that publish on a topic."""
    publishers = ros.node.get_publishers_info_by_topic(f"{ros.namespace}/{topic}")
    names = [publisher.node_name for publisher in publishers]
    return {int(name.rpartition("_")[2]) for name in names if name.startswith("_bridge_guard")}


def spin_on_the_spot(ros, base):
    """Keep asking the bridge to turn the base, and return the timer that does so."""
    publisher = ros.publisher(Float64MultiArray, "wheel_speeds_cmd")
    message = Float64MultiArray(data=[-1.0, 1.0])
    timer = ros.node.create_timer(0.1, lambda: publisher.publish(message))
    ros.until(lambda: base.command != STOP)
    return timer


def test_the_learner_drives_the_base_only_through_the_bridge_and_a_kill_is_survived(ros, tmp_path):
    base, frames, rules = RosBase(ros.node), ros.frames(), tmp_path / "rules.json"
    from_learner = ros.listen(Twist, "bypass")
    bridge = ros.start("external_bridge", robot="turtlebot3")
    # The learner is not told of the backend.
    learner = ros.start("learner", "-r", "cmd_vel:=bypass", robot="turtlebot3", rules=rules)
    ros.until(lambda: sum(frame.applied.linear > 0 and not frame.fault for frame in frames) >= 5)
    assert frames[-1].period == pytest.approx(BURGER.period())

    ros.until(lambda: base.command != STOP)
    bridge.kill()
    ros.until(lambda: base.command == STOP)
    learner.terminate()
    assert ros.exit_status(learner) == 0
    assert read_rule_file(rules).resume

    ros.until(lambda: not guards(ros, "cmd_vel"))
    base.follow(Command(0.0, 0.5))  # as if the guard had been killed too
    ros.start("external_bridge", robot="turtlebot3")
    ros.until(lambda: base.command == STOP)
    assert base.contacts == 0
    assert not from_learner


def test_a_stamped_best_effort_base_is_stopped_on_every_loss_of_control(ros):
    base = RosBase(ros.node, "mux/learner", TwistStamped, qos_profile_sensor_data)
    bypass, statuses = ros.listen(Twist, "cmd_vel"), ros.diagnostics("bridge")
    bridge = ros.start(
        "external_bridge",
        robot="turtlebot3",
        cmd_vel_topic="mux/learner",
    )
    spin_on_the_spot(ros, base).cancel()
    ros.until(lambda: base.command == STOP)

    spin_on_the_spot(ros, base)
    base.scanning = False
    ros.next(statuses, lambda status: status.message == "no messages on scan")
    ros.until(lambda: base.command == STOP and "no messages on scan" in bridge.log)
    base.scanning = True
    ros.until(lambda: base.command != STOP)

    (first,) = ros.until(lambda: guards(ros, "mux/learner"))
    os.kill(first, signal.SIGKILL)
    ros.until(lambda: guards(ros, "mux/learner") - {first} and base.command != STOP)
    bridge.send_signal(signal.SIGSTOP)
    ros.until(lambda: base.command == STOP)
    bridge.send_signal(signal.SIGCONT)
    ros.until(lambda: base.command != STOP)

    ros.switch("bridge/stop", True)
    ros.until(lambda: base.command == STOP)
    ros.switch("bridge/stop", False)
    ros.until(lambda: base.command != STOP)

    bridge.send_signal(signal.SIGTERM)
    assert ros.exit_status(bridge) == 0
    ros.until(lambda: base.command == STOP)
    assert not bypass


@pytest.mark.parametrize("program_ended", [False, True])
def test_a_guard_goes_on_until_it_has_found_the_base(ros, monkeypatch, program_ended):
    monkeypatch.setenv("PYTHONPATH", ros.environment["PYTHONPATH"])
    guard = Guard("-m", "dfql_ros.nodes.guard", f"{ros.namespace}/cmd_vel", "Twist")
    guard.beat(0.0)
    if program_ended:
        guard._socket.close()
    ros.until(lambda: guards(ros, "cmd_vel"))
    time.sleep(1.0)  # longer than all its stops take
    stops = ros.listen(Twist, "cmd_vel")
    ros.until(lambda: stops)
    guard.close()


def test_the_twist_type_is_that_of_the_base_even_one_that_comes_later(ros):
    bridge = ros.start("external_bridge", robot="turtlebot3")
    ros.until(lambda: "no messages on scan" in bridge.log)
    base = RosBase(ros.node, kind=TwistStamped)
    spin_on_the_spot(ros, base)
    ros.node.destroy_subscription(base.subscription)
    base.commands.clear()
    ros.node.create_subscription(Twist, "cmd_vel", base.on_command, 10)
    ros.until(lambda: base.command != STOP)


def test_stamps_reach_the_driver(ros):
    base = RosBase(ros.node)
    base.scan_delay = 1.0
    bridge = ros.start("external_bridge", robot="turtlebot3")
    ros.until(lambda: "scan comes over 0.5 s late" in bridge.log)


def counted(ros, frames, steps):
    """Return the next frames, until the learner has driven in so many with no fault."""
    seen = len(frames)
    ros.until(lambda: sum(f.applied != STOP and not f.fault for f in frames[seen:]) >= steps)
    return frames[seen:]


@pytest.mark.parametrize(("factor", "steps"), [(0.1, 5), (5, 20)])
def test_with_simulated_time_a_step_is_whole_at_any_speed(ros, tmp_path, factor, steps):
    base, frames = RosBase(ros.node, factor=factor), ros.frames()
    options = {"robot": "turtlebot3", "use_sim_time": True, "preset": "paper"}
    graph = ros.up(backend="external", nodes="bridge,learner", **options)
    counted(ros, frames, 1)
    logged = len(graph.log)
    shares = [
        abs(after.odometry.position - before.odometry.position) / (speed * BURGER.period())
        for before, after in itertools.pairwise(counted(ros, frames, steps))
        if (speed := after.applied.linear) and not after.fault
    ]
    assert np.median(shares) == pytest.approx(1, abs=0.4)  # by the wall clock, it would be `factor`
    assert "no frames come" not in graph.log[logged:]
    assert base.contacts == 0


def test_a_run_goes_on_through_a_long_pause_and_a_reset(ros):
    base, frames, statuses = RosBase(ros.node, factor=2), ros.frames(), ros.diagnostics("bridge")
    options = {"robot": "turtlebot3", "use_sim_time": True, "preset": "paper"}
    graph = ros.up(backend="external", nodes="bridge,learner", **options)
    counted(ros, frames, 10)
    base.factor = 0
    for _ in range(12):  # seconds, which is longer than a real robot may be silent
        ros.next(statuses, lambda status: status.message == "/clock is paused")
    assert base.command == STOP  # in case it is only the clock that stands
    base.factor = 2
    counted(ros, frames, 10)
    base.restart()
    after = counted(ros, frames, 10)
    assert any(frame.reset for frame in after)
    assert Fault.REBOOTED not in {frame.fault for frame in frames}
    assert "next_episode" not in graph.log


@pytest.mark.parametrize("whole_group", [False, True], ids=["dfql up", "ros2 launch"])
def test_a_suspended_graph_stops_the_base_and_then_goes_on(ros, whole_group):
    base, frames = RosBase(ros.node), ros.frames()
    graph = ros.up(backend="external", robot="turtlebot3", preset="paper", nodes="bridge,learner")
    counted(ros, frames, 3)
    ros.until(lambda: base.command != STOP)
    suspended = [graph.pid, *(ros.node_ids(graph).values() if whole_group else ())]
    try:
        for process in suspended:
            os.kill(process, signal.SIGSTOP)
        ros.until(lambda: base.command == base.speed == STOP)
        stood_at = base.pose
        until = base.time + (11 if whole_group else 2)  # longer than a robot may be silent
        ros.until(lambda: base.time > until)
    finally:
        for process in suspended:
            os.kill(process, signal.SIGCONT)
    assert base.pose == stood_at
    counted(ros, frames, 3)


def test_range_topics_are_read_and_wrong_types_are_named(ros):
    topics = [f"ps{index}" for index in range(8)]
    publishers = [ros.node.create_publisher(Range, topic, 1) for topic in topics]
    message = Range(min_range=0.005, max_range=0.07, range=0.03)
    ros.node.create_timer(0.1, lambda: [publisher.publish(message) for publisher in publishers])
    wrong_base = ros.node.create_subscription(TwistStamped, "cmd_vel", print, 1)
    wrong_odometry = ros.node.create_publisher(Twist, "odom", 1)
    frames = ros.frames()
    bridge = ros.start(
        "external_bridge",
        robot="epuck",
        range_topics=",".join(topics),
        enable_stamped_cmd_vel=False,
    )
    ros.until(lambda: "cmd_vel is read as geometry_msgs/msg/TwistStamped" in bridge.log)
    assert "set enable_stamped_cmd_vel:=true" in bridge.log
    ros.node.destroy_subscription(wrong_base)
    ros.until(
        lambda: "odom carries geometry_msgs/msg/Twist, but the bridge needs Odo" in bridge.log
    )
    assert ros.next(frames).fault == Fault.LINK
    ros.node.destroy_publisher(wrong_odometry)
    odometry = ros.node.create_publisher(Odometry, "odom", 1)
    ros.node.create_timer(0.1, lambda: odometry.publish(Odometry()))
    ros.next(frames, lambda frame: math.isclose(frame.ranges[2], 0.018, abs_tol=1e-4))


def test_a_robot_that_cannot_see_behind_says_why_it_does_not_reverse(ros, tmp_path):
    ahead = {**BURGER.document, "sensors": BURGER.document["sensors"][:8]}
    (tmp_path / "mine.yaml").write_text(json.dumps(ahead))
    base, statuses = RosBase(ros.node), ros.diagnostics("bridge")
    ros.start("external_bridge", robot=tmp_path / "mine.yaml")
    publisher = ros.publisher(Float64MultiArray, "wheel_speeds_cmd")
    ros.node.create_timer(0.1, lambda: publisher.publish(Float64MultiArray(data=[-1.0, -1.0])))
    ros.next(statuses, lambda status: "does not reverse" in status.message)
    assert set(base.commands) == {STOP}


def test_a_bad_topic_name_is_refused_in_one_line(ros):
    bridge = ros.start("external_bridge", robot="turtlebot3", scan_topic="my-scan")
    assert ros.exit_status(bridge) == 2
    assert "'my-scan' is not a valid topic name" in bridge.log
    assert "Traceback" not in bridge.log


def test_the_simulated_turtlebot3_publishes_its_scan(ros):
    scans = ros.listen(LaserScan, "scan", qos_profile_sensor_data)
    ros.start("sim_bridge", robot="turtlebot3")
    scan = ros.next(scans)
    assert len(scan.ranges) == 360
    assert scan.ranges[90] == pytest.approx(0.2, abs=0.03)
