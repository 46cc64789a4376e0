"""The Python API, used as a Stable-Baselines3 user would."""

import re
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
import serial_rig

import dfql_ros
from dfql_ros import DFQL, RLHNFP, InputError
from dfql_ros.signals import on_interruption
from dfql_ros.training.run import train

gymnasium = pytest.importorskip("gymnasium")

rig = serial_rig.rig

ROOT = Path(__file__).parents[1]
PAPER = {"preset": "paper"}


class Slide(gymnasium.Env):
    """Unregistered, and with no limit of its own. It is paid for nearing 0."""

    observation_space = gymnasium.spaces.Box(-2, 2, (1,), np.float64)
    action_space = gymnasium.spaces.Discrete(2)
    closed, steps, on_step = False, 0, None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1)
        return np.array([self.x]), {}

    def step(self, action):
        self.steps += 1
        if self.on_step:
            self.on_step()
        self.x = float(np.clip(self.x + 0.2 * action - 0.1, -2, 2))
        return np.array([self.x]), -abs(self.x), False, False, {}

    def close(self):
        self.closed = True


def mean_reward(report):
    return np.mean([episode["reward"] for episode in report["episodes"]])


@pytest.mark.parametrize("kind", [DFQL, RLHNFP])
def test_three_lines_give_rules_in_the_users_words_that_do_the_task(kind, tmp_path):
    env = Slide()
    model = kind(env, inputs=["offset"], actions=["pull", "push"], episode_steps=20).learn(1500)
    assert re.search(r"IF offset is .* THEN .*(pull|push)", str(model.rules))
    assert [model.predict([x]) for x in (-0.8, 0.8)] == [(1, None), (0, None)]
    model.save(tmp_path / "a.json")
    model.close()
    assert str(kind.load(tmp_path / "a.json").rules) == str(model.rules)
    assert not env.closed


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_examples_run(page, tmp_path, monkeypatch):
    pytest.importorskip("stable_baselines3")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    names = {}
    exec("".join(blocks), names)
    assert "THEN" in str(names["model"].rules)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Evaluation environment is not wrapped")
@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1"])
def test_stable_baselines3_scores_a_model_as_playing_it_by_hand_does(name):
    evaluation = pytest.importorskip("stable_baselines3.common.evaluation")
    from stable_baselines3.common.env_util import make_vec_env

    model = DFQL(gymnasium.make(name), **PAPER).learn(300)
    returns, _ = evaluation.evaluate_policy(
        model, make_vec_env(name, 3, seed=50), 3, return_episode_rewards=True
    )
    by_hand = []
    for seed in (50, 51, 52):
        env, total, over = gymnasium.make(name), 0.0, False
        observation, _ = env.reset(seed=seed)
        while not over:
            observation, reward, *ends, _ = env.step(model.predict(observation)[0])
            total, over = total + reward, any(ends)
        by_hand.append(total)
    assert sorted(returns) == pytest.approx(sorted(by_hand), rel=1e-3)
    assert np.isfinite(evaluation.evaluate_policy(model, gymnasium.make(name), 1)[0])


def test_a_batch_gets_each_rows_own_action():
    model = DFQL("gym:Pendulum-v1", **PAPER).learn(200)
    batch = np.random.default_rng(0).uniform(-1, 1, (50, 3))
    actions, state = model.predict(batch, deterministic=False)
    assert (actions.shape, actions.dtype, state) == ((50, 1), np.float32, None)
    np.testing.assert_allclose(actions, [model.predict(row)[0] for row in batch], atol=1e-6)


def test_a_named_task_learns_what_the_command_does_in_one_go_or_in_parts(dfql, tmp_path):
    options = ("--preset", "paper", "--seed", 3, "-p", "sim.delay:=0.05", "--steps", 300)
    dfql("train", "wall_following", *options, "--out", tmp_path / "command.json")
    model = DFQL("wall_following", seed=3, sim={"delay": 0.05}, **PAPER).learn(50).learn(50)
    model.save(tmp_path / "api.json")
    DFQL.load(tmp_path / "api.json").learn(200).save(tmp_path / "api.json")
    assert (tmp_path / "api.json").read_text() == (tmp_path / "command.json").read_text()


