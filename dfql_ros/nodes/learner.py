"""The `learner` executable: answers each frame with a command, and learns from what follows.

It is the ROS shell of a `Conductor`, which decides, and a `Store`, which loads and saves.
`_on_frame` is its loop; the rest is parameters, services and diagnostics.
"""

import math
import os
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool, Trigger

from dfql_ros.errors import InputError
from dfql_ros.kernels import compiling
from dfql_ros.nodes.base import ERROR, OK, WARN, Node, run_node
from dfql_ros.nodes.clocks import RunningClock
from dfql_ros.nodes.conductor import Conductor
from dfql_ros.nodes.messages import Velocities, numbers_message
from dfql_ros.nodes.pose_and_goal import PoseAndGoalInputs
from dfql_ros.nodes.progress import Progress
from dfql_ros.nodes.protocol import Answer, Mode, decode_report, encode_answer
from dfql_ros.nodes.restart_state import SUPERVISOR, restart_state
from dfql_ros.nodes.settings import LearnerSettings, SharedSettings
from dfql_ros.nodes.store import Store
from dfql_ros.parameters import build
from dfql_ros.robots.driver import STOP
from dfql_ros.training.agent import Agent
from dfql_ros.training.checkpoints import capture
from dfql_ros.training.config import TASK_PREFIX, Setup
from dfql_ros.training.make import make_agent, make_pilot
from dfql_ros.training.rule_file import RuleFile
from dfql_ros.training.run import Run
from dfql_ros.training.saver import SaveSettings, check_saving

#: Frames are missed after so long, and at the start after a bridge has had time to come up, s.
SILENCE, FIRST_SILENCE = 2.0, 10.0
#: A longer gap in the learner's own time was a suspension, and no silence of the robot's, s.
LONGEST_GAP = 1.5
#: Its state is logged, and kept for a restart, this often, s.
REVIEW_INTERVAL = 0.6
REHEARSED_STEPS = 300


