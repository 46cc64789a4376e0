"""The description of the node graph, which needs no ROS."""

import json
from pathlib import Path

import pytest

from dfql_ros.errors import InputError
from dfql_ros.files import config_folder
from dfql_ros.nodes.configs import bridge_config
from dfql_ros.nodes.graph import CRASHES, Graph
from dfql_ros.nodes.restart_state import REFUSED


@pytest.fixture
def graph(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    graphs = []

    def make(**given):
        graphs.append(Graph({name: str(value) for name, value in given.items()}))
        return graphs[-1]

    yield make
    for made in graphs:
        made.close()


def parameters(graph, name):
    node = next(node for node in graph.nodes if node.name == name)
    return json.loads(Path(node.parameter_file).read_bytes())["/**"]["ros__parameters"]


def test_an_argument_overrides_the_file_and_one_left_out_does_not(graph, tmp_path):
    file = tmp_path / "my params.yaml"
    file.write_text("/**/bridge:\n  ros__parameters: {speed: 5, seed: 010, robot: epuck}\n")
    made = graph(params_file=file, speed=2, robot="", namespace="lab/one")
    assert parameters(made, "bridge")["speed"] == "2"
    assert bridge_config(parameters(made, "bridge")).setup.seed == 10
    assert parameters(made, "learner")["robot"] == "epuck"


def test_the_sample_file_is_valid_with_its_comments_taken_off(graph, tmp_path):
    head, body = (config_folder() / "dfql.yaml").read_text().split("/**:")
    body = body.replace("    # `", "    ## `").replace("    # they", "    ## they")
    (tmp_path / "all.yaml").write_text(head + "/**:" + body.replace("\n    # ", "\n    "))
    made = graph(params_file=tmp_path / "all.yaml")
    assert parameters(made, "learner")["task.episode_steps"] == "1000"


def test_each_namespace_behaviour_and_preset_has_its_own_rule_file(graph):
    runs = [{}, {"namespace": "a"}, {"behaviour": "goal_seeking"}, {"preset": "paper"}]
    assert len({graph(**given).first_line for given in runs}) == len(runs)


def test_a_resumed_bridge_takes_its_robot_from_the_rule_file(graph, dfql, tmp_path):
    rules = tmp_path / "rules.json"
    dfql("train", "wall_following", "--robot", "epuck", "--steps", 5, "--out", rules)
    made = graph(rules=rules)
    assert "resumed" in made.first_line
    assert bridge_config(parameters(made, "bridge")).robot.profile.name == "epuck"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"sped": 2}, "did you mean 'speed'"),
        ({"speed": -1}, "speed: -1 is not allowed"),
        ({"namespace": "1st"}, "namespace"),
        ({"nodes": "bridge,lerner"}, "did you mean 'learner'"),
        ({"backend": "khepera"}, "needs `robot`"),
        ({"behaviour": "mountain_car"}, "has no robot"),
        ({"rules": "absent.json", "learning": False}, "no such rule file"),
        ({"learning": False}, "there are no rules"),
        ({"learning": False, "learner": "random"}, "there are no rules"),
        ({"rules": "absent.json", "save_to": "new.json"}, "no such rule file"),
    ],
)
def test_bad_arguments_are_refused_before_anything_starts(graph, given, cause):
    with pytest.raises(InputError, match=cause):
        graph(**given)


def test_nodes_cannot_be_given_different_robots(graph, tmp_path):
    file = tmp_path / "two.yaml"
    file.write_text(
        "bridge: {ros__parameters: {robot: epuck}}\nlearner: {ros__parameters: {robot: khepera2}}"
    )
    with pytest.raises(InputError, match="robot: is epuck for one node"):
        graph(params_file=file)


def test_a_killed_node_is_restarted_and_one_that_refused_is_not(graph):
    made = graph()
    assert all(made.after_exit("learner", status)[0] for status in (-9, 0, 1))
    assert made.status is None
    assert not made.after_exit("bridge", REFUSED)[0]
    assert made.status == REFUSED


@pytest.mark.parametrize(("node", "status"), [("bridge", 1), ("inspector", None)])
def test_a_node_that_keeps_crashing_is_given_up(graph, node, status):
    made = graph()
    restarts = [made.after_exit(node, 1)[0] for _ in range(CRASHES)]
    assert restarts == [True] * (CRASHES - 1) + [False]
    assert made.status == status


def test_a_file_with_another_nodes_section_serves_both_up_and_train(graph, dfql, tmp_path):
    file = tmp_path / "robot.yaml"
    file.write_text(
        "/**: {ros__parameters: {seed: 7, speed: 2}}\nlidar: {ros__parameters: {baud: 9600}}"
    )
    assert parameters(graph(params_file=file), "learner")["seed"] == "7"
    train = ("train", "wall_following", "--steps", 5, "--out", tmp_path / "a.json")
    assert dfql.json(*train, "--params", file)["seed"] == 7
