import math
from types import SimpleNamespace as Message

import pytest

from dfql_ros.nodes.transforms import StaticTransforms
from dfql_ros.robots.profile import Lidar

HALF = math.sqrt(0.5)


def link(parent, child, x=0.0, y=0.0, q=None):
    rotation = Message(**dict.fromkeys("wxyz", 0.0) | (q or {"w": 1.0}))
    transform = Message(translation=Message(x=x, y=y, z=0.1), rotation=rotation)
    return Message(header=Message(frame_id=parent), child_frame_id=child, transform=transform)


def mounting(*links, base="base_link"):
    transforms = StaticTransforms()
    transforms.add(links)
    lidar = transforms.mounting(Lidar(), "laser", base)
    return lidar and (*lidar.pose, lidar.upside_down)


def test_a_mounting_is_composed_along_the_tree():
    links = [
        link("base_footprint", "base_link", x=0.01),
        link("base_footprint", "shell", x=-0.03, q={"w": HALF, "z": HALF}),
        link("/shell", "laser", x=0.02),
    ]
    assert mounting(*links) == pytest.approx((-0.04, 0.02, math.pi / 2, False))


@pytest.mark.parametrize(("axis", "heading"), [("x", 0.0), ("y", math.pi)])
def test_a_lidar_that_hangs_is_upside_down(axis, heading):
    *_, found, upside_down = mounting(link("base_link", "laser", q={axis: 1.0}))
    assert (abs(found), upside_down) == (pytest.approx(heading), True)


@pytest.mark.parametrize(
    "links",
    [
        [],
        [link("other_robot", "laser")],
        [link("base_link", "laser", q={"w": 0.0})],
        [link("a", "laser"), link("laser", "a")],
    ],
)
def test_frames_that_are_not_soundly_connected_give_no_mounting(links):
    assert mounting(*links) is None
