"""The inspector node: the rules in words, the diagnosis, the live page and RViz's markers.

It only listens, and only to topics that the learner throttles, so it never holds up a step.
"""

import json
import os
from collections.abc import Callable, Mapping
from typing import Any

from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from dfql_ros.experiments.records import record_of
from dfql_ros.fuzzy.text_writer import write_rules
from dfql_ros.inspection.diagnosis import diagnose, summary
from dfql_ros.inspection.live import LivePage
from dfql_ros.inspection.record import Record, Step
from dfql_ros.inspection.settings import InspectorSettings
from dfql_ros.inspection.watch import Watch
from dfql_ros.nodes.base import LATCHED, OK, WARN, Node, run_node
from dfql_ros.nodes.markers import markers
from dfql_ros.snapshots import unpack
from dfql_ros.training.rule_file import RuleFile, parse_rule_file

WAITING = "nothing has come from the learner yet"


class Inspector(Node):
    exclusive = False

    def __init__(self) -> None:
        super().__init__("inspector")
        self.watch = Watch(self.get_namespace().rstrip("/"))
        self.page: LivePage | None = None
        self._controller: RuleFile | None = None
        self._log: dict[str, Any] | None = None

    def start(self) -> None:
        self.page = LivePage(self.watch, self.settings(InspectorSettings).page_port)
        self._listen("learner/rule_base", self._take_controller, LATCHED)
        self._listen("learner/journal", self._take_log, 1)
        self._listen("learner/step", lambda text: self.watch.note_step(Step(**json.loads(text))), 1)
        self._answer("inspector/rules", lambda record: write_rules(record.rule_base))
        self._answer("inspector/explain", self._explain)
        self._answer("inspector/summary", self._summary)
        self._markers = self.create_publisher(MarkerArray, "inspector/markers", 1)
        self.every(0.2, self._publish_markers)
        self.get_logger().info(f"live page: {self.page.address}")

    def close(self) -> None:
        if self.page:
            self.page.close()

    def diagnose(self) -> tuple[bytes, str, Mapping[str, object]]:
        figures = {"page": self.page and self.page.address}
        if not (record := self.watch.record):
            return WARN, WAITING, figures
        diagnosis = diagnose(record, self.watch.learning)
        level = WARN if diagnosis.verdict == "stuck" else OK
        return level, str(diagnosis).replace("\n", " "), figures | {"verdict": diagnosis.verdict}

    def _listen(self, topic: str, take: Callable[[str], None], qos: Any) -> None:
        def receive(message: String) -> None:
            try:
                take(message.data)
            except (ValueError, TypeError) as error:
                self.get_logger().warning(f"ignored on {topic}: {error}", throttle_duration_sec=10)

        self.create_subscription(String, topic, receive, qos)

    def _take_controller(self, text: str) -> None:
        controller = parse_rule_file(text, "the controller")
        if self._controller and self._controller.task != controller.task:
            self._log = None
        self.watch.note_record(record_of(controller, self._log))
        self._controller = controller

    def _take_log(self, text: str) -> None:
        log = unpack(json.loads(text))
        if self._controller:
            self.watch.note_record(record_of(self._controller, log))
        self._log = log

    def _answer(self, service: str, tell: Callable[[Record], str]) -> None:
        def respond(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            text = tell(self.watch.record) if self.watch.record else ""
            response.success, response.message = bool(text), text or WAITING
            return response

        self.create_service(Trigger, service, respond)

    def _explain(self, _: Record) -> str:
        explanation, step = self.watch.explanation(), self.watch.step
        if not (explanation and step):
            return ""
        if step.exploring:
            return f"{explanation}\nThe learner explores just now, with another action."
        return explanation + ("" if step.action else "\nA reflex drives just now.")

    def _summary(self, record: Record) -> str:
        step = self.watch.step
        stopped = f"\nStopped: {step.needs_help}." if step and step.needs_help else ""
        return summary(record, self.watch.learning) + stopped

    def _publish_markers(self) -> None:
        wanted = self._markers.get_subscription_count()
        if wanted and (drawn := markers(self.watch, self.frame_id("odom"))):
            self._markers.publish(drawn)


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(5)  # on a small computer, the control loop goes first
    run_node(Inspector)


if __name__ == "__main__":
    main()