def test_a_callback_sees_each_episode_and_stops_the_run_by_returning_false():
    seen, model = [], DFQL(Slide(), episode_steps=10, **PAPER)
    model.learn(30, seen.append)
    assert [(episode["episode"], episode["steps"]) for episode in seen] == [
        (1, 10),
        (2, 10),
        (3, 10),
    ]
    model.learn(1000, lambda episode: np.int64(episode["episode"]) < 5)
    assert model.run.log.steps == 50


def test_the_progress_bar_is_shown_only_when_asked_for(capsys):
    model = DFQL("mountain_car", **PAPER).learn(20)
    assert capsys.readouterr().err == ""
    model.learn(20, progress_bar=True)
    assert "20/20" in capsys.readouterr().err


def test_an_environment_that_its_owner_may_have_used_is_reset_before_learning_goes_on():
    model = DFQL(Slide(), episode_steps=10, **PAPER).learn(4).learn(episodes=1)
    assert [episode["steps"] for episode in model.run.log.episodes] == [4, 10]


def test_an_environments_own_arguments_travel_in_the_file(dfql, tmp_path):
    path, env = tmp_path / "a.json", gymnasium.make("Pendulum-v1", g=3.7, max_episode_steps=30)
    model = DFQL(env, **PAPER).learn(60)
    model.save(path)
    report = dfql.json("eval", path, "--episodes", 2)
    assert report["episodes"] == model.evaluate(episodes=2)["episodes"]
    assert report["steps"] == 60
    on_earth = dfql.json("eval", path, "--episodes", 2, "-p", "task.arguments:=g=9.8")
    assert mean_reward(on_earth) != mean_reward(report)


def test_a_model_is_scored_under_its_own_episode_limit():
    model = DFQL(gymnasium.make("Pendulum-v1"), episode_steps=10, **PAPER).learn(20)
    assert model.evaluate(episodes=2)["steps"] == 20


def test_a_wrapped_environment_is_never_replaced_by_the_bare_one(dfql, tmp_path):
    path, bare = tmp_path / "a.json", gymnasium.make("Pendulum-v1")
    env = gymnasium.wrappers.TransformReward(bare, lambda reward: 7.0)
    model = DFQL(env, episode_steps=10, **PAPER).learn(20)
    assert mean_reward(model.evaluate(episodes=1)) == 70
    model.save(path)
    assert "built in Python" in dfql.error("eval", path)
    with pytest.raises(InputError, match="built in Python"):
        DFQL.load(path).learn(10)
    assert DFQL.load(path, env).learn(10).run.log.steps == 30
    assert dfql.json("eval", path, "--task", "gym:Pendulum-v1", "--episodes", 1)["steps"] == 200


def test_rules_are_scored_and_learn_on_in_a_variant_with_the_same_spaces_only(dfql, tmp_path):
    path, names = tmp_path / "a.json", "task.inputs:=x, speed, tilt, spin"
    train = ("train", "gym:CartPole-v1", "--preset", "paper", "--steps", 100, "--out", path)
    dfql(*train, "-p", names, "-p", "task.actions:=left,right", "-p", "task.episode_steps:=7")
    assert re.search(r"tilt is .* THEN .*(left|right)", dfql("rules", path))
    assert dfql.json("eval", path, "--episodes", 1)["steps"] == 7
    with pytest.warns(DeprecationWarning):
        assert dfql.json("eval", path, "--task", "gym:CartPole-v0", "--episodes", 1)["steps"] > 7
    assert "has 4 inputs and discrete" in dfql.error("eval", path, "--task", "gym:Acrobot-v1")
    variant = gymnasium.envs.classic_control.CartPoleEnv()
    assert "tilt is" in str(DFQL.load(path, variant).learn(50).rules)


def test_a_save_replaces_only_a_rule_file_and_keeps_that(tmp_path):
    path, notes = tmp_path / "a.json", tmp_path / "notes.json"
    path.write_text(before := train(PAPER, steps=10).capture().to_text())
    model = DFQL("mountain_car", **PAPER)
    for _ in range(2):
        model.learn(10).save(path)
    assert [backup.read_text() for backup in tmp_path.glob("*.bak*")] == [before]
    for mine in ('{"mine": 1}', "IF"):
        notes.write_text(mine)
        with pytest.raises(InputError, match=r"notes\.json"):
            model.save(notes)
        assert notes.read_text() == mine


def test_ctrl_c_takes_effect_between_steps_and_the_model_learns_on():
    env = Slide()
    env.on_step = lambda: env.steps == 5 and signal.raise_signal(signal.SIGINT)
    model = DFQL(env, **PAPER)
    # A test run in the background inherits an ignored Ctrl-C.
    with on_interruption(), pytest.raises(KeyboardInterrupt):
        model.learn(100)
    assert model.run.log.steps == 5
    assert model.learn(10).run.log.steps == 15


