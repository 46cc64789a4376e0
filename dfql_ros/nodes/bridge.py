"""The bridge node: any driver, behind the safety filter, on ROS topics."""

import math
import random
import time
from collections.abc import Mapping
from typing import Any

from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool, Trigger

from dfql_ros.errors import InputError
from dfql_ros.kernels import compiling
from dfql_ros.nodes.base import ERROR, OK, WARN, Node
from dfql_ros.nodes.configs import bridge_config
from dfql_ros.nodes.messages import Velocities, numbers_message
from dfql_ros.nodes.protocol import Answer, Mode, Report, decode_answer, encode_report
from dfql_ros.nodes.restart_state import RestartState, node_file, restart_state
from dfql_ros.nodes.senders import Sender, Senders
from dfql_ros.nodes.settings import BridgeSettings, SharedSettings
from dfql_ros.nodes.telemetry import Telemetry
from dfql_ros.robots.driver import STOP, Command, Driver, Fault, Frame
from dfql_ros.robots.safety import SafetyFilter
from dfql_ros.robots.simulator import Flaws, Simulator
from dfql_ros.training.config import SAFETY_PREFIX, SIM_PREFIX, robot_of
from dfql_ros.training.pacer import Pacer

#: In lockstep, an unanswered frame is sent again after so long, s.
REPEAT = 0.1

_STATES = {
    Fault.NONE: (OK, "driving"),
    Fault.STOPPED: (WARN, "the emergency stop is latched"),
    Fault.WATCHDOG: (WARN, "stopped, as no commands come"),
    Fault.OVERRIDDEN: (WARN, "the learner's command was overridden, or late"),
    Fault.BLIND: (ERROR, "stopped, as the sensors give no valid ranges"),
    Fault.STALLED: (ERROR, "the wheels do not turn"),
    Fault.LINK: (ERROR, "the robot does not answer"),
    Fault.REBOOTED: (ERROR, "the robot rebooted"),
}


