"""The rows of docs/faults.md that concern the nodes themselves."""

import os
import signal
from contextlib import suppress

import pytest

pytest.importorskip("rclpy")

import ros_harness
from geometry_msgs.msg import Twist, Vector3
from rosgraph_msgs.msg import Clock

from dfql_ros.robots.driver import STOP, Command, Fault
from dfql_ros.training.rule_file import read_rule_file

pytestmark = [pytest.mark.ros, pytest.mark.slow]

ros = ros_harness.ros


def saved_steps(path):
    return read_rule_file(path).state("log")["steps"]


def goes_on(ros, steps):
    """Wait until the learner has made some more steps of its own."""
    now = ros.next(steps)["steps"]
    return ros.next(steps, lambda step: step["steps"] > now + 2)


def test_the_wheels_stop_when_the_learner_is_killed(ros):
    ros.start("sim_bridge", speed=2)
    learner = ros.start("learner")
    frames = ros.frames()
    ros.next(frames, lambda frame: not frame.fault and frame.applied != STOP)
    learner.kill()
    learner.wait()
    ros.next(frames, lambda frame: frame.fault == Fault.WATCHDOG)
    last_obeyed = [frame for frame in frames if not frame.fault][-1]
    after = [frame for frame in frames if frame.number > last_obeyed.number]
    assert sum(frame.period for frame in after if frame.applied != STOP) <= 0.5 + 0.1
    assert after[-1].applied == STOP


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signalled_learner_sends_a_stop_and_saves(ros, tmp_path, number):
    bridge = ros.start("sim_bridge", speed=2)
    learner = ros.start("learner", rules=tmp_path / "rules.json")
    frames = ros.frames()
    made = goes_on(ros, ros.steps())["steps"]
    learner.send_signal(number)
    assert ros.exit_status(learner) == 0
    assert ros.next(frames, lambda frame: frame.fault == Fault.WATCHDOG).requested == STOP
    assert saved_steps(tmp_path / "rules.json") >= made
    bridge.send_signal(number)
    assert ros.exit_status(bridge) == 0
    assert "Traceback" not in learner.log + bridge.log


def test_each_node_is_restarted_after_each_signal_and_the_run_goes_on(ros):
    graph = ros.up(speed=2, page_port=0)
    steps = ros.steps()
    for name in ("sim_bridge", "learner", "inspector"):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            goes_on(ros, steps)
            if name == "inspector":
                ros.until(lambda: graph.log.count("live page") > graph.log.count("the inspector"))
            old = ros.node_ids(graph)[name]
            os.kill(old, number)
            ros.until(lambda name=name, old=old: ros.node_ids(graph).get(name, old) != old)
            ros.drain()
    goes_on(ros, steps)
    graph.send_signal(signal.SIGINT)
    assert ros.exit_status(graph) == 0
    assert "Traceback" not in graph.log


def test_a_restarted_learner_keeps_its_output_budget_and_settings(ros, dfql, tmp_path):
    rules, output = tmp_path / "rules.json", tmp_path / "output.json"
    dfql("train", "wall_following", "--steps", 20, "--out", rules)
    before = rules.read_bytes()
    graph = ros.up(
        rules=rules, save_to=output, steps=80, speed=2, save_interval=0.1, nodes="bridge,learner"
    )
    ros.until(lambda: output.exists() and saved_steps(output) > 20)
    ros.switch("learner/enable", False)
    ros.set_parameter("learner", "exploration", 0.125)
    ros.until(lambda: "exploration is now 0.125" in graph.log)  # ROS answers before it is applied
    statuses = ros.diagnostics("learner")
    os.kill(ros.node_ids(graph)["learner"], signal.SIGKILL)
    ros.until(lambda: f"resumed from {output}" in graph.log)
    ros.drain()
    ros.next(statuses, lambda status: "disabled" in status.message)
    ros.switch("learner/enable", True)
    assert ros.exit_status(graph) == 0
    assert saved_steps(output) == 100
    assert read_rule_file(output).parameters["exploration"] == 0.125
    assert rules.read_bytes() == before


def test_no_node_outlives_a_killed_dfql_up(ros, tmp_path):
    graph = ros.up(rules=tmp_path / "rules.json", page_port=0)
    made = goes_on(ros, ros.steps())["steps"]
    nodes = ros.node_ids(graph).values()
    graph.kill()
    ros.until(lambda: not any(map(ros_harness.command_line, nodes)))
    assert len(nodes) == 3
    assert saved_steps(tmp_path / "rules.json") >= made


def test_a_node_that_refuses_its_input_ends_the_graph(ros, tmp_path):
    (tmp_path / "taken.json").write_text("mine")
    graph = ros.up(save_to=tmp_path / "taken.json", nodes="bridge,learner")
    assert ros.exit_status(graph) == 2
    assert graph.log.count("did not resume from it") == 1
    assert (tmp_path / "taken.json").read_text() == "mine"


def test_the_emergency_stop_outlives_a_restart_of_the_bridge(ros):
    bridge = ros.start("sim_bridge", speed=2)
    ros.start("learner")
    frames, steps = ros.frames(), ros.steps()
    goes_on(ros, steps)
    ros.switch("bridge/stop", True)
    ros.next(frames, lambda frame: frame.fault == Fault.STOPPED and frame.applied == STOP)
    bridge.kill()
    bridge.wait()
    ros.drain()
    made, _ = steps[-1]["steps"], frames.clear()
    ros.start("sim_bridge", speed=2)
    ros.until(lambda: len(frames) > 10)
    assert {(frame.fault, frame.applied) for frame in frames} == {(Fault.STOPPED, STOP)}
    assert ros.next(steps)["steps"] == made
    ros.switch("bridge/stop", False)
    goes_on(ros, steps)


