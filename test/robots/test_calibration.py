import numpy as np
import pytest
import serial_rig
from serial_rig import RN, altered, room

from dfql_ros.robots.geometry import Pose
from dfql_ros.robots.khepera.driver import KheperaDriver
from dfql_ros.robots.profile import load_profile

rig = serial_rig.rig


@pytest.mark.parametrize("robot", ["khepera1", "khepera3", "khepera4", "epuck"])
def test_calibration_makes_dark_walls_and_uneven_sensors_read_true(rig, dfql, tmp_path, robot):
    real = altered(robot, RN, 0.008, noise=5) if robot == "khepera1" else load_profile(robot)
    rig.attach(real, room(real, 1e-4), reflectivity=0.7, uneven_sensors=0.2, delay=0.05)
    dfql("calibrate", "--robot", robot, "--out", tmp_path / "mine.yaml")
    assert not (rig.moving or rig.simulator.contacts)
    assert rig.clock < 240

    mine = load_profile(str(tmp_path / "mine.yaml"))
    assert mine.body == load_profile(robot).body
    driver, radius, reach = KheperaDriver(mine, "port"), mine.body.radius, mine.body.reach
    for index, sensor in enumerate(mine.sensors):
        for gap in (0.2 * reach, 0.45 * reach):
            rig.simulator.pose = Pose(-radius - gap, 0.0, -sensor.heading)
            mean = np.mean([driver.read().ranges[index] for _ in range(5)]) + mine.body.padding
            assert mean == pytest.approx(gap + 0.02 * reach, abs=0.1 * reach)


@pytest.mark.parametrize(
    ("gap", "flaws", "cause"),
    [(0.2, {}, "no wall is in sight"), (1e-4, {"dead_sensor": 4}, "sensor 4 sees the wall only")],
)
def test_a_failed_calibration_says_why_and_writes_nothing(rig, dfql, tmp_path, gap, flaws, cause):
    rig.attach("khepera1", room(load_profile("khepera1"), gap), **flaws)
    assert cause in dfql.error("calibrate", "--robot", "khepera1", "--out", tmp_path / "mine.yaml")
    assert not list(tmp_path.iterdir())
    assert not rig.moving


def test_a_missing_robot_or_a_bad_path_is_named(rig, dfql, tmp_path):
    rig.attach("khepera1").plugged = False
    assert "a folder" in dfql.error("calibrate", "--robot", "khepera1", "--out", tmp_path)
    assert "no such port" in dfql.error("calibrate", "--robot", "khepera1", "--out", tmp_path / "x")
