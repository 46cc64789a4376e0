"""The nodes as processes: their topics, services and parameters."""

import json
import math
import signal

import pytest

pytest.importorskip("rclpy")

import ros_harness
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, LaserScan, Range
from std_msgs.msg import Bool, Float64, Float64MultiArray, Int32, String, UInt16MultiArray

from dfql_ros.nodes.base import LATCHED, OK
from dfql_ros.robots.driver import STOP
from dfql_ros.training.rule_file import parse_rule_file, read_rule_file
from dfql_ros.training.run import train

pytestmark = [pytest.mark.ros, pytest.mark.slow]

ros = ros_harness.ros


def test_three_nodes_publish_answer_and_take_parameters(ros, tmp_path):
    rules = tmp_path / "rules.json"
    nodes = [
        ros.start("sim_bridge", speed=2),
        ros.start("learner", rules=rules, learning_rate="1e-3", save_interval=10),
        ros.start("inspector", page_port=0),
    ]
    topics = {
        "ir/raw": UInt16MultiArray,
        "ir/range_7": Range,
        "odom": Odometry,
        "joint_states": JointState,
        "ground_truth": Float64MultiArray,
        "/clock": Clock,
        "learner/reward": Float64,
        "learner/td_error": Float64,
        "learner/exploring": Bool,
        "learner/rule_count": Int32,
    }
    heard = {topic: ros.listen(kind, topic) for topic, kind in topics.items()}
    statuses = ros.diagnostics("learner")
    ros.until(lambda: all(heard.values()))
    assert len(heard["ir/raw"][0].data) == 8
    assert heard["odom"][0].child_frame_id == f"{ros.namespace[1:]}/base_link"
    assert ros.next(statuses, lambda status: status.level == OK).message == "learning"

    text = ros.next(ros.listen(String, "learner/rule_base", LATCHED)).data
    assert parse_rule_file(text, "topic").task == "wall_following"
    ros.until(lambda: "IF" in ros.trigger("inspector/rules").message)
    assert ros.trigger("learner/next_episode").success
    assert json.loads(ros.next(ros.listen(String, "learner/episode", LATCHED)).data)["episode"] == 1

    assert ros.parameter("learner", "learning_rate") == 0.001
    assert ros.set_parameter("learner", "exploration", 0).successful
    assert "expected" in ros.set_parameter("learner", "learning_rate", -1.0).reason
    assert not ros.set_parameter("learner", "seed", 3).successful
    assert ros.trigger("learner/save").success
    assert read_rule_file(rules).parameters["exploration"] == 0.0

    for node in nodes:
        node.send_signal(signal.SIGINT)
    assert [ros.exit_status(node) for node in nodes] == [0, 0, 0]
    assert not any("Traceback" in node.log for node in nodes)
    assert f"{rules}: new rule file" in nodes[1].log.splitlines()[0]


def test_lockstep_learns_exactly_what_a_headless_run_does(ros, tmp_path):
    values = {"seed": 4, "preset": "paper", "task.episode_steps": 200}
    graph = ros.up(speed=0, steps=500, rules=tmp_path / "rules.json", page_port=0, **values)
    assert ros.exit_status(graph) == 0
    log = read_rule_file(tmp_path / "rules.json").state("log")
    assert log["steps"] == 500
    for learned, expected in zip(log["finished"], train(values, 400).log.finished, strict=True):
        assert learned == pytest.approx(expected)
    assert "step 500" in graph.log


def test_two_robots_run_side_by_side_each_with_its_own_rule_file(ros):
    graphs = {
        robot: ros.up(
            namespace=f"{ros.namespace}/{robot}",
            robot=robot,
            speed=0,
            steps=60,
            nodes="bridge,learner",
        )
        for robot in ("khepera1", "epuck")
    }
    assert [ros.exit_status(graph) for graph in graphs.values()] == [0, 0]
    for robot in graphs:
        (path,) = ros.folder.glob(f"ros_home/dfql_ros/*/{robot}/*.json")
        saved = read_rule_file(path)
        assert (saved.parameters["robot"], saved.state("log")["steps"]) == (robot, 60)


