import math

import numpy as np
import pytest

from dfql_ros.errors import InputError
from dfql_ros.robots.geometry import Pose
from dfql_ros.tasks.behaviour import Senses
from dfql_ros.training.config import resolve
from dfql_ros.training.run import Run


def task(name, arena="", **settings):
    values = {f"task.{key}": value for key, value in settings.items()}
    return Run(resolve({"behaviour": name, "learner": "random", "arena": arena, **values})).task


def step(env, state, force):
    env.state = list(state)
    return env.step(np.array([float(force)]))


def cycle(env, policy):
    outcome, env.count = env.reset(), 0
    while not outcome.ended:
        env.count += 1
        outcome = env.step(np.array([policy(*outcome.observation)], dtype=float))
    return outcome


class TestMountainCar:
    @pytest.mark.parametrize(
        ("actions", "force", "push"),
        [("A1", 0.5, 0.5), ("A2", 0.5, 1), ("A2", 0.05, 0.05), ("A3", 10, 1)],
    )
    def test_a_step_follows_the_equations(self, actions, force, push):
        outcome = step(task("mountain_car", actions=actions), (0, 0.01), force)
        assert outcome.observation == pytest.approx([0.0075 + push / 1000] * 2)
        assert outcome.reward == -1

    def test_the_wall_stops_the_car(self):
        assert step(task("mountain_car"), (-1.19, -0.05), -1).observation.tolist() == [-1.2, 0]

    def test_the_printed_reward_is_equations_10_and_11(self):
        car = task("mountain_car", reward="paper")
        assert step(car, (0.49, 0.07), 1).reward == pytest.approx(2 + 2 * math.e)
        assert step(car, (-1.19, -0.05), -1).reward == pytest.approx(4)

    def test_alternate_starts_are_at_rest(self):
        car = task("mountain_car", starts="alternate")
        starts = [car.reset().observation.tolist() for _ in range(3)]
        assert starts == [
            [-0.5, 0],
            [-1.2, 0],
            [-0.5, 0],
        ]

    def test_pushing_along_the_velocity_arrives_and_idling_is_cut(self):
        car = task("mountain_car", starts="alternate")
        idle = cycle(car, lambda position, velocity: 0)
        assert (idle.truncated, idle.terminated, idle.success, car.count) == (
            True,
            False,
            False,
            1000,
        )
        assert cycle(car, lambda position, velocity: math.copysign(1, velocity)).success


class TestCartCentering:
    def test_a_step_is_equation_12(self):
        assert step(task("cart_centering"), (1, -2), 50).observation == pytest.approx([0.96, -1.5])

    def test_bang_bang_parks_in_50_steps_from_either_side(self):
        def policy(position, velocity):
            return -150 * np.sign(position if abs(position) > 0.22 else velocity)

        cart = task("cart_centering")
        for side in (1, -1):
            assert cycle(cart, policy).observation == pytest.approx([0.12 * side, 0])
            assert cart.count == 50

    def test_a_longer_track_is_read_to_scale(self):
        cart = task("cart_centering", stretch=3, start=9)
        assert cart.reset().observation.tolist() == [3, 0]
        assert step(cart, (1, 3), 0).observation == pytest.approx([1.02, 3])

    def test_the_printed_reward_pays_only_for_heading_in(self):
        cart = task("cart_centering", reward="paper")
        assert step(cart, (1.56, -3), 0).reward == pytest.approx(2 * (math.exp(-0.5) + math.e))
        assert step(cart, (1.56, 3), 0).reward == 0

    def test_a_start_off_the_track_is_refused(self):
        with pytest.raises(InputError, match="the track ends at 3"):
            task("cart_centering", start=4)


class TestInvertedPendulum:
    def test_a_push_from_rest_follows_equation_14(self):
        # By hand, the accelerations are -600/41 and 400/41.
        outcome = step(task("inverted_pendulum"), (0, 0, 0, 0), 10)
        assert outcome.observation == pytest.approx([0, -12 / 41, 0, 8 / 41])

    def test_it_moves_as_gymnasiums_cart_pole_but_for_friction(self):
        env = pytest.importorskip("gymnasium").make("CartPole-v1").unwrapped
        env.reset(seed=0)
        env.state = np.array([0.3, -1.0, 0.15, 2.0])
        expected = env.step(0)[0][[2, 3, 0, 1]]
        outcome = step(task("inverted_pendulum"), (0.15, 2.0, 0.3, -1.0), -10)
        assert outcome.observation == pytest.approx(expected, abs=3e-5)

    def test_doing_nothing_balances_only_from_the_papers_start(self):
        assert cycle(task("inverted_pendulum", disturbance=0), lambda *state: 0).success
        fall = cycle(task("inverted_pendulum"), lambda *state: 0)
        assert (fall.failed, fall.terminated, fall.success, fall.reward) == (
            True,
            True,
            False,
            -100,
        )

    def test_the_printed_reward_pays_only_for_righting(self):
        pendulum = task("inverted_pendulum", reward="paper")
        paid = 2 * (math.exp(-0.08) + math.exp(-0.02))
        assert step(pendulum, (0.1, -1, 0, 1), 0).reward == pytest.approx(paid)
        assert step(pendulum, (0.1, 1, 0, 1), 0).reward == 0


class TestGoalSeeking:
    @staticmethod
    def senses(x, y, heading=0.0, blocked=False):
        return Senses(np.array([0.1, 0.2, 0.4, 0.3, 0, 0.5, 0.6, 0]), Pose(x, y, heading), blocked)

    def test_inputs_are_the_goal_and_four_groups_of_sensors(self):
        inputs = task("goal_seeking").observe(self.senses(0.1, 0.5, math.pi / 2))
        assert inputs == pytest.approx([50, 90, 0.2, 0.4, 0.5, 0.6])

    def test_the_reward_is_progress_less_time_and_failures(self):
        robot, before = task("goal_seeking"), self.senses(0.1, 0.5)
        assert robot.reward(before, None, self.senses(0.104, 0.5)) == pytest.approx(-0.5)
        assert robot.reward(before, None, self.senses(0.1, 0.5, blocked=True)) == -21

    def test_the_printed_reward_is_equation_16(self):
        senses = self.senses(0.1, 0.5)
        reward = task("goal_seeking", reward="paper").reward(senses, None, senses)
        assert reward == pytest.approx(2 * (math.exp(-0.5) + 1) * 0.4)

    def test_one_wheel_at_full_power_pivots_about_the_other(self):
        move = task("goal_seeking").move(np.array([20.0, 0.0]))
        assert move == pytest.approx((0.5, math.degrees(8 / 53)))

    def test_the_goal_can_move(self):
        robot = task("goal_seeking")
        robot.goal = 0.12 + 0.1j
        assert robot.succeeded(self.senses(0.1, 0.1))

    def test_barred_starts_lie_behind_the_obstacle(self):
        robot = task("goal_seeking", starts="barred")
        for _ in range(20):
            start = robot.next_start()
            assert robot.arena.clearance(start.position) > 0.05
            assert abs(np.angle((start.position - robot.goal) / (-1 - 1j))) < 0.41

    def test_an_arena_without_a_goal_is_refused(self):
        with pytest.raises(InputError, match="needs an arena with a 'goal'"):
            task("goal_seeking", arena="l_room")
