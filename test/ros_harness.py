"""Real nodes as processes, and a probe that talks to them, in a DDS domain on this machine.

A test module takes the fixture with `ros = ros_harness.ros`.
"""

import json
import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

pytest.importorskip("rclpy")

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import SetBool, Trigger

import dfql_ros
from dfql_ros.nodes.protocol import decode_report

PATIENCE = 90.0
LOCAL = {"ROS_DOMAIN_ID": str(20 + os.getpid() % 80), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
if os.environ.get("ROS_DISTRO") == "humble":
    LOCAL["ROS_LOCALHOST_ONLY"] = "1"


def command_line(process_id):
    """Return a process's arguments, which are none once it has ended."""
    try:
        return Path(f"/proc/{process_id}/cmdline").read_text().split("\0")[:-1]
    except OSError:
        return []


def resident_megabytes(process_id, key="VmRSS"):
    lines = Path(f"/proc/{process_id}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) / 1024


class Process(subprocess.Popen):
    """A process whose output goes to a file."""

    def __init__(self, command, log, environment):
        self.log_path = log
        with log.open("w") as file:
            super().__init__(
                command,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
                env=environment,
                start_new_session=True,
            )

    @property
    def log(self):
        return self.log_path.read_text()


class Ros:
    """Starts processes in a fresh namespace and ROS home, and ends them when it is closed."""

    def __init__(self, folder):
        os.environ.update(LOCAL)
        os.environ.pop("ROS_STATIC_PEERS", None)
        self.folder = Path(folder)
        self.namespace = f"/test_{uuid.uuid4().hex[:8]}"
        self.environment = os.environ | {
            "ROS_HOME": str(self.folder / "ros_home"),
            "PYTHONPATH": os.pathsep.join(
                [str(Path(dfql_ros.__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
            ),
            "NUMBA_DISABLE_JIT": "1",  # importing numba would double the time of each start
            "OPENBLAS_NUM_THREADS": "1",
        }
        self.processes = []
        self.context = rclpy.Context()
        self.context.init(args=[], initialize_logging=False)
        self.node = rclpy.create_node(
            "probe",
            namespace=self.namespace,
            context=self.context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)

    def run(self, *command):
        log = self.folder / f"process_{len(self.processes)}.log"
        self.processes.append(Process(list(map(str, command)), log, self.environment))
        return self.processes[-1]

    def start(self, executable, *ros_arguments, namespace=None, **parameters):
        """Start one node, as `ros2 run` would."""
        words = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
        words += ["-r", f"__ns:={namespace or self.namespace}", *ros_arguments]
        return self.run(sys.executable, "-m", f"dfql_ros.nodes.{executable}", "--ros-args", *words)

    def up(self, behaviour="wall_following", **arguments):
        """Start the whole graph with `dfql up`."""
        arguments = {"namespace": self.namespace} | arguments
        words = [f"{name}:={value}" for name, value in arguments.items()]
        return self.run(sys.executable, "-m", "dfql_ros", "up", behaviour, *words)

    def until(self, condition, timeout=PATIENCE):
        """Spin until `condition()` is true, and return its value."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            if time.monotonic() > deadline:
                logs = "\n".join(f"--- {p.args}\n{p.log[-3000:]}" for p in self.processes)
                pytest.fail(f"waited {timeout:g} s in vain\n{logs}")
            self.executor.spin_once(0.05)
        return value

    def exit_status(self, process):
        self.until(lambda: process.poll() is not None)
        return process.returncode

    def listen(self, kind, topic, qos=100, convert=lambda message: message):
        """Return a list that fills with a topic's messages while the probe spins."""
        messages = []
        self.node.create_subscription(kind, topic, lambda m: messages.append(convert(m)), qos)
        return messages

    def frames(self, topic="frame"):
        return self.listen(Float64MultiArray, topic, convert=lambda m: decode_report(m.data).frame)

    def steps(self):
        """Return a list that fills with samples of the learner's steps."""
        return self.listen(String, "learner/step", convert=lambda m: json.loads(m.data))

    def drain(self):
        """Take in the messages that have already come."""
        for _ in range(200):
            self.executor.spin_once(0)

    def node_ids(self, graph):
        """Return the process ids of a graph's nodes, by executable."""
        children = Path(f"/proc/{graph.pid}/task/{graph.pid}/children").read_text().split()
        return {
            word.removeprefix("dfql_ros.nodes."): int(child)
            for child in children
            for word in command_line(child)
            if word.startswith("dfql_ros.nodes.")
        }

    def next(self, messages, condition=lambda _: True):
        """Wait for a message that is not yet in the list, and meets the condition."""
        seen = len(messages)
        return self.until(lambda: [m for m in messages[seen:] if condition(m)])[0]

    def diagnostics(self, node):
        """Return a list that fills with one node's DiagnosticStatus."""
        statuses, name = [], f"{self.namespace}/{node}".lstrip("/")
        self.node.create_subscription(
            DiagnosticArray,
            "/diagnostics",
            lambda array: statuses.extend(s for s in array.status if s.name == name),
            100,
        )
        return statuses

    def publisher(self, kind, topic, qos=10):
        """Return a publisher, once someone subscribes to it."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)

        def attempt():
            # A request can go to a killed node that is still listed, so it is sent again.
            future = client.call_async(kind.Request(**fields))
            self.executor.spin_until_future_complete(future, 5.0)
            return future.result()

        response = self.until(attempt)
        self.node.destroy_client(client)
        return response

    def trigger(self, service):
        return self.call(Trigger, service)

    def switch(self, service, on):
        return self.call(SetBool, service, data=on)

    def set_parameter(self, node, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]

    def parameter(self, node, name):
        values = self.call(GetParameters, f"{node}/get_parameters", names=[name]).values
        return parameter_value_to_python(values[0])

    def close(self):
        for process in self.processes:
            process.send_signal(signal.SIGCONT)
            process.terminate()
        for process in self.processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()


@pytest.fixture
def ros(tmp_path):
    harness = Ros(tmp_path)
    yield harness
    harness.close()
