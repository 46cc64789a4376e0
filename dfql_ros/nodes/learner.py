"""The `learner` executable: answers each frame with a command, and learns from what follows."""

import math
import os
import sys
import time
from collections.abc import Mapping
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool, Trigger

from dfql_ros.errors import InputError
from dfql_ros.kernels import compiling
from dfql_ros.nodes.base import ERROR, OK, WARN, Node, run_node
from dfql_ros.nodes.conductor import Conductor
from dfql_ros.nodes.messages import Velocities, answer_message, report_from
from dfql_ros.nodes.notes import SUPERVISOR, run_notes
from dfql_ros.nodes.places import Places
from dfql_ros.nodes.progress import Progress
from dfql_ros.nodes.protocol import Answer, Mode
from dfql_ros.nodes.settings import LearnerSettings, SharedSettings
from dfql_ros.nodes.store import Store
from dfql_ros.parameters import build, values_of
from dfql_ros.robots.driver import STOP
from dfql_ros.training.run import Run
from dfql_ros.training.saver import SaveSettings
from dfql_ros.training.setup import TASK_PREFIX

#: Frames are missed after so long, and at the start after a bridge has had time to come up, s.
SILENCE, FIRST_SILENCE = 2.0, 10.0
REHEARSED_STEPS = 300