def test_learning_is_switched_on_and_off_at_run_time(ros, dfql, tmp_path):
    rules = tmp_path / "rules.json"
    dfql("train", "wall_following", "--steps", 100, "--out", rules)
    before = rules.read_bytes()
    ros.start("sim_bridge", speed=0)
    learner = ros.start("learner", rules=rules, learning="false", save_interval=0.01)
    steps = ros.steps()
    ros.next(steps, lambda step: step["steps"] > 30)
    assert not ros.trigger("learner/save").success
    assert rules.read_bytes() == before

    assert ros.set_parameter("learner", "learning", True).successful
    ros.next(steps, lambda step: step["learning"] and step["steps"] > 130)
    assert ros.set_parameter("learner", "learning", False).successful
    learned = []
    for _ in range(2):
        now = ros.next(steps, lambda step: not step["learning"])["steps"]
        ros.next(steps, lambda step, now=now: step["steps"] > now + 30)
        assert ros.trigger("learner/save").success
        learned.append(read_rule_file(rules).resume["learner"])
    assert learned[0] == learned[1] != parse_rule_file(before, "").resume["learner"]
    assert "Traceback" not in learner.log


def test_a_refused_atomic_set_changes_nothing(ros, dfql, tmp_path):
    rules = tmp_path / "saved" / "rules.json"
    dfql("train", "wall_following", "--steps", 100, "--out", rules)
    before = rules.read_bytes()
    ros.start("sim_bridge", speed=0)
    learner = ros.start("learner", rules=rules, learning="false", save_interval=0.01)
    steps = ros.steps()
    both = [Parameter("learning", value=True), Parameter("learning_rate", value=7.0)]
    request = {"parameters": [parameter.to_parameter_msg() for parameter in both]}
    answer = ros.call(SetParametersAtomically, "learner/set_parameters_atomically", **request)
    assert "learning_rate: 7.0 is not allowed" in answer.result.reason
    now = ros.next(steps)["steps"]
    assert not ros.next(steps, lambda step: step["steps"] > now + 200)["learning"]
    assert ros.parameter("learner", "learning") is False
    learner.terminate()
    assert ros.exit_status(learner) == 0
    assert (list(rules.parent.iterdir()), rules.read_bytes()) == ([rules], before)


def test_text_drives_the_robot_and_is_never_saved_over(ros, dfql, tmp_path):
    text = tmp_path / "mine.rules"
    dfql(
        "train", "wall_following", "--steps", 5, "--out", tmp_path / "a.json", "--learner", "fixed"
    )
    text.write_text(printed := dfql("rules", tmp_path / "a.json"))
    ros.up(rules=text, learning="false", speed=0, nodes="bridge,learner")
    ros.next(ros.steps(), lambda step: step["steps"] > 30)
    assert "never overwritten" in ros.set_parameter("learner", "learning", True).reason
    assert text.read_text() == printed


def test_a_lidar_robot_publishes_scans_and_takes_stamped_twists_and_wheel_speeds(ros):
    ros.start("sim_bridge", robot="turtlebot3", speed=4, enable_stamped_cmd_vel="true")
    frames, scans = ros.frames(), ros.listen(LaserScan, "scan")
    assert len(ros.next(scans).ranges) == 360
    twist = TwistStamped()
    twist.twist.angular.z = 0.5
    ros.publisher(TwistStamped, "cmd_vel").publish(twist)
    ros.next(frames, lambda frame: frame.applied.angular == 0.5)
    wheels = ros.publisher(Float64MultiArray, "wheel_speeds_cmd")
    wheels.publish(Float64MultiArray(data=[1.0, -1.0]))
    ros.next(frames, lambda frame: frame.applied.angular == pytest.approx(-2 * 0.033 / 0.16))
    wheels.publish(Float64MultiArray(data=[math.nan, 1.0]))
    ros.next(frames, lambda frame: frame.requested == STOP)


