"""The control step on frames that may be late, repeated or missing. It needs no ROS."""

import math
from collections.abc import Mapping
from typing import Any

from dfql_ros.errors import InputError
from dfql_ros.nodes.protocol import Answer, Mode, Report
from dfql_ros.robots.driver import STOP, Fault, Frame
from dfql_ros.robots.geometry import Pose
from dfql_ros.spaces import Floats, StepResult
from dfql_ros.tasks.pilot import EPISODE_OVER, OUTAGE_LIMIT, Pilot
from dfql_ros.training.agent import Agent

#: A learner that lets go of the robot sends this many zeros, and then nothing.
PARTING_ZEROS = 3
#: Nothing moves for so long after a frame from a second bridge, s.
RIVAL_TIME = 1.0


class Conductor:
    """Answers each report; `update` follows once the answer has been sent.

    It is `finished` after `steps` more steps, unless that is 0. After a restart, `kept` is what
    the last conductor's `to_keep` gave.
    """

    def __init__(self, pilot: Pilot, agent: Agent, steps: int, kept: Mapping[str, Any]) -> None:
        self.pilot, self.agent = pilot, _between_episodes(agent)
        self.behaviour, self.episode = pilot.behaviour, pilot.episode
        # With learning on, the steps since the last save are made again; off, it counts from 0.
        last_step = agent.log.steps + (steps or math.inf)
        self._last_step = kept.get("last_step" if agent.learning else "steps_left", last_step)
        self.enabled: bool = kept.get("enabled", True)
        self.report: Report | None = None
        self.arrival = -math.inf
        self.rival_until = -math.inf
        #: Of the latest frame.
        self.result: StepResult | None = None
        self.action: Floats | None = None
        self._restarted = bool(kept)
        self._bridges: set[int] = set()
        self._answer = Answer(-1)
        self._zeros = 0
        self._acted = False
        self._start: Pose | None = None
        if not self.behaviour.episodic:  # it begins wherever the robot is
            pilot.begin(self.behaviour.arena.start)
        self.episode.wait_for_help(kept.get("needs_help", ""))
        if "goal" in kept:
            self.behaviour.goal = complex(*kept["goal"])

    def to_keep(self) -> dict[str, Any]:
        """Return what a restart must not forget, and the rule file does not hold."""
        kept: dict[str, Any] = {"enabled": self.enabled, "needs_help": self.episode.needs_help}
        kept["last_step"] = self._last_step
        if not self.agent.learning:
            kept["steps_left"] = self._last_step - self.agent.log.steps
        goal = self.behaviour.goal
        return kept if goal is None else kept | {"goal": [goal.real, goal.imag]}

    @property
    def finished(self) -> bool:
        return bool(self.agent.log.steps >= self._last_step)

    def is_fresh(self, report: Report) -> bool:
        last, frame = self.report, report.frame
        if last and report.bridge == last.bridge:
            return frame.number > last.frame.number
        # Until a bridge has found its robot there is no outage, and no odometry to anchor.
        return frame.simulated or frame.fault not in (Fault.LINK, Fault.BLIND)

    def repeat(self, report: Report) -> Answer | None:
        """Return what a report that is not fresh gets: in lockstep, the answer that was lost."""
        lost = report.mode == Mode.LOCKSTEP and report.frame.number == self._answer.number
        return self._answer if lost else None

    def answer(self, report: Report, now: float) -> Answer:
        """Learn from a fresh report, which arrived at `now`, and act on it."""
        frame = report.frame
        self._admit(report, now)
        self.result, self.action, self._acted = None, None, False
        if self.episode.needs_help:
            self.result = self.pilot.sense(frame)  # only to keep track of the pose
        elif self.episode.running or self._begin_if_at_start(frame):
            first = self.pilot.number is None
            self.result = self.pilot.sense(frame)
            if not first:
                self.agent.observe(self.result)
        self._answer = self._decide(frame, now)
        return self._answer

    def update(self) -> None:
        if self._acted:
            self.agent.update()

    def next_episode(self) -> None:
        """Begin again at a start, where a simulator puts the robot and a person has put it."""
        self.agent.end_episode()
        self.episode.abandon()
        self._start = None

    def set_goal(self, goal: complex) -> None:
        """Head for a new goal. A real robot that waits at the last one goes on from there."""
        self.behaviour.goal = goal
        self.interrupt()
        if self.episode.needs_help == EPISODE_OVER:
            self.pilot.begin(self.pilot.senses.pose)

    def hand_over(self, agent: Agent) -> None:
        """Let another agent make the steps that are left."""
        self._last_step += agent.log.steps - self.agent.log.steps
        self.agent = _between_episodes(agent)
        self.interrupt()

    def interrupt(self) -> None:
        """Take the move under way for not the learner's own."""
        self.pilot.interrupt()
        self.agent.interrupt()

    def _admit(self, report: Report, now: float) -> None:
        """Note a report's arrival, and what that says about the bridge."""
        last, frame, silence = self.report, report.frame, now - self.arrival
        self.report, self.arrival = report, now
        profile = self.pilot.profile
        if len(frame.ranges) != len(profile.sensors):
            raise InputError(
                f"the bridge sends {len(frame.ranges)} ranges, and the robot {profile.name} has "
                f"{len(profile.sensors)} sensors; give both nodes the same `robot`"
            )
        if not frame.simulated and not self.episode.needs_help:
            if last and silence > OUTAGE_LIMIT:
                self.episode.wait_for_help(f"no frames came for {silence:.0f} s")
            elif not last and self._restarted and self.behaviour.episodic:
                self.episode.wait_for_help("the learner restarted, and lost the robot's place")
        if last and report.bridge != last.bridge:
            if report.bridge in self._bridges:
                self.rival_until = now + RIVAL_TIME
            # Its odometry begins anew: where the robot stands, or at a simulator's start.
            self._answer = Answer(-1)
            self.interrupt()
            start = self.behaviour.arena.start
            self.pilot.relocate(start if frame.simulated else self.pilot.senses.pose)
            if frame.simulated and self.behaviour.episodic and not self.episode.needs_help:
                self.next_episode()
        self._bridges.add(report.bridge)

    def _next_start(self, frame: Frame) -> Pose:
        self._start = self._start or self.pilot.next_start(frame.simulated)
        return self._start

    def _begin_if_at_start(self, frame: Frame) -> bool:
        start = self._next_start(frame)
        granted = self._answer.start == start and frame.number == self._answer.number + 1
        if frame.reset and (granted or (frame.number == 0 and start == self.behaviour.arena.start)):
            self.pilot.begin(start)
            self._start = None
        return self.episode.running

    def _decide(self, frame: Frame, now: float) -> Answer:
        held = not self.enabled or frame.fault == Fault.STOPPED or now < self.rival_until
        if held or self.episode.needs_help or self.finished or not self.agent.can_act:
            self._zeros = max(self._zeros - 1, -1)
            return Answer(frame.number, STOP if self._zeros >= 0 else None)
        self._zeros = PARTING_ZEROS
        if self.episode.needs_reset:
            return Answer(frame.number, start=self._next_start(frame))
        assert self.result is not None
        self.action, self._acted = self.agent.act(self.result), True
        return Answer(frame.number, self.pilot.command(self.action))


def _between_episodes(agent: Agent) -> Agent:
    """The robot is no longer where a resumed agent left it."""
    if agent.log.steps:
        agent.end_episode()
    return agent
