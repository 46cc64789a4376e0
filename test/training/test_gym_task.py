import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dfql_ros
from dfql_ros.training.run import train

gymnasium = pytest.importorskip("gymnasium")
spaces = gymnasium.spaces

VECTOR = spaces.Box(-1, 1, (2,))


class Strict(gymnasium.Env):
    """Wanders at random, and takes nothing but members of its action space."""

    def __init__(self, observation_space, action_space, reward):
        self.observation_space, self.action_space = observation_space, action_space
        self.reward = reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation_space.sample(), self.reward, False, False, {"is_success": True}


@pytest.fixture
def register():
    def register(observation_space=VECTOR, action_space=VECTOR, reward=1.0):
        gymnasium.registry.pop("Strict-v0", None)
        gymnasium.register(
            "Strict-v0",
            lambda: Strict(observation_space, action_space, reward),
            max_episode_steps=10,
        )
        return "gym:Strict-v0"

    yield register
    gymnasium.registry.pop("Strict-v0", None)


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize(
    "action_space",
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([2, 3]),
        spaces.MultiBinary(2),
        spaces.Box(0, 3, (1,), np.int32),
        spaces.Box(np.float32([0.1, -7]), np.float32([0.3, 2])),
        spaces.Box(-1, 1, (2, 3), np.float64),
    ],
    ids=str,
)
def test_a_saved_controller_answers_with_a_member_of_the_action_space(
    dfql, register, tmp_path, action_space, preset
):
    task = register(action_space=action_space)
    dfql("train", task, "--preset", preset, "--steps", 40, "--out", tmp_path / "rules.json")
    controller = dfql_ros.load(tmp_path / "rules.json")
    assert action_space.contains(controller.predict(np.float32([0.2, -0.4])))


@settings(max_examples=20)
@given(st.sampled_from([-np.inf, -3e38, -2, 500]), st.sampled_from([np.inf, 1e10, 500, 501]))
def test_any_bounds_give_a_finite_range_that_holds_the_starts(register, low, high):
    start = np.float32([500])

    class Still(spaces.Box):
        def sample(self):
            return start

    task = register(Still(np.float32([low]), np.float32([high])))
    (variable,) = train({"behaviour": task, "learner": "random"}, steps=1).env.spaces.inputs
    assert -1e6 < variable.low <= start[0] <= variable.high < 1e6
    assert variable.bounded == (low > -1e6 and high < 1e6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"observation_space": spaces.Discrete(16)}, "observation space is Discrete"),
        ({"observation_space": spaces.Box(0, 1, (96, 96, 3))}, "shape (96, 96, 3)"),
        ({"observation_space": spaces.Dict(a=VECTOR)}, "observation space is Dict"),
        ({"observation_space": spaces.Box(0, 1, (65,))}, "65 inputs"),
        ({"action_space": spaces.Box(-np.inf, np.inf, (1,))}, "an unbounded Box"),
        ({"action_space": spaces.Tuple([VECTOR])}, "action space is Tuple"),
        ({"action_space": spaces.MultiBinary(40)}, "the limit is 256"),
        ({"reward": np.nan}, "not finite"),
    ],
)
def test_what_cannot_be_learned_is_refused_with_its_cause(
    dfql, register, tmp_path, arguments, cause
):
    assert cause in dfql.error("train", register(**arguments), "--out", tmp_path / "rules.json")


def test_a_misspelt_environment_gets_a_suggestion(dfql, tmp_path):
    assert "CartPole" in dfql.error("train", "gym:Cartpole-v1", "--out", tmp_path / "rules.json")


def test_success_is_the_environments_own_verdict(register):
    (episode,) = train({"behaviour": register(), "learner": "random"}, episodes=1).log.finished
    assert (episode["steps"], episode["reward"], episode["success"]) == (10, 10.0, True)


def test_a_run_stopped_between_episodes_resumes_exactly(dfql, tmp_path):
    whole, parts = tmp_path / "whole.json", tmp_path / "parts.json"
    dfql("train", "gym:CartPole-v1", "--episodes", 6, "--out", whole)
    dfql("train", "gym:CartPole-v1", "--episodes", 3, "--out", parts)
    dfql("train", "gym:CartPole-v1", "--episodes", 3, "--resume", parts)
    assert json.loads(parts.read_text()) == json.loads(whole.read_text())


def test_a_run_stopped_within_an_episode_resumes_at_a_new_one(dfql, register, tmp_path):
    task, path = register(), tmp_path / "rules.json"
    dfql("train", task, "--steps", 14, "--out", path)
    report = dfql.json("train", task, "--steps", 10, "--resume", path)
    assert [episode["steps"] for episode in report["episodes"]] == [10, 4, 10]


@pytest.mark.parametrize(
    ("method", "value", "cause"),
    [
        ("step", (np.zeros(2), 0.0, False, {}), "expected (observation, reward, terminated"),
        ("step", (np.zeros(2), None, False, False, {}), "reward: expected a number"),
        ("step", (np.zeros(3), 0.0, False, False, {}), "an observation of 2 numbers"),
        ("reset", np.zeros(2), "expected (observation, info)"),
    ],
)
def test_a_slip_in_an_environment_is_named_by_class_and_method(monkeypatch, method, value, cause):
    monkeypatch.setattr(Strict, method, lambda *_, **__: value)
    with pytest.raises(dfql_ros.InputError, match=f"Strict.{method} returned") as error:
        dfql_ros.DFQL(Strict(VECTOR, VECTOR, 0.0)).learn(5)
    assert cause in str(error.value)
