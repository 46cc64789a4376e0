"""Obstacle avoidance and the optimum path."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from dfql_ros.errors import InputError
from dfql_ros.experiments.shortest_path import path_length, shortest_path
from dfql_ros.robots.arena import load_arena, parse_arena
from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.profile import load_profile
from dfql_ros.tasks.behaviour import Move, Senses
from dfql_ros.tasks.obstacle_avoidance import indices
from dfql_ros.tasks.optimum_path import coarse_code
from dfql_ros.training.config import resolve
from dfql_ros.training.run import Run

KHEPERA = load_profile("khepera1")
OFFICE = load_arena("office", KHEPERA)
FORWARD, BACK, SPIN = np.array([[1.0, 1], [-1, -1], [1, -1]])


def task(name, **values):
    return Run(resolve({"behaviour": name, "learner": "random", **values})).task


def paid(behaviour, before, action, after):
    return behaviour.reward(before, action, after._replace(driven=behaviour.move(action)))


def sensing(*proximity, pose=OFFICE.start, blocked=False):
    return Senses(np.pad(np.array(proximity, float), (0, 8 - len(proximity))), pose, blocked)


@pytest.mark.parametrize(
    ("before", "after", "reward"),
    [
        ((0.5, 0.5), (0.5, 0.35), 1),
        ((0.5, 0.5), (0.5, 0.45), 0),
        ((0.6, 0.6, 0.6), (0.7, 0.7, 0.7), -1),
        ((0.9, 0.9, 0.9), (0.7, 0.7, 0.7), 1),
        ((0.5,), (0.5, 0, 0, 0, 0, 0, 1, 1), 0),  # the rear sensors do not count
    ],
)
def test_the_printed_reward_pays_for_a_retreat_and_fines_a_collision(before, after, reward):
    avoiding = task("obstacle_avoidance", **{"task.reward": "printed"})
    assert avoiding.reward(sensing(*before), FORWARD, sensing(*after)) == reward


@pytest.mark.parametrize(("reward", "gain"), [("printed", 1.0), ("sound", -0.1)])
def test_rocking_at_a_wall_pays_only_under_the_printed_reward(reward, gain):
    avoiding = task("obstacle_avoidance", **{"task.reward": reward})
    near, far = sensing(0, 0, 0.5, 0.5), sensing(0, 0, 0.3, 0.3)
    rocking = paid(avoiding, near, BACK, far) + paid(avoiding, far, FORWARD, near)
    assert rocking == approx(gain)


@pytest.mark.parametrize(
    ("wheels", "reward"), [((1, 1), 0.1), ((1, 0), 0.05), ((0, 1), -0.05), ((0, 0), -0.1)]
)
def test_the_sound_reward_pays_for_moving_on_from_a_thing_on_the_left(wheels, reward):
    senses = sensing(0.5)
    assert paid(task("obstacle_avoidance"), senses, np.array(wheels), senses) == approx(reward)


def test_the_forward_reflex_wanders_to_either_side():
    avoiding = task("obstacle_avoidance")
    turns = [avoiding.reflex(sensing(), False).turn for _ in range(1000)]
    assert (np.mean(turns), np.std(turns)) == approx((0, 4), abs=0.4)


def test_wheel_speeds_become_a_step_and_a_turn():
    avoiding = task("obstacle_avoidance")
    assert avoiding.move(FORWARD) == (1, 0)
    assert avoiding.move(SPIN) == approx((0, math.degrees(16 / 53)))


def test_the_robot_drives_straight_until_something_is_in_sight():
    avoiding = task("obstacle_avoidance", **{"task.wander": 0})
    assert avoiding.reflex(sensing(0.19, 0.19), False) == Move(1.0, 0.0)
    assert avoiding.reflex(sensing(0, 0.21), False) is None


def test_the_indices_are_running_means():
    curves = indices(np.array([[1, 1], [0.5, 0.5], [0, 0]]), np.array([-1.0, 1, 0]))
    assert curves["I"] == approx([2, 1.5, 1])
    assert curves["L+"] == approx([0, 1 / 2, 1 / 3])
    assert curves["L-"] == approx([1, 1 / 2, 1 / 3])


def test_coarse_coding_gives_the_thesis_example():
    assert coarse_code(0.4) == approx([0.8025, 0.9506, 0.2099], abs=1e-4)
    assert coarse_code(0.0)[1:] == [0, 0]


@pytest.mark.parametrize(
    ("heading", "nearest", "blocked", "reward"),
    [(0, 0.25, False, 0), (90, 0, False, -0.5), (-45, 0.6, False, -0.85), (180, 0.9, True, -4)],
)
def test_the_paths_reward_adds_clearance_and_bearing(heading, nearest, blocked, reward):
    pose = Pose(0.5, OFFICE.goal.imag, math.radians(heading))
    after = sensing(nearest, pose=pose, blocked=blocked)
    assert task("optimum_path").reward(after, np.zeros(1), after) == approx(reward)


def test_in_the_open_the_bias_is_a_tenth_of_the_turn_to_the_goal():
    pose = Pose(0.5, OFFICE.goal.imag, math.radians(40))
    assert task("optimum_path").advise(sensing(pose=pose))[0] == approx([4])


@pytest.mark.parametrize("robot", ["khepera1", "epuck", "turtlebot3"])
def test_the_bias_reaches_the_goal_by_way_of_the_recess(robot):
    run = Run(resolve({"behaviour": "optimum_path", "learner": "random", "robot": robot}))
    run.agent.learner.act = lambda result: result.advice
    (episode,) = run.advance(episodes=1).log.finished
    assert episode["success"]
    assert not episode["contacts"]
    x, y, _ = run.log.trail.rows().T / run.task.profile.scale
    assert ((x > 0.45) & (y < 0.45)).any()


def test_an_arena_without_a_goal_is_refused():
    with pytest.raises(InputError, match="l_room: optimum_path needs an arena with a `goal`"):
        task("optimum_path", arena="l_room")


def room_with_wall(top):
    wall = {"polygon": [[0.5, 0], [0.500001, 0], [0.5, top]]}
    document = {"walls": [[0, 0], [1, 0], [1, 1], [0, 1]], "start": [0.2, 0.1, 0]}
    return parse_arena("room", document | {"obstacles": [wall]}, KHEPERA)


def test_the_shortest_path_rounds_a_corner_on_two_tangents_and_an_arc():
    path = shortest_path(room_with_wall(0.5), 0.05, 0.2 + 0.1j, 0.8 + 0.1j)
    arc = 2 * (math.atan2(0.4, 0.3) + math.asin(0.05 / 0.5))
    assert path_length(path) == approx(2 * math.sqrt(0.5**2 - 0.05**2) + 0.05 * arc, rel=2e-3)


def test_a_gap_narrower_than_the_robot_is_no_way():
    path = shortest_path(room_with_wall(0.91), 0.05, 0.2 + 0.1j, 0.8 + 0.1j)
    assert path_length(path) == math.inf


@given(st.floats(0.04, 0.56), st.floats(0.04, 0.33))
def test_the_shortest_path_clears_the_walls_from_anywhere(x, y):
    path = shortest_path(OFFICE, 0.0275, complex(x, y), OFFICE.goal)
    assert (path[0], path[-1]) == (complex(x, y), OFFICE.goal)
    along = np.linspace(path[:-1], path[1:], 5).ravel()
    assert min(map(OFFICE.clearance, along)) > 0.0274
