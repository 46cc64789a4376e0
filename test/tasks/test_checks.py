"""A slip in a user's class gets one line that names the class and the method, and loses nothing."""

import math
import sys
import types
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfql_ros.errors import InputError
from dfql_ros.parameters import setting
from dfql_ros.robots.profile import load_profile
from dfql_ros.spaces import Variable
from dfql_ros.tasks import Behaviour
from dfql_ros.tasks.behaviour import BehaviourSettings, Move, proximity_input
from dfql_ros.training.rule_file import read_rule_file
from dfql_ros.training.run import train

METHODS = ("observe", "reward", "move", "failed", "succeeded", "reflex", "advise", "next_start")


class Sound(Behaviour):
    inputs = (proximity_input("ahead"),)
    default_prior = "builtin"
    episodic = True

    def observe(self, senses):
        return [senses.proximity[self.profile.sensor_towards(0)]]

    def reward(self, before, action, after):
        return 0.0


@pytest.fixture
def mine(monkeypatch):
    def define(**members):
        module = types.ModuleType("student")
        module.Mine = type("Mine", (Sound,), members)
        monkeypatch.setitem(sys.modules, "student", module)
        return {"behaviour": "student:Mine", "preset": "paper", "task.episode_steps": 5}

    return define


def command(path, *more):
    return "train", "student:Mine", "--preset", "paper", "--out", path, *more


@pytest.mark.parametrize(
    ("method", "value", "cause"),
    [
        ("move", Move(math.nan, 0), "not finite"),
        ("move", 10, "expected a Move"),
        ("reward", None, "returned None; expected a number"),
        ("reward", 1e308, "beyond"),
        ("observe", [0.1, 0.2], "each of its 1 inputs"),
        ("observe", {"ahead": 1}, "each of its 1 inputs"),
        ("failed", np.zeros(8) > 1, "True or False"),
        ("succeeded", "yes", "True or False"),
        ("reflex", (math.inf, 0), "not finite"),
        ("advise", 5, "an action and its return"),
        ("next_start", (50, 50, 0), "free floor"),
    ],
)
def test_a_wrong_result_is_named(mine, dfql, tmp_path, method, value, cause):
    mine(**{method: lambda *_: value})
    line = dfql.error(*command(tmp_path / "a.json"))
    assert f"Mine.{method} returned" in line
    assert cause in line


@given(
    st.sampled_from(METHODS),
    st.recursive(
        st.none() | st.booleans() | st.floats() | st.integers() | st.text("1a", max_size=2),
        lambda inner: st.lists(inner, max_size=3).map(tuple),
        max_leaves=4,
    ),
)
def test_whatever_a_method_returns_the_run_ends_or_is_refused_by_name(mine, method, value):
    try:
        run = train(mine(**{method: lambda *_: value}), steps=12)
    except InputError as error:
        assert str(error).startswith("Mine.") and method in str(error)
    else:
        assert run.capture().to_text()


def test_an_exception_is_named_with_its_line_and_what_was_learned_is_saved(mine, dfql, tmp_path):
    rewards = iter([0.0] * 30)
    mine(reward=lambda *_: next(rewards))
    line = dfql.error(*command(tmp_path / "a.json"))
    assert "Mine.reward raised StopIteration" in line
    assert "test_checks.py, line" in line
    assert read_rule_file(tmp_path / "a.json").state("log", "current", "learner_steps") == 30
    mine()
    dfql(*command(tmp_path / "a.json", "--resume", tmp_path / "a.json", "--steps", 5))


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"move": lambda _, a: Move(50, a[0])}, "-30: `move` gives Move(50, -30), and a step of"),
        ({"move": lambda _, a: Move(1, 90 * a[0])}, "too slow"),
        ({"actions": (-45, 0, 45)}, "Mine.actions: -45: lies outside"),
        ({"actions": (0, math.nan)}, "Mine.actions: nan"),
        ({"actions": ((0, 1), 2)}, "Mine.actions: expected"),
        ({"actions": ()}, "Mine.actions: expected"),
        ({"inputs": proximity_input("ahead")}, "must define `inputs`"),
        ({"persistent": ("count",)}, "Mine.persistent: 'Mine' object has no attribute 'count'"),
        ({"persistent": ("seen",), "seen": set()}, "Mine.persistent: set cannot be saved"),
        ({"__init__": lambda _: None}, "Mine.__init__ raised TypeError"),
        ({"__init__": lambda *_: None}, "Mine.__init__ must call super().__init__"),
        ({"__annotations__": {"settings": dict}}, "must annotate `settings`"),
    ],
)
def test_what_can_never_work_is_refused_at_the_start(mine, dfql, tmp_path, members, cause):
    mine(**members)
    assert cause in dfql.error(*command(tmp_path / "a.json"))
    assert not list(tmp_path.iterdir())


def test_state_that_turns_out_not_to_be_saveable_does_not_cost_the_learning(mine, caplog):
    values = mine(
        persistent=("seen",), seen=None, failed=lambda self, _: setattr(self, "seen", set())
    )
    saved = train(values, steps=12).capture()
    assert (saved.state("env"), saved.state("log", "steps")) == (None, 12)
    assert "Mine.persistent" in caplog.text


def test_a_behaviour_is_told_what_the_filter_left_of_its_move(mine):
    longest, steps = load_profile("khepera1").longest_step, []

    def reward(self, before, action, after):
        travelled = abs(after.pose.position - before.pose.position) / self.profile.step
        steps.append((after.driven.length, travelled))
        return 0.0

    values = mine(
        outputs=(Variable("length", 0, longest),),
        actions=(longest,),
        move=lambda _, action: Move(action[0], 0),
        reward=reward,
    )
    train(values | {"task.episode_steps": 200}, steps=200)
    driven, travelled = np.transpose(steps)
    np.testing.assert_allclose(driven, travelled, atol=0.15)
    assert driven.max() == longest
    assert ((driven > 0) & (driven < longest - 0.3)).any()


def test_settings_that_are_declared_wrongly_are_named(mine, dfql, tmp_path):
    class Undecorated(BehaviourSettings):
        gain: float = setting(2.0, "A gain.")

    @dataclass
    class Plain(BehaviourSettings):
        gain: float = 2.0

    for settings, cause in (
        (Undecorated, "Undecorated must be a @dataclass"),
        (Plain, "Plain.gain must be a setting("),
        ("Misspelt", "'Misspelt' is not defined"),
        (BehaviourSettings | None, "must annotate `settings`"),
    ):
        mine(__annotations__={"settings": settings})
        assert cause in dfql.error(*command(tmp_path / "a.json"))


def test_a_wrong_signature_is_not_blamed_on_a_line_of_ours(mine):
    with pytest.raises(InputError, match=r"Mine\.reward raised TypeError.* were given$"):
        train(mine(reward=lambda self: 0.0), steps=5)
