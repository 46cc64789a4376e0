"""Runs a behaviour on frames: the robot's half of the control step, headless and over ROS."""

import math

import numpy as np

from dfql_ros.errors import InputError
from dfql_ros.robots.driver import STOP, Command, Fault, Frame
from dfql_ros.robots.geometry import Pose
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, Motion, StepResult
from dfql_ros.tasks.behaviour import Behaviour, Move, Senses
from dfql_ros.tasks.lag_compensation import LagCompensator

#: A real robot that has been blind, stalled or out of reach for this long waits for a person, s.
OUTAGE_LIMIT = 10.0
#: A robot that has seen nothing nearer than this proximity for so many steps may be in the air.
IN_SIGHT, LIFTED_STEPS = 0.15, 20

_OUTAGES = {
    Fault.BLIND: "its sensors gave no valid ranges",
    Fault.STALLED: "its wheels did not turn",
    Fault.LINK: "it did not answer",
}


class Pilot(Stateful):
    """Turns each frame into an observation, and the answer to it into a command.

    Between the two, look at `needs_help` and `wants_reset`: after either, the robot stands until
    a reset has been made and `begin` has been called.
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
        "steps": "steps",
        "reflex_time": "reflex_time",
        "outage_time": "outage_time",
        "unseen_steps": "unseen_steps",
        "wants_reset": "wants_reset",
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
        self.action: Floats | None = None
        self.sent: Command | None = None
        self.steps = self.unseen_steps = 0
        self.reflex_time = self.outage_time = 0.0
        self.wants_reset = False
        #: Why the robot cannot go on without a person; empty while it can.
        self.needs_help = ""

    def begin(self, start: Pose) -> None:
        """Take the next frame as the first of an episode, with the robot at `start`."""
        self.senses = self.senses._replace(pose=start)
        self.number = self.action = self.sent = None
        self.steps = self.unseen_steps = 0
        self.reflex_time = self.outage_time = 0.0
        self.wants_reset, self.needs_help = False, ""

    def sense(self, frame: Frame) -> StepResult:
        behaviour, before, action = self.behaviour, self.senses, self.action
        follows = self.number is not None and frame.number == self.number + 1
        obeyed = follows and not (frame.fault or frame.reset) and frame.requested == self.sent
        after = self.senses = self._senses(frame)
        self.number, self.period, self.action, self.sent = frame.number, frame.period, None, None

        failed = after.blocked or behaviour.failed(after)
        credited = obeyed and action is not None
        reward = behaviour.reward(before, action, after) if obeyed and action is not None else 0.0
        ahead = self.lag_compensator.ahead(before if obeyed else None, after, frame)
        state = np.asarray(behaviour.observe(ahead), dtype=float)
        if state.shape != (len(behaviour.inputs),) or not math.isfinite(reward + state.sum()):
            raise InputError(
                f"{type(behaviour).__name__} must give a finite reward and one finite number "
                f"for each of its {len(behaviour.inputs)} inputs, not {reward} and {state}"
            )
        self.steps += obeyed
        terminated = obeyed and behaviour.succeeded(after)
        truncated = not terminated and self.steps >= behaviour.settings.episode_steps
        if terminated or truncated:
            self.steps, self.wants_reset = 0, behaviour.episodic
        sighted = frame.fault not in (Fault.BLIND, Fault.LINK)
        # A stall may be a corner that no sensor saw, so the reflex turns away as from a block.
        felt = after._replace(blocked=True) if frame.fault == Fault.STALLED else after
        self.reflex = behaviour.reflex(felt, failed or felt.blocked) if sighted else Move(0.0, 0.0)
        self._keep_time(frame, obeyed)
        advice, advice_value = (self.advising and behaviour.advise(ahead)) or (None, 0.0)
        return StepResult(
            state,
            float(reward),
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
            self.action, move = action, self.behaviour.move(action)
        if move is None or self.needs_help or self.wants_reset:
            self.sent = STOP
        else:
            length, turn = move
            self.sent = Command(
                length * self.profile.step / self.period, -math.radians(turn) / self.period
            )
        return self.sent

    def _senses(self, frame: Frame) -> Senses:
        if self.number is None or frame.number <= self.number or frame.reset:
            # A start, or a restarted bridge, whose odometry begins anew where the robot stands.
            moved = frame.reset and self.number is not None
            pose = self.behaviour.arena.start if moved else self.senses.pose
            self.anchor = pose.compose(frame.odometry.inverse())
        # fmax takes an invalid range for nothing seen; such a frame is never acted on.
        proximity = np.fmin(np.fmax(1.0 - frame.ranges / self.profile.body.reach, 0.0), 1.0)
        return Senses(proximity, self.anchor.compose(frame.odometry), frame.blocked)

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
            self.needs_help = "the robot rebooted"
        elif self.outage_time > OUTAGE_LIMIT and frame.fault in _OUTAGES:
            self.needs_help = f"for {OUTAGE_LIMIT:g} s {_OUTAGES[frame.fault]}"
        elif self.reflex_time > self.behaviour.settings.reflex_limit and not frame.simulated:
            self.needs_help = f"the robot searched for {self.reflex_time:.0f} s in vain"

    def _motion(self, frame: Frame, before: Pose, follows: bool) -> Motion:
        pose = self.senses.pose
        distance = abs(pose.position - before.position) if follows else 0.0
        if frame.truth is None:
            return Motion(*pose, distance, None)
        contacts = max(0, frame.truth.contacts - self.contacts) if follows else 0
        self.contacts = frame.truth.contacts
        return Motion(*frame.truth.pose, distance, contacts)
