import cmath
import math
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfql_ros.errors import InputError
from dfql_ros.robots.arena import load_arena, parse_arena
from dfql_ros.robots.floor import reachable_squares
from dfql_ros.robots.gazebo import world_text
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.profile import load_profile

KHEPERA = load_profile("khepera1")
ROOM = "walls: [[0, 0], [1, 0], [1, 0.5], [0, 0.5]]\nstart: [0.1, 0.1, 0]\n"
poses = st.builds(Pose, *[st.floats(-3, 3)] * 3)


def arena_from(tmp_path, text, profile=KHEPERA):
    path = tmp_path / "salle d'été.yaml"
    path.write_bytes(text.encode())
    return load_arena(str(path), profile)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + ROOM,
        ROOM.replace("\n", "\r\n"),
        ROOM.replace(" ", "\N{NO-BREAK SPACE}"),
        ROOM.replace("0.5", "5e-1").replace("[1,", "[1.0,"),
        ROOM.replace("[0, 0.5]]", "[0, 0.5], [0, 0]]"),
        ROOM.replace("[1, 0],", "[1, 0], [1, 0],"),
        "---\n" + ROOM + "obstacles:\ngoal:\n",
    ],
)
def test_an_arena_as_people_save_it_equals_a_clean_one(tmp_path, text):
    arena = arena_from(tmp_path, text)
    assert [polygon.tolist() for polygon in arena.polygons] == [[0, 1, 1 + 0.5j, 0.5j]]
    assert (arena.start, arena.goal) == ((0.1, 0.1, 0), None)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "room.yaml").write_text(ROOM)
    assert load_arena("~/room.yaml", KHEPERA).start == (0.1, 0.1, 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ROOM.replace("walls", "wals"), "unknown key 'wals' .did you mean 'walls'"),
        (ROOM + "start: [0.2, 0.2, 0]", "line 3: duplicate key 'start'"),
        (ROOM.replace("[1, 0], [1, 0.5]", "[1, 0.5], [1, 0]"), r"walls: .*cross at \(0.5, 0.25\)"),
        (ROOM + "obstacles: [circle: {centre: [0.1, 0.1], radius: 0.05}]", "start: .*inside an"),
        (ROOM + "obstacles: [circle: {center: [0.5, 0.3], radius: 0.05}]", "obstacle 1: .*centre"),
        (ROOM + "obstacles: [circle: {centre: [0.5, 0.3], radius: -1}]", "radius: must be posi"),
        (ROOM + "goal: [2, 2]", "goal: lies outside the walls"),
        (ROOM.replace("[0.1, 0.1", "[0.01, 0.1"), "start: .*less than the robot's radius"),
        (ROOM.replace("0.1, 0]", "0.1, 90]"), "start: .*radians, not degrees"),
        ("walls: [[0, 0], [600, 0], [0, 500]]\nstart: [50, 50, 0]", "walls: .*not millimetres"),
        (ROOM.replace("0.5", ".nan"), "walls: expected a finite number"),
        (ROOM.replace("0.5", "1e999"), "walls: expected a finite number"),
        (ROOM.replace("0.5", "0,5"), r"walls: expected \[x, y\]"),
        (ROOM.splitlines()[0], "missing key 'start'"),
        ("walls:\n\t- [0, 0]", "line 2: .*not tabs"),
        ("walls: " + "[" * 30 + "]" * 30, "nested deeper than the limit"),
        ("walls: " + "[" * 100_000, "nest"),
        ("#" * 2_000_000, "larger than the limit"),
        (ROOM + "obstacles: [&a {circle: {centre: [9, 9], radius: 1}}" + ", *a" * 300 + "]", "lim"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_with_its_file_and_key(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"salle d'été.yaml: .*{cause}"):
        arena_from(tmp_path, text)


def test_only_shipped_arenas_scale_with_the_robot(tmp_path):
    large = load_profile("khepera4")
    assert load_arena("l_room", large).bounds[1] == pytest.approx((0.6 + 0.5j) * large.scale)
    assert arena_from(tmp_path, ROOM, large).bounds[1] == 1 + 0.5j


@given(st.lists(st.floats(0.3, 1), min_size=4, max_size=40), st.booleans())
def test_a_star_shaped_room_is_accepted_whichever_way_it_winds(radii, clockwise):
    corners = [cmath.rect(r, math.tau * i / len(radii)) for i, r in enumerate(radii)]
    walls = [[corner.real, corner.imag] for corner in corners[:: -1 if clockwise else 1]]
    arena = parse_arena("star.yaml", {"walls": walls, "start": [0, 0, 0]}, KHEPERA)
    assert arena.clearance(0) > 0.2
    assert arena.clearance(1.5) < 0


def test_squares_behind_a_gap_too_narrow_for_the_robot_are_not_reachable(tmp_path):
    def with_gap(gap):
        divider = f"[[0.5, {gap}], [0.51, {gap}], [0.51, 0.5], [0.5, 0.5]]"
        arena = arena_from(tmp_path, f"{ROOM}obstacles: [polygon: {divider}]")
        return reachable_squares(arena, 0.0275)

    assert {x for x, _ in with_gap(0.04)} == set(range(10))
    assert len(with_gap(0.04)) == 100
    assert len(with_gap(0.1)) == 200


def test_a_quarter_circle_ends_one_radius_ahead_and_one_aside():
    assert Pose().moved(math.pi / 2, math.pi / 2) == pytest.approx((1, 1, math.pi / 2))


@given(poses, poses)
def test_an_inverse_undoes_a_composition(outer, inner):
    back = outer.inverse().compose(outer.compose(inner))
    np.testing.assert_allclose(back, inner, atol=1e-9)


@pytest.mark.parametrize(
    "obstacle",
    ["polygon: [[200, 200], [300, 200], [300, 300]]", "circle: {centre: [45, 30], radius: 3}"],
)
def test_an_obstacle_in_the_wrong_unit_is_refused(tmp_path, obstacle):
    path, room = tmp_path / "mine.yaml", "walls: [[0, 0], [0.6, 0], [0.6, 0.5], [0, 0.5]]"
    across_a_wall = "circle: {centre: [0.61, 0.2], radius: 0.05}"
    path.write_text(f"{room}\nstart: [0.1, 0.2, 0]\nobstacles:\n- {across_a_wall}\n- {obstacle}")
    with pytest.raises(InputError, match=r"obstacle 2: lies outside the walls.*metres"):
        load_arena(str(path), load_profile("khepera1"))


@pytest.mark.parametrize("robot", ["turtlebot3", "turtlebot4"])
def test_a_gazebo_world_is_well_formed_and_has_a_box_for_each_segment(robot):
    profile = load_profile(robot)
    arena = load_arena("furnished_room", profile)
    world = ElementTree.fromstring(world_text(profile, arena))
    assert len(world.findall(".//collision/geometry/box")) == len(arena.segments[0])
    assert float(world.findtext(".//min_linear_acceleration")) == -profile.body.acceleration