class Bridge(Node):
    """Publishes a frame at the end of each step, and passes commands through the filter."""

    #: The robot has a ROS driver of its own, which has the sensor topics and `cmd_vel`.
    relay = False

    def __init__(self, backend: str) -> None:
        super().__init__("bridge")
        self.backend = backend
        self.robot: SafetyFilter | None = None
        self.frame: Frame | None = None
        self.telemetry: Telemetry | None = None
        self.id = random.getrandbits(48)
        self.foreign_until = -math.inf
        self.senders = Senders()
        self.sensed_at = time.monotonic()
        #: Of the step under way: the learner's answer, and whether the wheels follow it.
        self.answer: Answer | None = None
        self.obeyed = False
        #: When a learner last answered with a command.
        self.driven_at = -math.inf
        #: The step's time is up, and it ends as soon as the command is here.
        self.overdue = False

    def open_driver(self) -> Driver:
        return robot_of(self.config).open_driver(self.config.setup)

    def start(self) -> None:
        self.shared = self.settings(SharedSettings)
        self.speed = self.settings(BridgeSettings).speed
        self.config = bridge_config(self.given | {"backend": self.backend})
        robot = robot_of(self.config)
        self.profile, self.arena = robot.profile, robot.arena
        self.declare(self.config.setup, only=("robot", "arena", "backend", "port", "seed"))
        self.declare(robot.flaws, SIM_PREFIX)
        self.declare(robot.safety, SAFETY_PREFIX)
        self.velocities = Velocities(self, self.shared.enable_stamped_cmd_vel)
        self.restart = restart_state("bridge")
        if not self.restart.path:  # started by hand, and a latched stop must last all the same
            self.restart = RestartState(node_file(self.get_namespace(), "bridge", "notes"))
        self.latched = self.restart.get("stopped", False)
        self.robot = SafetyFilter(self.open_driver(), self.latched, robot.safety)
        self.filter, self.driver = self.robot, self.robot.driver
        self.pacer = Pacer(self.filter)
        if self.filter.stopped:
            self.get_logger().warning("the emergency stop is still latched; release bridge/stop")
        if not self.driver.simulated:
            self.speed = 1.0
        self.mode = Mode.RELAY if self.relay else Mode.VELOCITY if self.speed else Mode.LOCKSTEP
        self._compile_filter()
        self._advertise()
        if self.driver.simulated:
            self.filter.reset(self.arena.start)
        self.timer = self.every(self._interval(), self._on_timer)
        self.every(0.05, self._watch)

    def close(self) -> None:
        if self.robot:
            self.robot.close()

    def diagnose(self) -> tuple[bytes, str, Mapping[str, object]]:
        if self.frame is None:
            return WARN, "starting", {}
        level, message = _STATES[Fault.STOPPED if self.filter.stopped else self.frame.fault]
        if self.filter.stopped and not self.latched:
            message = "stopped, as the program that started this node is suspended"
        elif self.driver.trouble and level == OK:
            level = WARN
        elif self.frame.blocked and self.frame.requested.linear < 0 and not self.driver.sees_behind:
            level, message = WARN, "no sensor looks backwards, so the robot does not reverse"
        figures = {"robot": self.profile.name, "frame": self.frame.number}
        return level, self.driver.trouble or message, figures | {"period": self.frame.period}

    def _compile_filter(self) -> None:
        """Have numba compile while the wheels stand, and not within a step."""
        if compiling():
            rehearsal = SafetyFilter(Simulator(self.profile, self.arena, 0, Flaws()))
            rehearsal.sense()
            rehearsal.command(Command(self.profile.step, 0.0))
            rehearsal.sense()

    def _advertise(self) -> None:
        self.frames = self.create_publisher(Float64MultiArray, "frame", 1)
        self.answers = self.create_subscription(
            Float64MultiArray, "frame_answer", self._on_answer, 5
        )
        self.create_subscription(Float64MultiArray, "wheel_speeds_cmd", self._on_wheel_speeds, 1)
        self.create_service(SetBool, "bridge/stop", self._on_stop)
        if self.driver.simulated:
            self.create_service(Trigger, "bridge/reset", self._on_reset)
        if not self.relay:
            # Deep enough that the learner's command does not push out a teleoperator's.
            self.create_subscription(self.velocities.type, "cmd_vel", self._on_velocity, 5)
            self.telemetry = Telemetry(self, self.driver)

    def _interval(self) -> float:
        return self.driver.period / self.speed if self.speed else REPEAT

    def _on_timer(self) -> None:
        if not self.alone:
            return
        if self.frame and self.mode == Mode.LOCKSTEP and not self.answer:
            self._publish(self.frame)
        elif self._awaits_learner():
            self.overdue = True
        else:
            self.end_step()

    def _awaits_learner(self) -> bool:
        """A fast simulator slows down for the learner, though never to below real time."""
        now = time.monotonic()
        driven = now - self.driven_at < self.filter.timeout and not self.obeyed
        return self.speed > 1 and driven and now - self.sensed_at < self.driver.period

    def _step_if_ready(self) -> None:
        # A standing or hand-driven robot is left to the timer, so that it keeps to real time.
        ready = self.obeyed and self.alone and not self.filter.stopped
        if ready and (self.mode == Mode.LOCKSTEP or self.overdue):
            self.end_step()

    def end_step(self) -> None:
        started, period = time.monotonic(), self._interval()
        behind = started > self.sensed_at + 1.5 * period or self.mode == Mode.LOCKSTEP
        if behind and not self.timer.is_canceled():
            self.timer.reset()  # no short step to catch up
        frame = self.pacer.sense(self.obeyed)
        if self.obeyed and self.answer and self.answer.command:  # a smoother may have changed it
            frame = frame._replace(requested=self.answer.command)
        unheard = self.driven_at > -math.inf and not self.answer
        if self.frame and self.frame.fault == Fault.REBOOTED and unheard:
            frame = frame._replace(fault=Fault.REBOOTED)  # the learner must not miss that
        self.frame, self.sensed_at = frame, started
        self.answer, self.obeyed, self.overdue = None, False, False
        self._publish(frame)
        if self._interval() != period:
            self.timer.timer_period_ns = round(self._interval() * 1e9)
        if self.telemetry and self.filter.reading:
            self.telemetry.publish(self.filter.reading)

    def _publish(self, frame: Frame) -> None:
        self.frames.publish(numbers_message(*encode_report(Report(self.id, self.mode, frame))))

    def _watch(self) -> None:
        self._update_stop()
        self.filter.watch()
        self._follow_twists()

    def _update_stop(self) -> None:
        stopped = self.latched or (not self.driver.simulated and self.supervisor_suspended)
        if stopped != self.filter.stopped:
            self.filter.set_stopped(stopped)

    def _on_answer(self, message: Float64MultiArray) -> None:
        answer, frame = decode_answer(message.data), self.frame
        if not (answer and frame):
            return
        if answer.twist:
            self.senders.note_answer(answer.twist, time.monotonic())
        if answer.number == frame.number and not self.answer:
            self.answer = answer
            if answer.start:
                self.filter.reset(answer.start)
                self.obeyed = True
            elif answer.command:
                self.driven_at = time.monotonic()
                if self.mode != Mode.VELOCITY:
                    self._follow_learner(answer.command)
        elif answer.command == STOP and self.mode == Mode.RELAY:  # never too late for that
            self._follow_learner(STOP)
        self._follow_twists()

    def _on_velocity(self, message: Any) -> None:
        self.senders.note_twist(self.velocities.read(message), time.monotonic())
        self._follow_twists()

    def _follow_twists(self) -> None:
        answer_due = not self.answer and self.count_publishers(self.answers.topic_name) > 0
        for command, sender in self.senders.sort(time.monotonic(), answer_due):
            if sender == Sender.OTHER:
                self._follow_other(command)
            elif self.mode == Mode.VELOCITY:
                (self._follow_learner if sender == Sender.LEARNER else self._follow_smoother)(
                    command
                )
        self._step_if_ready()

    def _on_wheel_speeds(self, message: Float64MultiArray) -> None:
        body, speeds = self.profile.body, message.data
        if len(speeds) != 2:
            self.get_logger().warning(
                f"wheel_speeds_cmd: expected [left, right], got {len(speeds)} numbers; stopping",
                throttle_duration_sec=5.0,
            )
            speeds = [0.0, 0.0]
        left, right = (speed * body.wheel_radius for speed in speeds)
        self._follow_other(Command.from_wheel_speeds(left, right, body.wheel_base))

    def _follow_learner(self, command: Command) -> None:
        if self.alone and self.driver.now() >= self.foreign_until:
            answered = self.answer is not None and command == self.answer.twist
            # After a smoother's first twist the step is under way, and no later one is late.
            (self.filter if self.obeyed else self.pacer).command(command)
            self.obeyed = answered

    def _follow_smoother(self, command: Command) -> None:
        if self.alone:
            own = self.answer is not None and self.driver.now() >= self.foreign_until
            (self.pacer if own and not self.obeyed else self.filter).command(command)
            self.obeyed = own

    def _follow_other(self, command: Command) -> None:
        if self.alone:
            self.foreign_until, self.obeyed = self.driver.now() + self.filter.timeout, False
            self.filter.command(command)

    def _on_stop(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.latched = request.data
        self._update_stop()
        response.success = True
        response.message = f"the emergency stop is {'latched' if request.data else 'released'}"
        try:
            self.restart.write(stopped=request.data)
        except InputError as error:
            response.message += f", but a restart would forget that: {error}"
        self.get_logger().warning(response.message)
        return response

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.filter.reset(self.arena.start)
        response.success, response.message = True, "the robot is at the arena's start"
        return response
