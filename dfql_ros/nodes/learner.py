"""The `learner` executable: answers each frame with a command, and learns from what follows."""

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
from dfql_ros.tasks import Behaviour
from dfql_ros.training.agent import Agent
from dfql_ros.training.checkpoints import capture
from dfql_ros.training.config import TASK_PREFIX, Setup
from dfql_ros.training.make import make_agent, make_pilot, make_task
from dfql_ros.training.rule_file import RuleFile
from dfql_ros.training.run import Run
from dfql_ros.training.saver import SaveSettings, check_saving

#: Frames are missed after so long, and at the start after a bridge has had time to come up, s.
SILENCE, FIRST_SILENCE = 2.0, 10.0
#: A longer gap in the learner's own time was a suspension, and no silence of the robot's, s.
LONGEST_GAP = 1.5
REHEARSED_STEPS = 300


class LearnerNode(Node):
    def __init__(self) -> None:
        super().__init__("learner")
        self.running = False
        self.driving = False
        self.logged_state = ""
        self.tended_at = -math.inf
        #: What the robot's silence is measured by.
        self.clock = RunningClock(self._robot_time, LONGEST_GAP)

    @property
    def agent(self) -> Agent:
        return self.conductor.agent

    def start(self) -> None:
        self.restart = restart_state("learner")
        restarted = self.restart.get("started", False)
        self.given |= self.restart.get("parameters", {})
        self.store = Store(self.given, self.get_namespace(), self.restart)
        if build(Setup, self.given).learning:
            self.store.claim()
        config = self.config = self.store.resolve(self.given)
        behaviour = make_task(config)
        assert isinstance(behaviour, Behaviour)
        agent = make_agent(config, behaviour.spaces)
        if restarted or SUPERVISOR not in os.environ:  # else the graph has said it
            self.get_logger().info(self.store.describe(config, agent))
        if config.resumes:
            agent.end_episode()
        self.conductor = Conductor(make_pilot(config, behaviour), agent, restarted)
        self.options = self.settings(LearnerSettings)
        self.settings(SaveSettings)
        shared = build(SharedSettings, self.given | {"rules": str(self.store.rules)})
        for settings in (shared, config.setup, config.learner_settings):
            self.declare(settings)
        self.declare(config.task_settings, TASK_PREFIX)
        self.velocities = Velocities(self, shared.enable_stamped_cmd_vel)
        self._read_restart_state()
        self._rehearse()
        self._advertise()
        # The thread that saves must hand the interpreter back at once when a frame comes.
        sys.setswitchinterval(1e-4)
        self.started_at = time.monotonic()
        self.running = True
        self._write_restart_state()

    def close(self) -> None:
        if not self.running or self.namesake_since:
            return
        self._stop_wheels()
        learned = self.store.unsaved or (self.conductor.report and self.agent.learning)
        if self.store.saver and learned and not self.agent.busy:
            self.store.saver.save(self._capture())
            self.get_logger().info(self._describe_save())
        self.store.close()
        self.restart.write(finished=self.conductor.finished)

    def diagnose(self) -> tuple[bytes, str, Mapping[str, object]]:
        agent = self.agent
        figures = {
            "steps": agent.log.steps,
            "episodes": len(agent.log.finished),
            "rules": agent.learner.rule_count,
            "file": self.store.output,
        }
        return *self._state(), figures

    def keep_house(self) -> None:
        """Do one of the slow jobs. While frames come this follows each, and so delays none."""
        super().keep_house()
        self.finished |= self.conductor.finished
        self.clock.now()
        now = time.monotonic()
        if not self.alone:
            return
        if now > self.tended_at + 0.6:
            self.tended_at = now
            self._write_restart_state()
            level, state = self._state()
            if level != OK and state not in (self.logged_state, self.store.error, "starting"):
                self.get_logger().warning(state)
            self.logged_state = state
        elif not self.progress.do_a_chore():
            self.store.save_if_due(self._capture)

    def check_parameter(self, name: str, value: Any) -> None:
        if name == "learning" and value and not self.store.saver:
            check_saving(self.store.output, self.store.source)
            make_agent(self.store.resolve(self.given | {name: value}), self.agent.learner.spaces)

    def apply_parameter(self, name: str, value: Any) -> None:
        if name != "learning":
            of_task = name.startswith(TASK_PREFIX)
            settings = self.config.task_settings if of_task else self.config.learner_settings
            setattr(settings, name.removeprefix(TASK_PREFIX), value)
        elif self.store.saver:
            self.agent.learning = value
            if not value:
                self.store.start_saving(self._capture())
        else:
            self._take_up_learning()
        self.restart.write(parameters=self.restart.get("parameters", {}) | {name: value})
        self.get_logger().info(f"{name} is now {value}")

    def _robot_time(self) -> float:
        """Only an external robot goes by /clock; our own simulators wait for the learner."""
        report = self.conductor.report
        simulated = report and report.mode == Mode.RELAY and self.uses_sim_time
        return self.ros_time() if simulated else time.monotonic()

    def _capture(self) -> RuleFile:
        return capture(self.config, self.agent)

    def _describe_save(self) -> str:
        rules, steps = self.agent.learner.rule_count, self.agent.log.steps
        return f"saved {rules} rules at step {steps} to {self.store.output}"

    def _read_restart_state(self) -> None:
        conductor, state = self.conductor, self.restart
        conductor.enabled = state.get("enabled", True)
        conductor.episode.wait_for_help(state.get("needs_help", ""))
        if goal := state.get("goal"):
            conductor.behaviour.goal = complex(*goal)
        if budget := self.options.steps:
            # With learning on, the steps since the last save are made again.
            last_step = self.agent.log.steps + budget
            key = "last_step" if self.agent.learning else "steps_left"
            conductor.last_step = state.get(key, last_step)

    def _write_restart_state(self) -> None:
        conductor, goal = self.conductor, self.conductor.behaviour.goal
        state = {"enabled": conductor.enabled, "needs_help": conductor.episode.needs_help}
        if goal is not None:
            state["goal"] = [goal.real, goal.imag]
        if self.options.steps:
            state["last_step"] = conductor.last_step
            if not self.agent.learning:
                state["steps_left"] = conductor.last_step - self.agent.log.steps
        self.restart.write(started=True, **state)

    def _rehearse(self) -> None:
        """Have numba compile now, on a copy in simulation, and not between frame and command."""
        if compiling():
            copy = Run(self.store.resolve(self.given | {"backend": "sim"})).advance(REHEARSED_STEPS)
            copy.agent.learning = False
            if copy.agent.can_act:
                copy.advance(REHEARSED_STEPS // 10)

    def _take_up_learning(self) -> None:
        """Load the learner behind the rules, which a start with learning off left out."""
        self._stop_wheels()
        self.store.claim()
        try:
            config = self.store.resolve(self.given | {"learning": True})
            config = replace(config, learner_settings=self.config.learner_settings)
            agent = make_agent(config, self.agent.learner.spaces)
        except InputError:
            self.store.close()
            raise
        self.given["learning"] = True
        self._rehearse()
        agent.end_episode()
        self.conductor.last_step += agent.log.steps - self.agent.log.steps
        self.conductor.agent, self.progress.episodes = agent, len(agent.log.finished)
        self.conductor.interrupt()

    def _advertise(self) -> None:
        external = self.config.setup.backend == "external"
        self.answers = self.create_publisher(Float64MultiArray, "frame_answer", 5)
        self.commands = None
        if not external:  # there, the topic is the robot's own
            self.commands = self.create_publisher(self.velocities.type, "cmd_vel", 1)
        self.progress = Progress(self, self.conductor, self.config)
        self.inputs = PoseAndGoalInputs(
            self, self.conductor, self.options.pose_topic, external, self.clock.now
        )
        self.create_subscription(Float64MultiArray, "frame", self._on_frame, 1)
        self.create_service(
            Trigger, "learner/save", self._on_save, callback_group=ReentrantCallbackGroup()
        )
        self.create_service(Trigger, "learner/next_episode", self._on_next_episode)
        self.create_service(SetBool, "learner/enable", self._on_enable)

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
        waited = conductor.episode.needs_help
        self._send(conductor.answer(report, now), report.mode)
        os.sched_yield()  # on a busy core, let the bridge take the command first
        conductor.update()
        self.progress.note_frame()
        self.store.unsaved |= self.agent.learning and not waited
        if conductor.episode.needs_help and not waited:
            self._write_restart_state()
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

    async def _on_save(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        done = Future(executor=self.executor)
        try:
            saving = self.store.start_saving(self._capture())
            line = self._describe_save()
            saving.add_done_callback(done.set_result)
            await done  # meanwhile, frames are answered
            saving.result()
            response.success, response.message = True, line
        except InputError as error:
            response.success, response.message = False, str(error)
        return response

    def _on_next_episode(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.conductor.next_episode()
        self._write_restart_state()
        response.success, response.message = True, "the next episode begins at the start"
        return response

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.conductor.enabled = request.data
        if not request.data:
            self._stop_wheels()
            self.conductor.interrupt()
        self._write_restart_state()
        response.success = True
        response.message = "the learner drives" if request.data else "the learner has let go"
        return response


def main() -> None:
    run_node(LearnerNode)


if __name__ == "__main__":
    main()