class LearnerNode(Node):
    def __init__(self) -> None:
        super().__init__("learner")
        self.running = False
        self.driving = False
        self.logged_state = ""
        self.tended_at = -math.inf

    def start(self) -> None:
        self.notes = run_notes("learner")
        restarted = self.notes.get("started", False)
        self.given |= self.notes.get("parameters", {})
        self.store = Store(self.given, self.get_namespace(), self.notes)
        session = self.session = self.store.open(self.given)
        if restarted or SUPERVISOR not in os.environ:  # else the graph has said it
            self.get_logger().info(self.store.describe(session))
        if session.resumed:
            session.agent.end_episode()
        self.options = self.settings(LearnerSettings)
        self.settings(SaveSettings)
        shared = build(SharedSettings, self.given | {"rules": str(self.store.rules)})
        for settings in (shared, session.setup, session.learner_settings):
            self.declare(settings)
        self.declare(session.task.settings, TASK_PREFIX)
        self.velocities = Velocities(self, shared.enable_stamped_cmd_vel)
        self.conductor = Conductor(session, self._last_step(), restarted)
        self._recall()
        self._rehearse()
        self._advertise()
        # The thread that saves must hand the interpreter back at once when a frame comes.
        sys.setswitchinterval(1e-4)
        self.started_at = time.monotonic()
        self.running = True
        self._take_notes()

    def close(self) -> None:
        if not self.running or self.namesake_since:
            return
        self._stop_wheels()
        store, session = self.store, self.session
        if store.saver and (store.unsaved or (self.conductor.report and session.agent.learning)):
            store.saver.save(session.capture())
            self.get_logger().info(store.describe_save(session))
        self.notes.write(finished=self.conductor.finished)

    def diagnose(self) -> tuple[bytes, str, Mapping[str, object]]:
        agent = self.session.agent
        figures = {
            "steps": agent.journal.steps,
            "episodes": len(agent.journal.finished),
            "rules": agent.learner.rule_count,
            "file": self.store.output,
        }
        return *self._state(), figures

    def keep_house(self) -> None:
        """Do one of the slow jobs. While frames come this follows each, and so delays none."""
        super().keep_house()
        self.finished |= self.conductor.finished
        now = time.monotonic()
        if not self.alone:
            return
        if now > self.tended_at + 0.6:
            self.tended_at = now
            self._take_notes()
            level, state = self._state()
            if level != OK and state not in (self.logged_state, self.store.error, "starting"):
                self.get_logger().warning(state)
            self.logged_state = state
        elif not self.progress.do_a_chore():
            self.store.save_if_due(self.session)

    def check_parameter(self, name: str, value: Any) -> None:
        if name == "learning" and value and not self.store.saver:
            self._take_up_learning()

    def parameter_changed(self, name: str, value: Any) -> None:
        self.notes.write(parameters=self.notes.get("parameters", {}) | {name: value})
        self.get_logger().info(f"{name} is now {value}")
        if name == "learning":
            self.session.agent.learning = value
            if self.store.saver and not value:
                self.store.start_saving(self.session)

    def _last_step(self) -> float:
        steps = self.session.agent.journal.steps
        if not self.options.steps:
            return math.inf
        if self.session.setup.learning:  # steps since the last save are made again
            return int(self.notes.get("last_step", steps + self.options.steps))
        return steps + int(self.notes.get("steps_left", self.options.steps))

    def _recall(self) -> None:
        self.conductor.enabled = self.notes.get("enabled", True)
        self.conductor.waiting = self.notes.get("waiting", "")
        if goal := self.notes.get("goal"):
            self.conductor.behaviour.goal = complex(*goal)

    def _take_notes(self) -> None:
        """Write down what a restarted learner must know; nothing is written if nothing changed."""
        conductor, goal = self.conductor, self.conductor.behaviour.goal
        notes: dict[str, object] = {"enabled": conductor.enabled, "waiting": conductor.waiting}
        if goal is not None:
            notes["goal"] = [goal.real, goal.imag]
        if self.options.steps:
            notes["last_step"] = conductor.last_step
            if not self.session.agent.learning:
                notes["steps_left"] = conductor.last_step - self.session.agent.journal.steps
        self.notes.write(started=True, **notes)

    def _rehearse(self) -> None:
        """Have numba compile now, on a copy in simulation, and not between frame and command."""
        if compiling():
            copy = self.store.peek(self.given | {"backend": "sim"})
            run = Run(copy).advance(REHEARSED_STEPS)
            if copy.agent.learner.rule_count:
                copy.agent.learning = False
                run.advance(REHEARSED_STEPS // 10)

    def _take_up_learning(self) -> None:
        """Load the learner behind the rules, which a start with learning off left out."""
        session = self.session
        self.given |= values_of(session.learner_settings) | {"learning": True}
        self._stop_wheels()
        agent = self.store.open(self.given).agent
        self._rehearse()
        agent.learner.settings = session.learner_settings
        agent.end_episode()
        self.conductor.last_step += agent.journal.steps - session.agent.journal.steps
        self.progress.episodes = len(agent.journal.finished)
        session.agent = agent
        self.conductor.interrupt()

    def _advertise(self) -> None:
        self.answers = self.create_publisher(Float64MultiArray, "frame_answer", 1)
        self.commands = None
        if self.session.setup.backend != "external":  # there, the topic is the robot's own
            self.commands = self.create_publisher(self.velocities.type, "cmd_vel", 1)
        self.progress = Progress(self, self.conductor)
        self.places = Places(self, self.conductor, self.options.pose_topic)
        self.create_subscription(Float64MultiArray, "frame", self._on_frame, 1)
        self.create_service(
            Trigger, "learner/save", self._on_save, callback_group=ReentrantCallbackGroup()
        )
        self.create_service(Trigger, "learner/next_episode", self._on_next_episode)
        self.create_service(SetBool, "learner/enable", self._on_enable)

    def _on_frame(self, message: Float64MultiArray) -> None:
        conductor, now = self.conductor, time.monotonic()
        report = report_from(message)
        report = report and self.places.locate(report)
        if not (report and self.alone):
            return
        if not conductor.is_fresh(report):
            if answer := conductor.repeat(report):
                self.answers.publish(answer_message(answer))
            return
        waited = conductor.waiting
        self._send(conductor.answer(report, now), report.mode)
        os.sched_yield()  # on a busy core, let the bridge take the command first
        conductor.update()
        self.progress.note_frame()
        self.store.unsaved |= self.session.agent.learning and not waited
        if conductor.waiting and not waited:
            self._take_notes()
            if self.store.saver and self.session.agent.learning:
                self.store.start_saving(self.session)
        self.keep_house()

    def _send(self, answer: Answer, mode: Mode) -> None:
        # A reset takes a frame, in which a robot in real time would otherwise roll on.
        command = STOP if answer.start else answer.command
        if command and self.commands and mode != Mode.RELAY:
            self.commands.publish(self.velocities.message(command, signed=True))
        self.answers.publish(answer_message(answer))
        self.driving = command is not None

    def _stop_wheels(self) -> None:
        if self.driving and (report := self.conductor.report):
            self._send(Answer(report.frame.number, STOP), report.mode)

    def _state(self) -> tuple[bytes, str]:
        conductor, now = self.conductor, time.monotonic()
        topic = self.resolve_topic_name("frame")
        if self.store.error:
            return ERROR, self.store.error
        if not conductor.report and now < self.started_at + FIRST_SILENCE:
            return WARN, "starting"
        if self.places.silent:
            return ERROR, f"no Odometry comes on {self.places.pose_topic}"
        if now - conductor.arrival > SILENCE:
            return ERROR, f"no frames come from a robot on {topic}; see the bridge's log"
        if now < conductor.rival_until:
            return ERROR, f"a second bridge publishes on {topic}"
        if conductor.waiting:
            return WARN, (
                f"stopped: {conductor.waiting}; put the robot at the start, "
                f"and call {self.resolve_service_name('learner/next_episode')}"
            )
        if not conductor.enabled:
            return WARN, "disabled through learner/enable"
        return OK, "learning" if self.session.agent.learning else "driving, with learning off"

    async def _on_save(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        done = Future(executor=self.executor)
        try:
            saving = self.store.start_saving(self.session)
            line = self.store.describe_save(self.session)
            saving.add_done_callback(done.set_result)
            await done  # meanwhile, frames are answered
            saving.result()
            response.success, response.message = True, line
        except InputError as error:
            response.success, response.message = False, str(error)
        return response

    def _on_next_episode(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.conductor.next_episode()
        self._take_notes()
        response.success, response.message = True, "the next episode begins at the start"
        return response

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.conductor.enabled = request.data
        if not request.data:
            self._stop_wheels()
            self.conductor.interrupt()
        self._take_notes()
        response.success = True
        response.message = "the learner drives" if request.data else "the learner has let go"
        return response


def main() -> None:
    run_node(LearnerNode)


if __name__ == "__main__":
    main()