class LearnerNode(Node):
    def __init__(self) -> None:
        super().__init__("learner")
        #: When `start` was through; 0 before that.
        self.started_at = 0.0
        #: Its last answer had a command, so the wheels may be turning.
        self.driving = False
        self.logged_state = ""
        self.reviewed_at = -math.inf
        #: What the robot's silence is measured by.
        self.clock = RunningClock(self._robot_time, LONGEST_GAP)

    @property
    def agent(self) -> Agent:
        return self.conductor.agent

    def start(self) -> None:
        self.restart = restart_state("learner")
        self.given |= self.restart.get("parameters", {})
        self.store = Store(self.given, self.get_namespace(), self.restart)
        if build(Setup, self.given).learning:
            self.store.claim()
        self.config, behaviour, agent = self.store.load(self.given)
        kept = self.restart.get("conductor", {})
        if kept or SUPERVISOR not in os.environ:  # else the graph has said it
            self.get_logger().info(self.store.describe(self.config, agent))
        options = self.settings(LearnerSettings)
        self.conductor = Conductor(make_pilot(self.config, behaviour), agent, options.steps, kept)
        shared = build(SharedSettings, self.given | {"rules": str(self.store.rules)})
        self.settings(SaveSettings)
        for settings in (shared, self.config.setup, self.config.learner_settings):
            self.declare(settings)
        self.declare(self.config.task_settings, TASK_PREFIX)
        self.velocities = Velocities(self, shared.enable_stamped_cmd_vel)
        self._rehearse()
        self._advertise(options.pose_topic)
        # The thread that saves must hand the interpreter back at once when a frame comes.
        sys.setswitchinterval(1e-4)
        self.started_at = time.monotonic()
        self._prepare_for_restart()

    def close(self) -> None:
        if not self.started_at or self.namesake_since:
            return
        self._stop_wheels()
        learned = self.store.unsaved or (self.conductor.report and self.agent.learning)
        if self.store.saver and learned and not self.agent.busy:
            self.store.saver.save(self._capture())
            self.get_logger().info(self.store.describe_save(self.agent))
        self.store.close()
        self.restart.write(finished=self.conductor.finished)

    def _advertise(self, pose_topic: str) -> None:
        external = self.config.setup.backend == "external"
        self.answers = self.create_publisher(Float64MultiArray, "frame_answer", 5)
        self.commands = None
        if not external:  # there, the topic is the robot's own
            self.commands = self.create_publisher(self.velocities.type, "cmd_vel", 1)
        self.progress = Progress(self, self.conductor, self.config)
        self.inputs = PoseAndGoalInputs(self, self.conductor, pose_topic, external, self.clock.now)
        self.create_subscription(Float64MultiArray, "frame", self._on_frame, 1)
        self.create_service(
            Trigger, "learner/save", self._on_save, callback_group=ReentrantCallbackGroup()
        )
        self.create_service(Trigger, "learner/next_episode", self._on_next_episode)
        self.create_service(SetBool, "learner/enable", self._on_enable)

    def _rehearse(self) -> None:
        """Have numba compile now, on a copy in simulation, and not between frame and command."""
        if compiling():
            copy = Run(self.store.resolve(self.given | {"backend": "sim"})).advance(REHEARSED_STEPS)
            copy.agent.learning = False
            if copy.agent.can_act:
                copy.advance(REHEARSED_STEPS // 10)

    # Each frame

    def _on_frame(self, message: Float64MultiArray) -> None:
        conductor, now = self.conductor, self.clock.now()
        report = decode_report(message.data)
        report = report and self.inputs.locate(report)
        if not (report and self.alone):
            return
        if not conductor.is_fresh(report):
            if answer := conductor.repeat(report):
                self.answers.publish(numbers_message(*encode_answer(answer)))
            return
        needed_help = conductor.episode.needs_help
        self._send(conductor.answer(report, now), report.mode)
        os.sched_yield()  # on a busy core, let the bridge take the command first
        conductor.update()
        self.progress.note_frame()
        self.store.unsaved |= self.agent.learning and not needed_help
        if conductor.episode.needs_help and not needed_help:  # a person may now pull the plug
            self._prepare_for_restart()
            if self.store.saver and self.agent.learning:
                self.store.start_saving(self._capture())
        self.keep_house()

    def _send(self, answer: Answer, mode: Mode) -> None:
        # The answer goes first, as the bridge knows the learner's twist by it.
        self.answers.publish(numbers_message(*encode_answer(answer)))
        command = answer.twist
        if command and self.commands and mode != Mode.RELAY:
            self.commands.publish(self.velocities.message(command))
        self.driving = command is not None

    def _stop_wheels(self) -> None:
        if self.driving and (report := self.conductor.report):
            self._send(Answer(report.frame.number, STOP), report.mode)

    def _robot_time(self) -> float:
        """Only an external robot goes by /clock; our own simulators wait for the learner."""
        report = self.conductor.report
        simulated = report and report.mode == Mode.RELAY and self.uses_sim_time
        return self.ros_time() if simulated else time.monotonic()

    # Between frames

    def keep_house(self) -> None:
        """Do one of the slow jobs. While frames come this follows each, and so delays none."""
        super().keep_house()
        self.finished |= self.conductor.finished
        self.clock.now()  # it takes a long gap between two readings for a suspension
        if not self.alone:
            return
        if time.monotonic() > self.reviewed_at + REVIEW_INTERVAL:
            self.reviewed_at = time.monotonic()
            self._prepare_for_restart()
            self._log_new_trouble()
        elif not self.progress.do_a_chore():
            self.store.save_if_due(self._capture)

    def _capture(self) -> RuleFile:
        return capture(self.config, self.agent)

    def _prepare_for_restart(self) -> None:
        self.restart.write(conductor=self.conductor.to_keep())

    def _log_new_trouble(self) -> None:
        level, state = self._state()
        if level != OK and state not in (self.logged_state, self.store.error, "starting"):
            self.get_logger().warning(state)
        self.logged_state = state

    def diagnose(self) -> tuple[bytes, str, Mapping[str, object]]:
        log, rules = self.agent.log, self.agent.learner.rule_count
        figures = {"steps": log.steps, "episodes": len(log.finished), "rules": rules}
        return *self._state(), figures | {"file": self.store.output}

    def _state(self) -> tuple[bytes, str]:
        conductor, now = self.conductor, self.clock.now()
        topic = self.resolve_topic_name("frame")
        if self.store.error:
            return ERROR, self.store.error
        if not conductor.report and time.monotonic() < self.started_at + FIRST_SILENCE:
            return WARN, "starting"
        if self.inputs.silent:
            return ERROR, f"no Odometry comes on {self.inputs.pose_topic}"
        if now - conductor.arrival > SILENCE:
            return ERROR, f"no frames come from a robot on {topic}; see the bridge's log"
        if now < conductor.rival_until:
            return ERROR, f"a second bridge publishes on {topic}"
        if conductor.episode.needs_help:
            return WARN, (
                f"stopped: {conductor.episode.needs_help}; put the robot at the start, "
                f"and call {self.resolve_service_name('learner/next_episode')}"
            )
        if not conductor.enabled:
            return WARN, "disabled through learner/enable"
        if not self.agent.can_act:
            return WARN, "stopped: learning is off, and there are no rules"
        return OK, "learning" if self.agent.learning else "driving, with learning off"

    # Parameters

    def check_parameter(self, name: str, value: Any) -> None:
        if name == "learning" and value and not self.store.saver:
            check_saving(self.store.output, self.store.source)
            self.store.load(self.given | {"learning": True})

    def apply_parameter(self, name: str, value: Any) -> None:
        if name.startswith(TASK_PREFIX):
            setattr(self.config.task_settings, name.removeprefix(TASK_PREFIX), value)
        elif name != "learning":
            setattr(self.config.learner_settings, name, value)
        elif not self.store.saver:
            self._take_up_learning()
        else:
            self.agent.learning = value
            if not value:
                self.store.start_saving(self._capture())
        self.restart.write(parameters=self.restart.get("parameters", {}) | {name: value})
        self.get_logger().info(f"{name} is now {value}")

    def _take_up_learning(self) -> None:
        """Load the learner behind the rules, which a start with learning off left out."""
        self._stop_wheels()
        self.store.claim()
        try:
            config = self.store.resolve(self.given | {"learning": True})
            # Live parameters are set in this object, so the new learner must read that.
            config = replace(config, learner_settings=self.config.learner_settings)
            agent = make_agent(config, self.agent.learner.spaces)
        except InputError:
            self.store.close()
            raise
        self.given["learning"] = True
        self._rehearse()
        self.conductor.hand_over(agent)
        self.progress.episodes = len(agent.log.finished)

    # Services

    async def _on_save(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        done = Future(executor=self.executor)
        try:
            saving = self.store.start_saving(self._capture())
            line = self.store.describe_save(self.agent)
            saving.add_done_callback(done.set_result)
            await done  # meanwhile, frames are answered
            saving.result()
            response.success, response.message = True, line
        except InputError as error:
            response.success, response.message = False, str(error)
        return response

    def _on_next_episode(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.conductor.next_episode()
        self._prepare_for_restart()
        response.success, response.message = True, "the next episode begins at the start"
        return response

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.conductor.enabled = request.data
        if not request.data:
            self._stop_wheels()
            self.conductor.interrupt()
        self._prepare_for_restart()
        response.success = True
        response.message = "the learner drives" if request.data else "the learner has let go"
        return response


def main() -> None:
    run_node(LearnerNode)


if __name__ == "__main__":
    main()
