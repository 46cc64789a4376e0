"""The time from a frame to its command at 50 Hz, against a bare rclpy relay; and lockstep's speed.

    python -m benchmarks.ros_latency [--fast]

This process plays the bridge, with the simulator in the loop. The inspector runs beside the
learner, which resumes from some thousands of steps, so that there is something to save.
"""

import argparse
import gc
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
os.environ["NUMBA_DISABLE_JIT"] = "1"

import numpy as np
from geometry_msgs.msg import Twist
from ros_harness import Ros, resident_megabytes
from std_msgs.msg import Float64MultiArray

from dfql_ros.nodes.messages import numbers_message
from dfql_ros.nodes.protocol import Mode, Report, encode_report
from dfql_ros.robots.driver import Command
from dfql_ros.training.config import resolve
from dfql_ros.training.run import Run

PERIOD, WARM_UP = 0.02, 50
RELAY = """
import rclpy
from geometry_msgs.msg import Twist
from std_msgs.msg import Float64MultiArray

rclpy.init()
node = rclpy.create_node("relay")
commands = node.create_publisher(Twist, "cmd_vel", 1)
node.create_subscription(Float64MultiArray, "frame", lambda _: commands.publish(Twist()), 1)
rclpy.spin(node)
"""


def latencies(ros: Ros, seconds: float) -> list[float]:
    """Send frames at 50 Hz, and return the time that each one's command took, ms."""
    robot = Run(resolve({"preset": "paper"})).env.robot
    commands = ros.listen(Twist, "cmd_vel", convert=lambda twist: (time.perf_counter(), twist))
    frames = ros.publisher(Float64MultiArray, "frame", 1)
    gc.freeze()
    times: list[float] = []
    while len(times) < WARM_UP + seconds / PERIOD:
        message = numbers_message(*encode_report(Report(1, Mode.VELOCITY, robot.sense())))
        commands.clear()
        sent = time.perf_counter()
        frames.publish(message)
        while not commands and time.perf_counter() < sent + 1:
            ros.executor.spin_once(1.0)
        if commands:
            arrival, twist = commands[0]
            times.append(1000 * (arrival - sent))
            robot.command(Command(twist.linear.x, twist.angular.z))
        elif len(times) > WARM_UP:
            times.append(1000.0)
        time.sleep(max(0.0, sent + PERIOD - time.perf_counter()))
    return times[WARM_UP:]


def harness(folder: str, fast: bool) -> closing[Ros]:
    ros = Ros(folder)
    ros.environment["NUMBA_DISABLE_JIT"] = "0" if fast else "1"
    return closing(ros)


def lockstep_speed(ros: Ros, rules: Path, steps: int) -> float:
    """Learn in lockstep with all three nodes, and return the simulated seconds per second."""
    graph = ros.up(speed=0, steps=steps, rules=rules, page_port=0)
    samples = ros.steps()
    first, started = ros.next(samples)["steps"], time.perf_counter()
    last = ros.next(samples, lambda sample: sample["steps"] > 0.9 * steps)["steps"]
    speed = (last - first) * 0.1 / (time.perf_counter() - started)
    assert ros.exit_status(graph) == 0, graph.log
    return speed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--fast", action="store_true", help="Let the learner use numba.")
    parser.add_argument("--seconds", type=float, default=10, help="Of each of six rounds.")
    parser.add_argument("--steps", type=int, default=5000, help="To learn in lockstep first.")
    arguments = parser.parse_args()
    results: dict[str, list[float]] = {"bare relay": [], "learning": [], "saving each second": []}
    memory = 0.0
    with tempfile.TemporaryDirectory() as folder:
        rules = Path(folder, "rules.json")
        with harness(folder, arguments.fast) as ros:
            speed = lockstep_speed(ros, rules, arguments.steps)
        for name in [*results, *reversed(results)]:
            with harness(folder, arguments.fast) as ros:
                if name == "bare relay":
                    ros.run(
                        sys.executable, "-c", RELAY, "--ros-args", "-r", f"__ns:={ros.namespace}"
                    )
                else:
                    interval = 1000 if name == "learning" else 1
                    ros.start("learner", rules=rules, save_interval=interval)
                    ros.start("inspector", page_port=0)
                results[name] += latencies(ros, arguments.seconds)
                memory = max(memory, resident_megabytes(ros.processes[0].pid, "VmHWM"))

    floor = np.percentile(results["bare relay"], 99)
    print(f"{'frame to command, ms':22}{'median':>8}{'p99':>8}{'worst':>8}{'p99 / relay':>13}")
    for name, times in results.items():
        median, p99, worst = np.percentile(times, [50, 99, 100])
        print(f"{name:22}{median:8.2f}{p99:8.2f}{worst:8.2f}{p99 / floor:13.2f}")
    print(f"learner's peak memory: {memory:.0f} MB; lockstep: {speed:.0f} times real time")


if __name__ == "__main__":
    main()