def test_a_real_robot_stands_whenever_learn_has_returned(rig):
    rig.attach("khepera2")
    model = DFQL("wall_following", backend="khepera", robot="khepera2", **PAPER)
    for steps in (20, 40):
        assert model.learn(20).run.log.steps == steps
        assert not rig.moving
        rig.sleep(60)
    model.close()
    assert not rig.simulator.contacts


def test_a_behaviours_gymnasium_environment_lends_its_names():
    env = gymnasium.make("dfql_ros.training.gym_env:dfql_ros/WallFollowing-v0")
    assert "front_left is" in str(DFQL(env, **PAPER).learn(20).rules)


def test_matrices_get_one_thread_while_it_learns_and_no_longer():
    pools = pytest.importorskip("threadpoolctl")

    def threads():
        return {
            pool["num_threads"] for pool in pools.threadpool_info() if pool["user_api"] == "blas"
        }

    with pools.threadpool_limits(2, "blas"):
        before, seen = threads(), []
        DFQL(Slide(), episode_steps=5, **PAPER).learn(5, lambda _: seen.append(threads()))
        assert (seen, threads()) == ([{1}], before)


def test_it_learns_in_a_thread():
    model = DFQL("mountain_car", **PAPER)
    (thread := threading.Thread(target=model.learn, args=[20])).start()
    thread.join()
    assert model.run.log.steps == 20


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda: DFQL(Slide), "expected a task's name or one gymnasium.Env, got type"),
        (lambda: DFQL(gymnasium.make_vec("CartPole-v1", 2)), "one gymnasium.Env"),
        (lambda: DFQL("CartPole-v1"), "did you mean 'gym:CartPole-v1'"),
        (lambda: DFQL(Slide(), learnig_rate=0.1, **PAPER), "did you mean 'learning_rate'"),
        (lambda: DFQL(Slide(), inputs=["a", "b"]), "expected 1 names, got 2"),
        (lambda: DFQL(Slide(), actions=["go", "Go"]), "given twice"),
        (lambda: DFQL(Slide(), robot="epuck"), "has no robot"),
        (lambda: DFQL("MlpPolicy", Slide()), "leave 'MlpPolicy' out"),
        (lambda: DFQL("gym:Pendulum-v1", task={"arguments": "g=low"}), "g: expected a finite"),
        (lambda: DFQL(gymnasium.make("Pendulum-v1"), episode_steps=500), "made to end at 200"),
        (lambda: DFQL(Slide()).learn(), "say how long"),
        (lambda: DFQL(Slide()).learn(-1), "steps: -1 is not allowed"),
        (lambda: DFQL(Slide()).learn(5, True), "callback"),
        (lambda: DFQL(Slide(), **PAPER).predict([0.0]), "no rules yet"),
        (lambda: DFQL(Slide(), **PAPER).learn(5).predict([0.0, 1.0]), "expected one finite"),
    ],
)
def test_a_slip_is_named(slip, cause):
    with pytest.raises(InputError, match=cause):
        slip()


def test_only_the_public_names_are_offered():
    assert dir(dfql_ros) == ["DFQL", "InputError", "RLHNFP", "load"]
    assert not hasattr(dfql_ros, "SAC")


def test_a_save_keeps_what_another_model_has_saved_there_meanwhile(tmp_path):
    path = tmp_path / "a.json"
    one, other = (DFQL("mountain_car", seed, **PAPER).learn(10) for seed in (1, 2))
    one.save(path)
    other.save(path)
    others = path.read_text()
    one.save(path)
    assert (tmp_path / "a.json.bak").read_text() == others


@pytest.mark.parametrize("kind", [DFQL, RLHNFP])
def test_text_is_learned_on_by_the_class_that_loads_it(kind, tmp_path):
    (path := tmp_path / "mine.rules").write_text(str(DFQL("mountain_car", **PAPER).learn(20).rules))
    assert kind.load(path, "mountain_car", **PAPER).run.config.setup.learner == kind.learner


def test_none_leaves_a_parameter_out():
    model = DFQL("wall_following", seed=None, robot=None, prior=None, **PAPER)
    assert model.run.config.setup == DFQL("wall_following", **PAPER).run.config.setup
