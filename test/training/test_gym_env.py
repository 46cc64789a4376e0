import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from dfql_ros.errors import InputError
from dfql_ros.robots.arena import load_arena
from dfql_ros.robots.khepera.firmware import Firmware
from dfql_ros.robots.profile import load_profile
from dfql_ros.robots.simulator import Flaws, Simulator
from dfql_ros.tasks import BEHAVIOURS
from dfql_ros.training.run import evaluate, train

gymnasium = pytest.importorskip("gymnasium")
checker = pytest.importorskip("gymnasium.utils.env_checker")
pytest.importorskip("dfql_ros.training.gym_env")

WALL_FOLLOWING = "dfql_ros/WallFollowing-v0"
STRAIGHT = np.zeros(1, np.float32)


@pytest.fixture
def emulator():
    """A Khepera II behind a real pseudo-terminal."""
    emulation = pytest.importorskip("dfql_ros.robots.khepera.emulator")
    profile = load_profile("khepera2")
    firmware = Firmware(Simulator(profile, load_arena("l_room", profile), 0, Flaws()))
    done = threading.Event()

    def serve():
        while not done.is_set():
            emulator.serve()

    with closing(emulation.Emulator(firmware, 115_200)) as emulator:
        thread = threading.Thread(target=serve)
        thread.start()
        yield emulator
        done.set()
        thread.join()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("behaviour", BEHAVIOURS)
def test_every_behaviour_passes_gymnasiums_checker(behaviour):
    name = behaviour.title().replace("_", "")
    checker.check_env(gymnasium.make(f"dfql_ros/{name}-v0").unwrapped)


@pytest.mark.parametrize("behaviour", BEHAVIOURS)
def test_a_random_agent_touches_nothing_in_episode_after_episode(behaviour):
    env = gymnasium.make(
        "dfql_ros/Behaviour-v0",
        behaviour=behaviour,
        robot="epuck",
        parameters={"task.episode_steps": 60},
    )
    env.action_space.seed(0)
    env.reset(seed=0)
    while len(env.unwrapped.journal.finished) < 3:
        observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
        assert observation in env.observation_space
        if terminated or truncated:
            env.reset()
    for episode in env.unwrapped.journal.finished:
        assert episode["contacts"] == 0
        assert 0 < episode["steps"] <= 60


def test_a_controller_earns_here_what_it_earns_in_dfql_eval():
    values = {"preset": "paper", "prior": "none", "task.episode_steps": 300}
    controller = train(values, steps=200).controller()
    (expected,) = evaluate(controller, {"seed": 5}, episodes=1).log.finished
    env = gymnasium.make(WALL_FOLLOWING, parameters={"task.episode_steps": 300})
    observation, _ = env.reset(seed=5)
    total, failures, truncated = 0.0, 0, False
    while not truncated:
        action = controller.rule_base.predict(observation) / 30
        observation, reward, _, truncated, info = env.step(action)
        total, failures = total + reward, failures + info["failed"]
    assert expected["failures"] > 0
    assert (failures, info["steps"]) == (expected["failures"], 300)
    assert total == pytest.approx(expected["reward"])


def test_a_wrong_action_or_name_is_refused():
    env = gymnasium.make(WALL_FOLLOWING).unwrapped
    env.reset(seed=0)
    with pytest.raises(InputError, match="finite"):
        env.step(np.float32([np.nan]))
    with pytest.raises(InputError, match="did you mean 'arena'"):
        gymnasium.make(WALL_FOLLOWING, arean="l_room")
    with pytest.raises(InputError, match="needs `robot`"):
        gymnasium.make(WALL_FOLLOWING, backend="khepera")


@pytest.mark.slow
def test_a_real_robot_stands_while_the_agent_thinks_and_then_drives_on(emulator):
    port = f"{emulator.port}@115200"
    with gymnasium.make(WALL_FOLLOWING, backend="khepera", robot="khepera2", port=port) as env:
        env.reset()
        env.step(STRAIGHT)
        deadline = time.monotonic() + 20
        while any(emulator.firmware.speeds):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        before = emulator.firmware.distance
        env.step(STRAIGHT)
        assert env.unwrapped.journal.current["learner_steps"] == 2
    assert emulator.firmware.distance > before


@pytest.mark.slow
def test_a_script_that_never_closes_its_environment_leaves_the_robot_standing(emulator):
    script = f"""
import gymnasium
env = gymnasium.make(
    "dfql_ros.training.gym_env:{WALL_FOLLOWING}",
    backend="khepera", robot="khepera2", port="{emulator.port}@115200",
)
env.reset()
env.step([0.0])
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)
    assert emulator.firmware.distance > 0
    assert not any(emulator.firmware.speeds)