def test_a_goal_is_transformed_from_a_known_frame_and_refused_from_another(ros):
    ros.start("sim_bridge", behaviour="goal_seeking", speed=2)
    learner = ros.start("learner", behaviour="goal_seeking", **{"task.starts": "arena"})
    steps, goals = ros.steps(), ros.publisher(PoseStamped, "goal_pose")
    first = ros.next(steps)

    def send(frame, x, y):
        message = PoseStamped()
        message.header.frame_id, message.pose.position.x, message.pose.position.y = frame, x, y
        goals.publish(message)

    send("camera", 0.1, 0.1)
    ros.until(lambda: "unknown frame 'camera'" in learner.log)
    send("map", 1.7e308, 1.7e308)
    ros.until(lambda: "is not finite, or beyond" in learner.log)
    send("map", 50.0, 0.1)
    ros.until(lambda: "not on the arena's free floor" in learner.log)
    assert ros.next(steps)["goal"] == first["goal"]
    send(f"{ros.namespace}/odom", 0.0, 0.0)  # odometry began at the arena's start
    start = train({"behaviour": "goal_seeking"}, 1).task.arena.start
    ros.next(steps, lambda step: step["goal"] == pytest.approx(start[:2], abs=0.005))


def test_the_pose_comes_from_a_remapped_source_whose_silence_stops_the_robot(ros):
    ros.start("sim_bridge", behaviour="optimum_path")
    ros.start("learner", "-r", "odom:=tracker", behaviour="optimum_path")
    steps, frames, statuses = ros.steps(), ros.frames(), ros.diagnostics("learner")
    tracker, pose = ros.publisher(Odometry, "tracker"), Odometry()
    pose.pose.pose.position.x = 7.0
    timer = ros.node.create_timer(0.05, lambda: tracker.publish(pose))
    before = ros.next(steps, lambda step: step["steps"] > 3)
    assert before["odometry"] == [7.0, 0.0, 0.0]
    pose.pose.pose.position.x = 7.1
    assert ros.next(steps, lambda step: step["odometry"][0] == 7.1)["state"] != before["state"]
    timer.cancel()
    ros.next(statuses, lambda status: "no Odometry comes on" in status.message)
    ros.next(frames, lambda frame: frame.requested == STOP)


def test_the_bridge_publishes_its_frames_on_tf(ros):
    messages = pytest.importorskip("tf2_msgs.msg")
    ros.start("sim_bridge")
    moving = ros.listen(messages.TFMessage, "/tf")
    fixed = ros.listen(messages.TFMessage, "/tf_static", LATCHED)
    ros.until(lambda: moving and fixed)
    assert moving[0].transforms[0].child_frame_id == f"{ros.namespace[1:]}/base_link"
    assert len(fixed[0].transforms) == 8


def test_steps_count_behind_a_velocity_smoother(ros):
    """As Nav2's does, it sends at its own rate, and moves each speed towards the last command."""
    targets, speed = ros.listen(Twist, "unsmoothed"), Twist()
    smoothed = ros.node.create_publisher(Twist, "cmd_vel", 10)

    def smooth():
        target = targets[-1] if targets else Twist()
        speed.linear.x += min(max(target.linear.x - speed.linear.x, -0.025), 0.025)
        speed.angular.z += min(max(target.angular.z - speed.angular.z, -0.16), 0.16)
        smoothed.publish(speed)

    ros.node.create_timer(0.05, smooth)
    frames, rewards = ros.frames(), ros.listen(Float64, "learner/reward")
    ros.start("sim_bridge", robot="turtlebot3")
    ros.start("learner", "-r", "cmd_vel:=unsmoothed", robot="turtlebot3", preset="paper")
    ros.until(lambda: rewards)
    first = len(frames)
    ros.until(lambda: len(frames) >= first + 25)
    assert sum(not frame.fault for frame in frames[first:]) >= 20
