"""The control step on frames that may be late, repeated or missing. It needs no ROS."""

import math

from dfql_ros.errors import InputError
from dfql_ros.nodes.protocol import Answer, Mode, Report
from dfql_ros.robots.driver import STOP, Fault, Frame
from dfql_ros.robots.geometry import Pose
from dfql_ros.spaces import Floats, StepResult
from dfql_ros.tasks.pilot import OUTAGE_LIMIT
from dfql_ros.training.session import Session

EPISODE_OVER = "the episode is over"
#: A learner that lets go of the robot sends this many zeros, and then nothing.
PARTING_ZEROS = 3
#: Nothing moves for so long after a frame from a second bridge, s.
RIVAL_TIME = 1.0


class Conductor:
    """Answers each report; `update` follows once the answer has been sent.

    A `restarted` learner does not know where the robot is.
    """

    def __init__(self, session: Session, last_step: float = math.inf, restarted: bool = False):
        assert session.pilot is not None
        self.session = session
        self.pilot = session.pilot
        self.behaviour = self.pilot.behaviour
        self.last_step = last_step
        self.enabled = True
        #: Why the robot waits for `next_episode`; empty while it does not.
        self.waiting = ""
        self.report: Report | None = None
        self.arrival = -math.inf
        self.rival_until = -math.inf
        #: Of the latest frame.
        self.result: StepResult | None = None
        self.action: Floats | None = None
        self._restarted = restarted
        self._bridges: set[int] = set()
        self._answer = Answer(-1)
        self._zeros = 0
        self._acted = False
        self._wants_reset = self.behaviour.episodic
        self._start: Pose | None = None

    @property
    def finished(self) -> bool:
        return self.session.agent.journal.steps >= self.last_step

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
        """Learn from a fresh report, which arrived at `now` on the steady clock, and act on it."""
        frame = self._admit(report, now)
        self.result, self.action, self._acted = None, None, False
        if self._wants_reset and not self.waiting and self._is_at_start(frame):
            self._begin(frame)
        elif self.waiting:
            self.result = self.pilot.sense(frame)  # only to keep track of the pose
        elif not self._wants_reset:
            self._observe(frame)
        self._answer = self._decide(frame, now)
        return self._answer

    def update(self) -> None:
        if self._acted:
            self.session.agent.update()

    def next_episode(self) -> None:
        """Begin again at a start, where a simulator puts the robot and a person has put it."""
        self.session.agent.end_episode()
        self.waiting, self._wants_reset, self._start = "", True, None

    def set_goal(self, goal: complex) -> None:
        """Head for a new goal. A real robot that waits at the last one goes on from there."""
        self.behaviour.goal = goal
        self.interrupt()
        if self.waiting == EPISODE_OVER:
            self.waiting, self._wants_reset = "", False
            self.pilot.begin(self.pilot.senses.pose)

    def interrupt(self) -> None:
        """Take the move under way for not the learner's own."""
        self.pilot.sent = None
        self.session.agent.interrupt()

    def _admit(self, report: Report, now: float) -> Frame:
        """Note a report's arrival, and what that says about the bridge."""
        last, frame, silence = self.report, report.frame, now - self.arrival
        self.report, self.arrival = report, now
        profile = self.pilot.profile
        if len(frame.ranges) != len(profile.sensors):
            raise InputError(
                f"the bridge sends {len(frame.ranges)} ranges, and the robot {profile.name} has "
                f"{len(profile.sensors)} sensors; give both nodes the same `robot`"
            )
        if not frame.simulated and not self.waiting:
            if last and silence > OUTAGE_LIMIT:
                self.waiting = f"no frames came for {silence:.0f} s"
            elif not last and self._restarted and self.behaviour.episodic:
                self.waiting = "the learner restarted, and lost the robot's place"
        if last and report.bridge != last.bridge:
            if report.bridge in self._bridges:
                self.rival_until = now + RIVAL_TIME
            # Its odometry begins anew: where the robot stands, or at a simulator's start.
            self._answer = Answer(-1)
            self.interrupt()
            self.pilot.number = None
            if frame.simulated:
                self.pilot.senses = self.pilot.senses._replace(pose=self.behaviour.arena.start)
                if self.behaviour.episodic and not self.waiting:
                    self.next_episode()
        self._bridges.add(report.bridge)
        return frame

    def _is_at_start(self, frame: Frame) -> bool:
        start = self._next_start(frame)
        granted = self._answer.start == start and frame.number == self._answer.number + 1
        return frame.reset and (granted or (frame.number == 0 and start == self._home))

    @property
    def _home(self) -> Pose:
        return self.behaviour.arena.start

    def _next_start(self, frame: Frame) -> Pose:
        if self._start is None:
            self._start = self.behaviour.next_start() if frame.simulated else self._home
        return self._start

    def _begin(self, frame: Frame) -> None:
        self.pilot.begin(self._next_start(frame))
        self._wants_reset, self._start = False, None
        self._observe(frame)

    def _observe(self, frame: Frame) -> None:
        first = self.pilot.number is None
        self.result = self.pilot.sense(frame)
        if not first:
            self.session.agent.observe(self.result)
        self._wants_reset = self.pilot.wants_reset
        over = self._wants_reset and not frame.simulated
        self.waiting = self.pilot.needs_help or (EPISODE_OVER if over else "")

    def _decide(self, frame: Frame, now: float) -> Answer:
        held = not self.enabled or frame.fault == Fault.STOPPED or now < self.rival_until
        if held or self.waiting or self.finished:
            self._zeros = max(self._zeros - 1, -1)
            return Answer(frame.number, STOP if self._zeros >= 0 else None)
        self._zeros = PARTING_ZEROS
        if self._wants_reset:
            return Answer(frame.number, start=self._next_start(frame))
        assert self.result is not None
        self.action, self._acted = self.session.agent.act(self.result), True
        return Answer(frame.number, self.pilot.command(self.action))
