"""Eight hours of simulated robot time over ROS, with stale frames, pauses and killed nodes.

    python -m benchmarks.ros_endurance

Nodes are killed in the first half only, so that the second shows whether their memory is flat.
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from ros_harness import Ros, resident_megabytes
from std_msgs.msg import Float64MultiArray

from dfql_ros.episodes import failure_rate
from dfql_ros.training.rule_file import read_rule_file

NODES = ("sim_bridge", "learner", "inspector")
STEPS_AN_HOUR, ROUNDS = 36_000, 48


def replay_stale_frames(ros: Ros) -> None:
    """Record some frames, and send them again when they are out of date."""
    recorded: list[Float64MultiArray] = []
    subscription = ros.node.create_subscription(Float64MultiArray, "frame", recorded.append, 20)
    ros.until(lambda: len(recorded) >= 20)
    ros.node.destroy_subscription(subscription)
    publisher = ros.publisher(Float64MultiArray, "frame")
    for frame in recorded:
        time.sleep(0.01)
        publisher.publish(frame)
    ros.node.destroy_publisher(publisher)


def pause(process_id: int) -> None:
    os.kill(process_id, signal.SIGSTOP)
    time.sleep(0.7)
    os.kill(process_id, signal.SIGCONT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hours", type=float, default=8)
    total = round(parser.parse_args().hours * STEPS_AN_HOUR)
    rng, faults = random.Random(0), Counter[str]()
    with tempfile.TemporaryDirectory() as folder, closing(Ros(folder)) as ros:
        rules = Path(folder, "rules.json")
        graph = ros.up(speed=0, steps=total, rules=rules, page_port=0)
        samples = ros.steps()
        print("hours", *(f"{name + ', MB':>15}" for name in NODES), flush=True)
        for round_ in range(1, ROUNDS):
            while (steps := ros.next(samples)["steps"]) < total * round_ / ROUNDS:
                samples.clear()
            nodes = ros.node_ids(graph)
            if round_ % 6 == 5:
                sizes = (f"{resident_megabytes(nodes[name]):15.1f}" for name in NODES)
                print(f"{steps / STEPS_AN_HOUR:5.1f}", *sizes, flush=True)
            replay_stale_frames(ros)
            if round_ < ROUNDS / 2 and round_ % 2 == 0:
                name = NODES[round_ // 2 % len(NODES)]
                os.kill(nodes[name], signal.SIGKILL)
                faults[f"{name} killed"] += 1
            else:
                pause(nodes[rng.choice(NODES)])
                faults["pauses"] += 1
        while graph.poll() is None:
            time.sleep(1)
        assert graph.returncode == 0, graph.log
        journal = read_rule_file(rules).state("log")
        episodes = [*journal["finished"], journal["current"]]
        print(
            f"{ROUNDS - 1} bursts of stale frames,",
            ", ".join(f"{n}: {c}" for n, c in faults.items()),
        )
        print(
            f"{journal['steps']} steps, {sum(e['contacts'] or 0 for e in episodes)} contacts, "
            f"{failure_rate(episodes[-20:]):.2f} failures per 1000 learner steps at the end, "
            f"{graph.log.count('Traceback')} tracebacks, "
            f"a file of {rules.stat().st_size / 1e6:.1f} MB"
        )


if __name__ == "__main__":
    main()
