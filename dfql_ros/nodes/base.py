"""What every node shares: parameters, diagnostics, signals, and being the only one of its name."""

import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import rclpy
import rclpy.node
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from filelock import FileLock, Timeout
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from dfql_ros.errors import InputError, UserError, located
from dfql_ros.nodes.restart_state import REFUSED, SUPERVISOR, node_file
from dfql_ros.nodes.settings import ROS_PARAMETERS
from dfql_ros.parameters import Parameter, build, parameters_of
from dfql_ros.signals import on_ending_signals

T = TypeVar("T")

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
#: A new node looks for a namesake for so long before it acts, and gives way to one until, s.
LOOK_AROUND, NEWCOMER = 0.9, 5.0
#: Routine jobs are done, and signals noticed, at least this often, s.
HOUSEKEEPING = 0.25


class Node(rclpy.node.Node):
    """A node that is built in two parts, so that `close` follows even a failed `start`."""

    #: Whether two nodes of this name would both drive the robot.
    exclusive = True

    def __init__(self, name: str) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        #: The parameters that were given to this node, unchecked, by name.
        self.given: dict[str, Any] = {
            name: parameter.value
            for name, parameter in self.get_parameters_by_prefix("").items()
            if not name.startswith((*ROS_PARAMETERS, "qos_overrides."))
        }
        for name in self.given:
            self.undeclare_parameter(name)
        #: No namesake has turned up. Nothing may move until then.
        self.alone = not self.exclusive
        self.namesake_since: float | None = None
        #: Set this to end the node.
        self.finished = False
        #: The live parameters, with their values as last applied.
        self._live: dict[str, tuple[Parameter, Any]] = {}
        self._set_since = False
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._born = time.monotonic()
        self._parent = os.getppid()
        self._diagnostics = self.side_publisher(DiagnosticArray, "/diagnostics")
        self.add_on_set_parameters_callback(self._on_set_parameters)
        self._diagnosed_at = self._looked_at = self._born
        self._housekeeping = self.every(HOUSEKEEPING, self.keep_house)

    def claim_name(self) -> None:
        """Refuse a namesake on this computer at once; discovery, which is slow, finds others."""
        self._lock = FileLock(node_file(self.get_namespace(), self.get_name(), "lock"))
        try:
            Path(self._lock.lock_file).parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(timeout=0)
        except Timeout:
            raise self._second() from None
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}; set ROS_HOME") from None

    def start(self) -> None:
        """Check the parameters, and make the topics and services."""

    def close(self) -> None:
        """Stop the wheels and save. Called on every way out, while publishing still works."""

    def diagnose(self) -> tuple[bytes, str, Mapping[str, object]]:
        """Return OK, WARN or ERROR, a line that says why, and some figures."""
        return OK, "running", {}

    def check_parameter(self, name: str, value: Any) -> None:
        """Raise InputError if a live parameter cannot take this value just now. Change nothing."""

    def apply_parameter(self, name: str, value: Any) -> None:
        """Put a live parameter's new value to use, once ROS has accepted it."""

    def after_callback(self) -> None:
        self.apply_parameters()

    def apply_parameters(self) -> None:
        """Follow the values that were set. Humble has no callback for that, so the spin does it."""
        if not self._set_since:
            return
        self._set_since = False
        for name, (parameter, before) in self._live.items():
            if (value := parameter.check(self.get_parameter(name).value)) != before:
                try:
                    self.apply_parameter(name, value)
                    self._live[name] = parameter, value
                except InputError as error:  # what was checked has changed since
                    self.get_logger().error(f"{name} stays {before}: {error}")
                    self.set_parameters([rclpy.Parameter(name, value=before)])

    def settings(self, kind: type[T]) -> T:
        """Make a settings object from the given parameters, and declare them."""
        settings = build(kind, self.given)
        self.declare(settings)
        return settings

    def declare(self, settings: Any, prefix: str = "", only: Collection[str] = ()) -> None:
        """Declare a settings object's values. Only the live ones can be set."""
        for name, parameter in parameters_of(settings).items():
            if only and name not in only:
                continue
            descriptor = ParameterDescriptor(
                description=parameter.description,
                additional_constraints=parameter.allowed,
                read_only=not parameter.live,
                dynamic_typing=True,  # or ROS would refuse 10 where it expects 10.0
            )
            value = getattr(settings, name)
            self.declare_parameter(prefix + name, value, descriptor, ignore_override=True)
            if parameter.live:
                self._live[prefix + name] = parameter, value

    def every(self, period: float, callback: Callable[[], None]) -> Any:
        """Return a timer on the steady clock, which neither jumps nor pauses."""
        return self.create_timer(period, callback, clock=self._steady)

    @property
    def uses_sim_time(self) -> bool:
        return bool(self.get_parameter("use_sim_time").value)

    def ros_time(self) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9)

    @property
    def supervisor_suspended(self) -> bool:
        """Whether `dfql up` has had a Ctrl-Z, which does not reach its nodes."""
        with suppress(KeyError, OSError):
            status = Path("/proc", os.environ[SUPERVISOR], "stat").read_bytes()
            return status.rpartition(b") ")[2].startswith(b"T")
        return False

    def side_publisher(self, kind: type, topic: str, qos: Any = 10) -> Any:
        """Return a publisher without the QoS warnings, which the executor would poll each frame."""
        silent = PublisherEventCallbacks(use_default_callbacks=False)
        return self.create_publisher(kind, topic, qos, event_callbacks=silent)

    def frame_id(self, name: str) -> str:
        """Return a coordinate frame's name, prefixed by the namespace."""
        return f"{self.get_namespace()}/{name}".lstrip("/")

    def keep_house(self) -> None:
        """Do the routine jobs. Calling this at a quiet moment keeps their timer from firing."""
        self._housekeeping.reset()
        now = time.monotonic()
        if SUPERVISOR in os.environ and self._is_orphan():
            self.finished = True
        new = now < self._born + NEWCOMER or not self.alone
        if self.exclusive and new and now > self._looked_at + HOUSEKEEPING / 2:
            self._looked_at = now
            self._look_for_namesake(now - self._born)
        if now > self._diagnosed_at + 1.0 - HOUSEKEEPING / 2:
            self._diagnosed_at = now
            self._publish_diagnostics()

    def _on_set_parameters(self, parameters: list[Any]) -> SetParametersResult:
        try:
            for new in parameters:
                if new.name in self._live:
                    with located(new.name):
                        self.check_parameter(new.name, self._live[new.name][0].check(new.value))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._set_since = True
        return SetParametersResult(successful=True)

    def _is_orphan(self) -> bool:
        try:
            os.kill(int(os.environ[SUPERVISOR]), 0)
        except OSError:
            return True
        return os.getppid() != self._parent  # a dead parent keeps its id until it is reaped

    def _look_for_namesake(self, age: float) -> None:
        # Only a new node looks: to an old one, a killed node lingers beside its replacement.
        name, namespace = self.get_name(), self.get_namespace()
        if self.get_node_names_and_namespaces().count((name, namespace)) < 2:
            self.alone, self.namesake_since = age >= LOOK_AROUND, None
            return
        # Each waits as long as it had lived, so the younger one leaves.
        self.alone, self.namesake_since = False, self.namesake_since or age
        if age >= 2 * self.namesake_since:
            raise self._second()

    def _second(self) -> InputError:
        return InputError(
            f"a second {self.get_name()}: {self.get_fully_qualified_name()} is already running; "
            "stop it, or use another namespace"
        )

    def _publish_diagnostics(self) -> None:
        if not self._diagnostics.get_subscription_count():
            return
        level, message, figures = self.diagnose()
        status = DiagnosticStatus(
            level=level,
            name=self.frame_id(self.get_name()),
            message=message,
            hardware_id=self.frame_id("robot"),
            values=[KeyValue(key=key, value=str(value)) for key, value in figures.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)


class _ToRos(logging.Handler):
    """Hands what the rest of the package logs to the node's logger."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # ROS ties a severity to each calling line.
        if record.levelno >= logging.ERROR:
            self._logger.error(record.getMessage())
        elif record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def run_node(make: Callable[[], Node]) -> NoReturn:
    """Run a node until it finishes or is signalled, and exit."""
    # rclpy's own handler would close the context before a last stop could be sent.
    signals: list[int] = []
    on_ending_signals(lambda number, _: signals.append(number))
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        print("error: bad ROS arguments:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(REFUSED)
    node, executor = make(), SingleThreadedExecutor()
    logging.getLogger("dfql_ros").addHandler(_ToRos(node))
    logging.getLogger("dfql_ros").setLevel(logging.INFO)
    try:
        try:
            if node.exclusive:
                node.claim_name()
            node.start()
            executor.add_node(node)
            gc.freeze()  # or a full collection would now and then hold up a command
            while not (signals or node.finished):
                executor.spin_once()
                node.after_callback()
        finally:
            node.close()
    except UserError as error:
        node.get_logger().error(" ".join(str(error).splitlines()))
        sys.exit(REFUSED)
    finally:
        on_ending_signals(signal.SIG_IGN)  # an exiting Python would die of a second Ctrl-C
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()
    sys.exit(0)
