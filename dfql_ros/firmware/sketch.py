"""An Arduino sketch that drives a robot by a rule base, with its behaviour's reflexes."""

import functools
import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dfql_ros.errors import InputError
from dfql_ros.files import check_generated, stamped, user_path, write_atomically
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.inspection.export_c import export_c, literal
from dfql_ros.inspection.templates import render
from dfql_ros.robots.profile import Profile
from dfql_ros.robots.safety import SafetySettings
from dfql_ros.spaces import Floats
from dfql_ros.tasks import obstacle_avoidance, wall_following
from dfql_ros.tasks.behaviour import Behaviour

#: The behaviours that use ranges alone. Each has a template, which takes its module's constants.
BEHAVIOURS = {"wall_following": wall_following, "obstacle_avoidance": obstacle_avoidance}


class Sensor(NamedTuple):
    #: Where it looks, in degrees to the left of straight ahead.
    heading: int
    #: Its first and last row among the curves' points.
    first: int
    last: int
    #: What is taken off its curve's distance to give the range from the rim, m.
    offset: float
    #: Of its most forward ray: the x and y at which it meets the rim, and its cosine and sine.
    ray: tuple[float, ...]
    #: 1 if it looks to the left, and -1 if to the right.
    side: int


def check_task(task: str) -> None:
    if task not in BEHAVIOURS:
        raise InputError(
            f"a sketch is for {' or '.join(BEHAVIOURS)}, which use ranges alone; "
            "--format c gives the rules of any task"
        )


def write_sketch(
    folder: str, rule_base: RuleBase, task: str, behaviour: Behaviour, safety: SafetySettings
) -> Path:
    """Write all the headers or none. Return the main file, which is kept if it is there."""
    path = user_path(folder).resolve()
    if not re.fullmatch(r"\w[\w.-]{0,62}", path.name, re.ASCII):
        raise InputError(
            f"Arduino takes no sketch named {path.name!r}; "
            "name the folder with letters, digits, underscores, dots and dashes"
        )
    headers, main = _headers(rule_base, task, behaviour, safety), path / f"{path.name}.ino"
    for name in headers:
        check_generated(path / name)
    for name, text in headers.items():
        write_atomically(path / name, stamped(text, "// {}"))
    if not main.exists():
        write_atomically(main, render("sketch.ino", __package__))
    return main


def _headers(
    rule_base: RuleBase, task: str, behaviour: Behaviour, safety: SafetySettings
) -> dict[str, str]:
    profile = behaviour.profile
    if profile.lidar:
        raise InputError(f"a sketch reads range sensors, and {profile.name} has a lidar")
    ours, theirs = (
        [variable.name for variable in (*spaces.inputs, *spaces.outputs)]
        for spaces in (rule_base.spaces, behaviour.spaces)
    )
    if ours != theirs:
        raise InputError(f"the rules have {', '.join(ours)}, and {task} has {', '.join(theirs)}")
    points, sensors = _sensors(profile)
    limit = behaviour.settings.reflex_limit
    fill = functools.partial(render, package=__package__, literal=literal)
    return {
        "rules.h": export_c(rule_base.with_reach(profile.body.reach)),
        "robot.h": fill("robot.h", profile=profile, points=points, sensors=sensors, safety=safety),
        "behaviour.h": fill(f"{task}.h", behaviour=behaviour, constants=BEHAVIOURS[task]),
        "safety.h": fill("safety.h"),
        "control.h": fill(
            "control.h", seconds=limit, steps=min(int(limit / profile.period()), 2**31)
        ),
    }


def _sensors(profile: Profile) -> tuple[Floats, list[Sensor]]:
    """Return the curves' points, and the sensors."""
    body, count = profile.body, len(profile.sensors)
    if profile.calibration:
        ends = np.cumsum([len(curve) for curve in profile.calibration])
        points, starts = (
            np.vstack(list(map(_with_slopes, profile.calibration))),
            np.append(0, ends[:-1]),
        )
        offsets = np.full(count, body.padding)
    else:
        points = (
            _with_slopes(profile.response) if "response" in profile.document else np.empty((0, 3))
        )
        starts, ends = np.zeros(count, int), np.full(count, max(len(points), 1))
        offsets = profile.insets + body.padding
    origins, directions = profile.rays
    # A thing may be anywhere in a sensor's field, and the most forward place is the worst.
    rims = origins + directions * profile.insets[:, None]
    worst = np.arange(count), np.abs(np.angle(rims + directions * profile.step)).argmin(axis=1)
    rays = np.column_stack([rims[worst], directions[worst]]).view(float)
    sides = np.sign((origins + directions * body.reach)[:, 0].imag)
    return points, [
        Sensor(
            round(math.degrees(sensor.heading)),
            int(starts[index]),
            int(ends[index]) - 1,
            round(offsets.item(index), 6),
            tuple(rays[index].round(6).tolist()),
            int(sides[index]),
        )
        for index, sensor in enumerate(profile.sensors)
    ]


def _with_slopes(curve: Floats) -> Floats:
    """Add the metres for each count to a curve's rows, as the chip divides slowly."""
    rises, falls = np.diff(curve, axis=0).T
    return np.column_stack([curve, [*(float(f"{slope:.7g}") for slope in -rises / falls), 0.0]])
