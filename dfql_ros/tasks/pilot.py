"""Runs a behaviour on frames: the robot's half of the control step, headless and over ROS."""

import math
from functools import partial
from typing import Any

import numpy as np

from dfql_ros.robots.driver import STOP, Command, Fault, Frame
from dfql_ros.robots.geometry import Pose
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, Motion, StepResult
from dfql_ros.tasks import checks
from dfql_ros.tasks.behaviour import Behaviour, Move, Senses
from dfql_ros.tasks.checks import call
from dfql_ros.tasks.env import Episode
from dfql_ros.tasks.lag_compensation import LagCompensator

#: A real robot that has been blind, stalled or out of reach for this long waits for a person, s.
OUTAGE_LIMIT = 10.0
#: A robot that has seen nothing nearer than this proximity for so many steps may be in the air.
IN_SIGHT, LIFTED_STEPS = 0.15, 20
EPISODE_OVER = "the episode is over"

_STAND = Move(0.0, 0.0)
_OUTAGES = {
    Fault.BLIND: "its sensors gave no valid ranges",
    Fault.STALLED: "its wheels did not turn",
    Fault.LINK: "it did not answer",
}


class Pilot(Stateful):
    """Turns each frame into a step's result, and the action that answers it into a command.

    While its `episode` is not running, every command is a stop.
    """

    persistent = {
        "behaviour": "behaviour",
        "foresight": "lag_compensator",
        "number": "number",
        "period": "period",
        "anchor": "anchor",
        "senses": "senses",
        "contacts": "contacts",
        "reflex": "reflex",
        "episode": "episode",
        "reflex_time": "reflex_time",
        "outage_time": "outage_time",
        "unseen_steps": "unseen_steps",
    }

    def __init__(self, behaviour: Behaviour, advising: bool = True) -> None:
        self.behaviour = behaviour
        self.advising = advising
        self.profile = behaviour.profile
        self.lag_compensator = LagCompensator(self.profile)
        #: Of the last frame; None before an episode's first.
        self.number: int | None = None
        self.period = self.profile.period()
        self.anchor = Pose()
        self.senses = Senses(np.zeros(len(self.profile.sensors)), behaviour.arena.start, False)
        self.contacts = 0
        self.reflex: Move | None = None
        self.episode = Episode()
        # Of the step under way: the learner's action, if it chose, the move, and its command.
        self._action: Floats | None = None
        self._move = _STAND
        self._sent: Command | None = None
        self.unseen_steps = 0
        self.reflex_time = self.outage_time = 0.0
        inputs = len(behaviour.inputs)
        meaning = f"a number for each of its {inputs} inputs"
        self._as_observation = partial(checks.numbers, count=inputs, meaning=meaning)
        self._as_advice = partial(checks.advice, outputs=len(behaviour.outputs))

    def snapshot(self) -> dict[str, Any]:
        checks.check_persistent(self.behaviour)
        return super().snapshot()

    def next_start(self, simulated: bool) -> Pose:
        """Return where a simulator is to put the robot; a person puts it at the arena's start."""
        if not simulated:
            return self.behaviour.arena.start
        return call(self.behaviour, "next_start", partial(checks.start, behaviour=self.behaviour))

    def begin(self, start: Pose) -> None:
        """Take the next frame as the first of an episode, with the robot at `start`."""
        self.relocate(start)
        self.episode.begin()
        self.unseen_steps = 0
        self.reflex_time = self.outage_time = 0.0

    def relocate(self, pose: Pose) -> None:
        """Take the next frame to follow no other, and to be at `pose`, whatever its odometry."""
        self.senses, self.number = self.senses._replace(pose=pose), None

    def interrupt(self) -> None:
        """Take the move under way for someone else's."""
        self._sent = None

    def sense(self, frame: Frame) -> StepResult:
        behaviour, before, action = self.behaviour, self.senses, self._action
        follows = self.number is not None and frame.number == self.number + 1
        obeyed = follows and not (frame.fault or frame.reset) and frame.requested == self._sent
        after = self.senses = self._senses(frame)
        self.number, self.period, self._action, self._sent = frame.number, frame.period, None, None

        failed = after.blocked or call(behaviour, "failed", checks.flag, after)
        credited = obeyed and action is not None
        reward = (
            call(behaviour, "reward", checks.number, before, action, after) if credited else 0.0
        )
        ahead = self.lag_compensator.ahead(before if obeyed else None, after, frame)
        observation = call(behaviour, "observe", self._as_observation, ahead)
        terminated, truncated = self._count_step(frame) if obeyed else (False, False)
        self.reflex = self._reflex(frame, failed)
        self._keep_time(frame, obeyed)
        advice, advice_value = (
            call(behaviour, "advise", self._as_advice, ahead) if self.advising else (None, 0.0)
        )
        return StepResult(
            observation,
            reward,
            failed=credited and failed,
            terminated=terminated,
            truncated=truncated,
            success=terminated if behaviour.episodic else None,
            credited=credited,
            reflex=self.reflex is not None,
            disturbed=not obeyed,
            maybe_lifted=self.unseen_steps > LIFTED_STEPS,
            advice=advice,
            advice_value=advice_value,
            motion=self._motion(frame, before.pose, follows),
        )

    def command(self, action: Floats | None) -> Command:
        """Return the command for the learner's action, or for the reflex if there is one."""
        move = self.reflex
        if move is None and action is not None:
            self._action, move = action, call(self.behaviour, "move", checks.move, action)
        length, turn = self._move = move if move and self.episode.running else _STAND
        self._sent = Command(
            length * self.profile.step / self.period, -math.radians(turn) / self.period
        )
        return self._sent

    def _count_step(self, frame: Frame) -> tuple[bool, bool]:
        """Return whether this step has terminated the episode, or truncated it."""
        behaviour, episode = self.behaviour, self.episode
        episode.count_step()
        terminated = call(behaviour, "succeeded", checks.flag, self.senses)
        truncated = not terminated and episode.steps >= behaviour.settings.episode_steps
        if terminated or truncated:
            episode.end(needs_reset=behaviour.episodic)
            if behaviour.episodic and not frame.simulated:
                episode.wait_for_help(EPISODE_OVER)
        return terminated, truncated

    def _reflex(self, frame: Frame, failed: bool) -> Move | None:
        if frame.fault in (Fault.BLIND, Fault.LINK):
            return _STAND
        # A stall may be a corner that no sensor saw, so the reflex turns away as from a block.
        felt = self.senses._replace(blocked=True) if frame.fault == Fault.STALLED else self.senses
        return call(self.behaviour, "reflex", checks.reflex, felt, failed or felt.blocked)

    def _senses(self, frame: Frame) -> Senses:
        if self.number is None or frame.number <= self.number or frame.reset:
            # A start, or a restarted bridge, whose odometry begins anew where the robot stands.
            moved = frame.reset and self.number is not None
            pose = self.behaviour.arena.start if moved else self.senses.pose
            self.anchor = pose.compose(frame.odometry.inverse())
        # fmax takes an invalid range for nothing seen; such a frame is never acted on.
        proximity = np.fmin(np.fmax(1.0 - frame.ranges / self.profile.body.reach, 0.0), 1.0)
        driven = self._move
        if frame.applied != self._sent:
            distance, angle = (speed * self.period for speed in frame.applied)
            driven = Move(distance / self.profile.step, -math.degrees(angle))
        return Senses(proximity, self.anchor.compose(frame.odometry), frame.blocked, driven)

    def _keep_time(self, frame: Frame, obeyed: bool) -> None:
        """Run the clocks after which a real robot gives up, and says why."""
        if frame.fault in _OUTAGES:
            self.outage_time += frame.period
        elif obeyed and frame.applied != STOP:
            self.outage_time = 0.0
        if obeyed:
            self.reflex_time = self.reflex_time + frame.period if self.reflex else 0.0
            in_sight = not self.reflex or self.senses.proximity.max() > IN_SIGHT
            self.unseen_steps = 0 if in_sight else self.unseen_steps + 1
        if frame.fault == Fault.REBOOTED:
            self.episode.wait_for_help("the robot rebooted")
        elif self.outage_time > OUTAGE_LIMIT and frame.fault in _OUTAGES:
            self.episode.wait_for_help(f"for {OUTAGE_LIMIT:g} s {_OUTAGES[frame.fault]}")
        elif self.reflex_time > self.behaviour.settings.reflex_limit and not frame.simulated:
            self.episode.wait_for_help(f"the robot searched for {self.reflex_time:.0f} s in vain")

    def _motion(self, frame: Frame, before: Pose, follows: bool) -> Motion:
        pose = self.senses.pose
        distance = abs(pose.position - before.position) if follows else 0.0
        if frame.truth is None:
            return Motion(*pose, distance, None)
        contacts = max(0, frame.truth.contacts - self.contacts) if follows else 0
        self.contacts = frame.truth.contacts
        return Motion(*frame.truth.pose, distance, contacts)
