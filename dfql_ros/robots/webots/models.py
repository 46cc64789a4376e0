"""Webots' models of the robots, which differ a little from the real ones in the profiles."""

import dataclasses
import math
from typing import NamedTuple

from dfql_ros.errors import InputError
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.profile import Profile


class Model(NamedTuple):
    #: Of the PROTO file, under Webots' `projects/robots`.
    folder: str
    radius: float
    wheel_base: float
    wheel_radius: float
    #: Taken off every range, m: a sensor is one ray, and a corner's tip can pass between two.
    padding: float
    #: By device name and in the firmware's order: x and y in mm, and the heading in degrees.
    sensors: dict[str, tuple[float, float, float]]
    #: How far the body's middle is ahead of the axle, m.
    offset: float = 0.0
    #: Friction with the floor by contact material, as in the model's sample world; and the fields
    #: that give the model those materials. Without them a skid grips like a tyre.
    friction: tuple[tuple[str, float], ...] = ()
    fields: str = ""


def _numbered(
    prefix: str, *poses: tuple[float, float, float]
) -> dict[str, tuple[float, float, float]]:
    return {f"{prefix}{index}": pose for index, pose in enumerate(poses)}


# fmt: off
MODELS = {
    "Khepera1": Model("k-team/khepera1", 0.0285, 0.052, 0.0075, 0.005, _numbered(
        "ds", (12, 24.5, 85), (21, 18.5, 45), (27, 7.5, 0), (27, -7.5, 0),
        (21, -18.5, -45), (12, -24.5, -85), (-26, -9, 180), (-26, 9, 180),
    )),
    "Khepera2": Model("k-team/khepera2", 0.032, 0.052, 0.0075, 0.006, _numbered(
        "ds", (15, 27, 63), (22, 21, 34), (29, 7, 0), (29, -7, 0),
        (22, -21, -36), (15, -27, -68.5), (-29, -7, 180), (-29, 7, 180),
    )),
    "Khepera3": Model("k-team/khepera3", 0.064, 0.0916, 0.0212, 0.01, _numbered(
        "ds", (-40.4, 49.6, 129), (14.8, 63, 77), (48.8, 45.4, 43), (65.6, 15.5, 13),
        (65.6, -15.5, -13), (48.8, -45.4, -43), (14.8, -63, -77), (-40.4, -49.6, -141),
        (-55, 0, 180),
    ), 0.0035, (("wheel", 0.45), ("body", 0.1)), 'wheelMaterial "wheel" bodyMaterial "body" '),
    "Khepera4": Model("k-team/khepera4", 0.07, 0.1054, 0.021, 0.02, {
        "rear left infrared sensor": (-49.5, 49.5, 135),
        "left infrared sensor": (0, 70, 90),
        "front left infrared sensor": (49.5, 49.5, 45),
        "front infrared sensor": (70, 0, 0),
        "front right infrared sensor": (49.5, -49.5, -45),
        "right infrared sensor": (0, -70, -90),
        "rear right infrared sensor": (-49.5, -49.5, -135),
        "rear infrared sensor": (-70, 0, 180),
    }, friction=(("khepera4 caster wheel", 0.01),)),
    "E-puck": Model("gctronic/e-puck", 0.037, 0.052, 0.02, 0.012, _numbered(
        "ps", (30, -10, -17), (22, -25, -46), (0, -31, -90), (-30, -15, -151.5),
        (-30, 15, 151.5), (0, 31, 90), (22, 25, 46), (30, 10, 17),
    )),
}
# fmt: on


def model_of(profile: Profile) -> Model:
    name = profile.body.webots
    if not name:
        raise InputError(
            f"{profile.name} has no model in Webots; use khepera1 to khepera4 or epuck, "
            "or name one of theirs under `webots` in the profile"
        )
    model = MODELS[name]
    if len(model.sensors) != len(profile.sensors):
        raise InputError(
            f"{profile.name}: has {len(profile.sensors)} sensors, "
            f"and Webots' {name} has {len(model.sensors)}"
        )
    return model


def as_modelled(profile: Profile) -> Profile:
    """Return the profile with the model's body and sensors, each of which casts a single ray."""
    model = model_of(profile)
    body = dataclasses.replace(
        profile.body,
        radius=model.radius + model.offset,
        wheel_base=model.wheel_base,
        wheel_radius=model.wheel_radius,
        padding=model.padding,
        field=0.0,
    )
    sensors = tuple(
        Pose(x / 1000, y / 1000, math.radians(degrees)) for x, y, degrees in model.sensors.values()
    )
    return dataclasses.replace(profile, body=body, sensors=sensors, calibration=())
