"""What a bridge and a learner say to each other, and how that is laid out as numbers."""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from dfql_ros.robots.driver import STOP, Command, Fault, Frame, Truth
from dfql_ros.robots.geometry import Pose

#: No number but a range is larger, so that none overflows in use.
LARGEST = 1e15


class Mode(IntEnum):
    """How a bridge takes the learner's commands."""

    VELOCITY = 0  # in real time, from cmd_vel
    LOCKSTEP = 1  # from answers, each of which ends a step
    RELAY = 2  # in real time, from answers: on this robot, cmd_vel would bypass the filter


class Report(NamedTuple):
    """What is sent on `frame`. A restarted bridge has a new id, and numbers from 0 again."""

    bridge: int
    mode: Mode
    frame: Frame


class Answer(NamedTuple):
    """What is sent on `frame_answer`: a command, a request to be put at a start, or neither."""

    number: int
    command: Command | None = None
    start: Pose | None = None

    @property
    def twist(self) -> Command | None:
        """What goes with it on `cmd_vel`. In the frame that a reset takes, the robot stands."""
        return STOP if self.start else self.command


class Field(NamedTuple):
    """An attribute of `Report` or `Frame`. `decode` makes it from its numbers."""

    name: str
    size: int
    decode: Callable[..., Any]
    holds: str
    #: It may be None, which is sent as NaN.
    optional: bool = False


def _truth(x: float, y: float, heading: float, contacts: float) -> Truth:
    return Truth(Pose(x, y, heading), int(contacts))


#: The message on `frame`, which ends with the ranges. Users rely on the indices.
FIELDS = (
    Field("bridge", 1, int, "the bridge's id, which is new after a restart"),
    Field("mode", 1, Mode, "commands come 0 from `cmd_vel`, 1 in lockstep, 2 from answers"),
    Field("number", 1, int, "the step's number"),
    Field("period", 1, float, "the next step's period, s"),
    Field("odometry", 3, Pose, "x, y and heading"),
    Field("requested", 2, Command, "the command that was asked for, m/s and rad/s"),
    Field("applied", 2, Command, "the command that the safety filter let through"),
    Field("blocked", 1, bool, "1 if the safety filter stepped in"),
    Field("fault", 1, Fault, ", ".join(f"{fault.value} {fault.name.lower()}" for fault in Fault)),
    Field("reset", 1, bool, "1 just after a reset"),
    Field("simulated", 1, bool, "1 if the robot is simulated"),
    Field("truth", 4, _truth, "x, y, heading and contacts, for scoring only; or NaN", True),
    Field("lag", 1, float, "the share of the next step for which the wheels go on as they are"),
)
#: Where each field begins, and then the ranges.
STARTS = (0, *accumulate(field.size for field in FIELDS))


def encode_report(report: Report) -> list[float]:
    values = report._asdict() | report.frame._asdict()
    fields = (_numbers(values[field.name], field.size) for field in FIELDS)
    return [*(number for field in fields for number in field), *report.frame.ranges.tolist()]


def decode_report(data: Sequence[float]) -> Report | None:
    """Return the report in some numbers, or None if they are not one."""
    if len(data) <= STARTS[-1]:
        return None
    values: dict[str, Any] = {}
    try:
        for field, start in zip(FIELDS, STARTS, strict=False):
            numbers = data[start : start + field.size]
            if math.hypot(*numbers) < LARGEST:
                values[field.name] = field.decode(*numbers)
            elif field.optional:
                values[field.name] = None
            else:
                return None
    except ValueError:
        return None
    bridge, mode = values.pop("bridge"), values.pop("mode")
    frame = Frame(**values, ranges=np.array(data[STARTS[-1] :]))
    return Report(bridge, mode, frame) if frame.period > 0 and 0 <= frame.lag <= 1 else None


def encode_answer(answer: Answer) -> list[float]:
    return [answer.number, *(answer.start or answer.command or ())]


def decode_answer(data: Sequence[float]) -> Answer | None:
    """Return the answer in some numbers, or None if they are not one."""
    if not (1 <= len(data) <= 4 and math.hypot(*data) < LARGEST):
        return None
    number, *rest = data
    command = Command(*rest) if len(rest) == 2 else None
    return Answer(int(number), command, Pose(*rest) if len(rest) == 3 else None)


def _numbers(value: Any, size: int) -> Sequence[float]:
    if isinstance(value, Truth):
        return *value.pose, value.contacts
    return (math.nan,) * size if value is None else value if size > 1 else (value,)
