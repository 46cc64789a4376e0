"""The learner's topics and log lines for people and the inspector."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from std_msgs.msg import Bool, Float64, Int32, String

from dfql_ros.nodes.base import LATCHED, Node
from dfql_ros.nodes.conductor import Conductor
from dfql_ros.snapshots import pack
from dfql_ros.training.checkpoints import controller
from dfql_ros.training.config import RunConfig

#: A chore that takes long is done less often, so that it has at most this share of the time.
CHORE_SHARE = 0.02


@dataclass
class _Chore:
    interval: float
    do: Callable[[], None]
    due: float = 0.0


class Progress:
    """Call it just after a command has gone, when the next frame is furthest off."""

    def __init__(self, node: Node, conductor: Conductor, config: RunConfig) -> None:
        self.logger = node.get_logger()
        self.conductor = conductor
        self.config = config
        self.reward = node.side_publisher(Float64, "learner/reward")
        self.td_error = node.side_publisher(Float64, "learner/td_error")
        self.exploring = node.side_publisher(Bool, "learner/exploring")
        self.rule_count = node.side_publisher(Int32, "learner/rule_count")
        self.episode = node.side_publisher(String, "learner/episode", LATCHED)
        self.rule_base = node.side_publisher(String, "learner/rule_base", LATCHED)
        self.episode_log = node.side_publisher(String, "learner/journal", 1)
        self.step = node.side_publisher(String, "learner/step", 1)
        self.episodes = len(self.conductor.agent.log.finished)
        self._step_due = self._logged_at = time.monotonic()
        self._logged_steps = self.conductor.agent.log.steps
        self._chores = [_Chore(1.0, self._publish_rule_base), _Chore(1.0, self._publish_log)]
        self._publish_rule_base()

    def note_frame(self) -> None:
        agent, result = self.conductor.agent, self.conductor.result
        if result and result.credited:
            _offer(self.reward, lambda: Float64(data=result.reward))
            _offer(self.td_error, lambda: Float64(data=float(agent.td_error)))
        if self.conductor.action is not None:
            _offer(self.exploring, lambda: Bool(data=bool(agent.exploring)))
        _offer(self.rule_count, lambda: Int32(data=int(agent.learner.rule_count)))
        now = time.monotonic()
        if now >= self._step_due:
            self._step_due = now + 0.05
            _offer(self.step, self._step)
        if len(agent.log.finished) > self.episodes:
            self.episodes = len(agent.log.finished)
            record = {"episode": self.episodes, **agent.log.finished[-1]}
            self.episode.publish(String(data=json.dumps(record, default=pack)))
            if now > self._logged_at + 0.2 or record["steps"] >= 500:
                self._log(f"episode {self.episodes}", record)
        elif now > self._logged_at + 5 and agent.log.steps != self._logged_steps:
            self._log(f"episode {self.episodes + 1} so far", agent.log.current)

    def do_a_chore(self) -> bool:
        """Do one that is due, and return whether any was."""
        started = time.monotonic()
        for chore in self._chores:
            if started >= chore.due:
                chore.do()
                chore.due = started + max(
                    chore.interval, (time.monotonic() - started) / CHORE_SHARE
                )
                return True
        return False

    def _log(self, title: str, episode: dict[str, Any]) -> None:
        agent = self.conductor.agent
        self._logged_at, self._logged_steps = time.monotonic(), agent.log.steps
        outcome = ", goal reached" if episode["success"] else ""
        self.logger.info(
            f"step {agent.log.steps}, {title}: reward {episode['reward']:.1f}, "
            f"{episode['failures']} failures in {episode['steps']} steps{outcome}, "
            f"{agent.learner.rule_count} rules"
        )

    def _publish_rule_base(self) -> None:
        self.rule_base.publish(String(data=controller(self.config, self.conductor.agent).to_text()))

    def _publish_log(self) -> None:
        log = self.conductor.agent.log
        _offer(self.episode_log, lambda: String(data=json.dumps(log.snapshot(), default=pack)))

    def _step(self) -> String | None:
        conductor, agent = self.conductor, self.conductor.agent
        result, senses = conductor.result, conductor.pilot.senses
        if not (result and result.motion and conductor.report):
            return None
        goal = conductor.behaviour.goal
        step = {
            "steps": agent.log.steps,
            "state": result.observation.tolist(),
            "action": None if conductor.action is None else conductor.action.tolist(),
            "pose": result.motion[:3],
            "odometry": conductor.report.frame.odometry,
            "proximity": senses.proximity.tolist(),
            "goal": None if goal is None else (goal.real, goal.imag),
            "learning": agent.learning,
            "exploring": conductor.action is not None and bool(agent.exploring),
            "needs_help": conductor.episode.needs_help,
        }
        return String(data=json.dumps(step))


def _offer(publisher: Any, make: Callable[[], Any]) -> None:
    if publisher.get_subscription_count() and (message := make()) is not None:
        publisher.publish(message)