@pytest.mark.parametrize("speed", [1, 0])
def test_a_teleoperator_wins_and_nothing_is_credited(ros, speed):
    ros.start("sim_bridge", speed=speed)
    ros.start("learner")
    frames, steps = ros.frames(), ros.steps()
    goes_on(ros, steps)
    hand, by_hand = ros.publisher(Twist, "cmd_vel"), Command(0.0, 0.123)
    timer = ros.node.create_timer(0.02, lambda: hand.publish(Twist(angular=Vector3(z=0.123))))
    ros.next(frames, lambda frame: frame.applied == by_hand)
    ros.until(lambda: [frame.applied for frame in frames[-8:]] == [by_hand] * 8)
    assert {frame.fault for frame in frames[-8:]} == {Fault.OVERRIDDEN}
    assert len({step["steps"] for step in steps[-3:]}) == 1
    timer.cancel()
    goes_on(ros, steps)


def test_the_learner_learns_through_a_relay_that_rebuilds_its_twists_and_can_stop_it(ros):
    ros.start("sim_bridge", speed=2)
    ros.start("learner", "-r", "cmd_vel:=wanted")
    frames, steps, relayed = ros.frames(), ros.steps(), ros.publisher(Twist, "cmd_vel")
    relay = ros.node.create_subscription(
        Twist,
        "wanted",
        lambda m: relayed.publish(
            Twist(linear=Vector3(x=m.linear.x), angular=Vector3(z=m.angular.z))
        ),
        10,
    )
    ros.next(steps, lambda step: step["steps"] > 40)
    assert sum(not frame.fault for frame in frames[-30:]) > 20
    ros.node.destroy_subscription(relay)  # as a mux does when it is locked
    assert ros.next(frames, lambda frame: frame.fault == Fault.WATCHDOG).applied == STOP


def test_a_disabled_learner_leaves_cmd_vel_to_others(ros):
    ros.start("sim_bridge", speed=2)
    ros.start("learner")
    frames, steps, twists = ros.frames(), ros.steps(), ros.listen(Twist, "cmd_vel")
    ros.until(lambda: twists)
    ros.switch("learner/enable", False)
    number = ros.next(frames, lambda frame: frame.fault == Fault.WATCHDOG).number
    ros.drain()
    sent = len(twists)
    ros.next(frames, lambda frame: frame.number > number + 10)
    assert (len(twists), twists[-1]) == (sent, Twist())
    ros.switch("learner/enable", True)
    goes_on(ros, steps)
    assert ros.trigger("learner/next_episode").success
    ros.until(lambda: any(frame.reset and frame.number > number for frame in frames))
    goes_on(ros, steps)


def test_a_jumping_clock_and_a_paused_simulator_disturb_nothing(ros):
    bridge = ros.start("sim_bridge", speed=2, use_sim_time="true")
    learner = ros.start("learner", use_sim_time="true")
    steps, statuses = ros.steps(), ros.diagnostics("learner")
    clock = ros.publisher(Clock, "/clock")
    for seconds in (2_000_000_000, 0):
        jump = Clock()
        jump.clock.sec = seconds
        clock.publish(jump)
        goes_on(ros, steps)

    bridge.send_signal(signal.SIGSTOP)
    paused = [ros.next(statuses, lambda s: "no frames come" in s.message) for _ in range(2)]
    assert paused[0].values == paused[1].values
    bridge.send_signal(signal.SIGCONT)
    goes_on(ros, steps)
    assert "Traceback" not in learner.log + bridge.log


def test_a_second_learner_or_bridge_is_refused_by_name_and_moves_nothing(ros, tmp_path):
    first = [ros.start("sim_bridge", speed=2), ros.start("learner")]
    frames, steps = ros.frames(), ros.steps()
    goes_on(ros, steps)
    second = {
        "learner": ros.start("learner", rules=tmp_path / "second.json"),
        "bridge": ros.start("sim_bridge", robot="turtlebot3"),
    }
    for name, node in second.items():
        assert ros.exit_status(node) == 2
        assert f"a second {name}: {ros.namespace}/{name} is already running" in node.log
    goes_on(ros, steps)
    assert [frame.number for frame in frames] == sorted(frame.number for frame in frames)
    assert not (tmp_path / "second.json").exists()
    assert [node.poll() for node in first] == [None, None]


def test_a_second_learner_on_another_computer_is_found_by_discovery(ros, tmp_path):
    first = ros.start("learner")
    ros.next(ros.diagnostics("learner"), lambda status: "no frames come" in status.message)
    ros.environment["ROS_HOME"] = str(tmp_path / "elsewhere")
    second = ros.start("learner")
    assert ros.exit_status(second) == 2
    assert "a second learner" in second.log
    assert first.poll() is None


def test_a_file_that_cannot_be_written_is_reported_and_nothing_is_lost(ros, tmp_path):
    rules = tmp_path / "rules.json"
    ros.start("sim_bridge", speed=2)
    learner = ros.start("learner", rules=rules, save_interval=0.1)
    steps = ros.steps()
    ros.until(rules.exists)
    obstacle = tmp_path / ".rules.json.partial"  # where a save begins
    while not obstacle.is_dir():
        with suppress(FileExistsError):
            obstacle.mkdir()
    ros.until(lambda: "cannot be written" in learner.log)
    made = goes_on(ros, steps)["steps"]
    assert saved_steps(rules) < made
    assert "cannot be written" in ros.trigger("learner/save").message
    obstacle.rmdir()
    ros.until(lambda: saved_steps(rules) >= made)
