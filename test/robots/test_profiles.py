import numpy as np
import pytest
import yaml

from dfql_ros.episodes import failure_rate
from dfql_ros.errors import InputError
from dfql_ros.files import shipped
from dfql_ros.robots.profile import load_profile, parse_profile
from dfql_ros.tasks import BEHAVIOURS
from dfql_ros.tasks.wall_following import LANE
from dfql_ros.training.run import train

ROBOTS = list(shipped("robot"))
SMALLEST = {
    "radius": 0.1,
    "wheel_base": 0.15,
    "max_speed": 0.3,
    "reach": 0.2,
    "sensors": [[0.1, 0, 0]],
}
CURVE = [[0, 1000], [0.3, 10]]


@pytest.mark.parametrize("arena", shipped("arena"))
@pytest.mark.parametrize("robot", ROBOTS)
def test_every_robot_finds_and_follows_a_wall_in_every_arena_untouched(robot, arena):
    run = train({"robot": robot, "arena": arena}, steps=40)
    while run.log.episodes[0]["learner_steps"] < 30:
        assert run.advance(steps=10).log.steps < 400
    assert run.log.episodes[0]["contacts"] == 0


@pytest.mark.parametrize("robot", ROBOTS)
def test_every_robot_learns_wall_following(robot):
    values = {"robot": robot, "arena": "bevelled_room", "preset": "paper", "prior": "none"}
    episodes = train(values | {"task.episode_steps": 400}, episodes=3).log.episodes
    assert sum(episode["contacts"] for episode in episodes) == 0
    assert failure_rate(episodes[-1:]) < 20  # random actions make about 200


@pytest.mark.parametrize("robot", ROBOTS)
def test_the_lane_lies_where_the_left_sensor_can_tell_distances_apart(robot):
    profile = load_profile(robot)
    inset = profile.insets[profile.sensor_towards(90)] + profile.body.padding
    far, near = (inset + (1 - proximity) * profile.body.reach for proximity in LANE)
    counts = np.interp(np.linspace(near, far, 5), *profile.response.T)
    assert (-np.diff(counts) > 2 * profile.body.noise).all()


@pytest.mark.parametrize("robot", ROBOTS)
def test_the_left_and_the_right_sensor_are_found_whatever_the_firmware_order(robot):
    profile = load_profile(robot)
    for degrees in (90, 45, -45, -90):
        heading = profile.sensors[profile.sensor_towards(degrees)].heading
        assert np.degrees(heading) == pytest.approx(degrees, abs=15)


def test_a_behaviour_says_which_direction_the_robot_cannot_see(dfql, tmp_path):
    ahead = [[0.1, 0, 0], [0.08, 0.06, 0.64], [0.08, -0.06, -0.64]]
    (path := tmp_path / "mine.yaml").write_text(yaml.safe_dump(SMALLEST | {"sensors": ahead}))
    error = dfql.error("train", "wall_following", "--robot", path, "--out", tmp_path / "a.json")
    assert "no sensor that looks 90 degrees to the left" in error
    assert "the nearest looks 37 degrees to the left" in error


@pytest.mark.parametrize("behaviour", BEHAVIOURS)
@pytest.mark.parametrize("robot", ROBOTS)
def test_every_shipped_robot_sees_what_every_behaviour_needs(robot, behaviour):
    train({"robot": robot, "behaviour": behaviour, "learner": "random"}, steps=2)


@pytest.mark.parametrize("key", ["response", "calibration"])
def test_a_curve_in_centimetres_is_refused_but_opens_from_a_rule_file(tmp_path, key):
    curve = [[0.1, 1023], [5, 181], [10, 59]]
    document = {
        **load_profile("khepera1").document,
        key: curve if key == "response" else [curve] * 8,
    }
    (path := tmp_path / "mine.yaml").write_text(yaml.safe_dump(document))
    with pytest.raises(InputError, match=f"mine.yaml: {key}: .*not centimetres"):
        load_profile(str(path))
    assert parse_profile("kept", document).body.reach == 0.05


def test_a_sensor_with_no_curve_is_simulated_in_millimetres():
    profile = parse_profile("mine", SMALLEST)
    counts = np.interp([0.1, 0.101], *profile.response.T)
    assert counts[0] - counts[1] == pytest.approx(1, abs=0.01)
    assert profile.ranges(counts[:1]) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"radius": 100}, "radius: 100 is not allowed"),
        ({"raduis": 1}, "did you mean 'radius'"),
        ({"wheel_base": 0.3}, "wheels lie outside the body"),
        ({"sensors": [[100, 0, 0]]}, "sensor 0 lies outside the body; positions are in metres"),
        ({"sensors": [[0, 0, 90]]}, "headings are in radians"),
        ({"sensors": [[0, 0, 0], [0, 0]]}, r"sensor 1: expected \[x, y, heading\]"),
        ({"response": [[0, 1000], [0.1, 10]]}, "short of the reach"),
        ({"response": [[0, 1000], [300, 10]]}, "distances are in metres"),
        ({"dialect": "khepera"}, "missing key 'response'"),
        ({"webots": "epuck"}, "did you mean 'E-puck'"),
        ({"lidar": {"x": 0.5}}, "lidar: it lies outside the body"),
        ({"lidar": {"range_max": 0.2}}, "between range_min and range_max"),
        ({"lidar": {}, "response": CURVE}, "a lidar gives metres"),
        ({"response": CURVE, "calibration": [CURVE, CURVE]}, "2 curves for 1 sensors"),
    ],
)
def test_a_mistake_in_a_profile_is_named(change, message):
    with pytest.raises(InputError, match=f"^mine: .*{message}"):
        parse_profile("mine", SMALLEST | change)
