"""The driver and the bridge in real time, on a real pseudo-terminal or socket."""

import errno
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import serial
import serial.rfc2217
from serial_rig import room, wait_until

from dfql_ros.errors import InputError
from dfql_ros.robots import guard
from dfql_ros.robots.driver import Fault
from dfql_ros.robots.khepera.driver import KheperaDriver
from dfql_ros.robots.khepera.emulator import Emulator
from dfql_ros.robots.khepera.firmware import Firmware
from dfql_ros.robots.profile import load_profile
from dfql_ros.robots.simulator import Flaws, Simulator

pytestmark = pytest.mark.slow

PROFILE = load_profile("khepera2")


@pytest.fixture
def firmware():
    simulator = Simulator(PROFILE, room(PROFILE, 3.0), 0, Flaws())
    simulator.read()  # compiles
    return Firmware(simulator)


@pytest.fixture
def ros(tmp_path):
    with closing(pytest.importorskip("ros_harness").Ros(tmp_path)) as harness:
        yield harness


@contextmanager
def plugged_in(firmware, port):
    speeds, counters = firmware.speeds, firmware.counters
    emulator, unplugged = Emulator(firmware, 9600), threading.Event()
    firmware.speeds, firmware.counters = speeds, counters  # a cable does not reboot a robot

    def serve():
        while not unplugged.is_set():
            emulator.serve()

    port.symlink_to(emulator.port)
    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield
    finally:
        unplugged.set()
        thread.join()
        port.unlink()
        emulator.close()


def test_it_waits_for_a_port_and_reconnects_after_an_unplug(firmware, tmp_path):
    port = tmp_path / "ttyUSB0"
    with closing(KheperaDriver(PROFILE, str(port))) as driver:
        assert driver.read().fault == Fault.LINK
        assert driver.trouble.startswith(f"{port}: no such port")
        for _ in range(2):
            with plugged_in(firmware, port):
                wait_until(lambda: not driver.read().fault)
                assert firmware.speeds == [0, 0]
                firmware.speeds = [5, 5]
            assert driver.read().fault == Fault.LINK


def test_a_second_driver_is_kept_off_the_port(firmware, tmp_path):
    port = tmp_path / "ttyUSB0"
    with plugged_in(firmware, port), closing(KheperaDriver(PROFILE, str(port))):
        second = KheperaDriver(PROFILE, str(port))
        second.close()
    assert "in use" in second.trouble


def test_a_port_without_permission_is_named(monkeypatch):
    def refuse(path, *rest, really=os.open):
        if path != "robot":
            return really(path, *rest)
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch:  # root, as in a container, may open anything
        patch.setattr(os, "open", refuse)
        driver = KheperaDriver(PROFILE, "robot")
        driver.close()
    assert "no permission" in driver.trouble
    assert "dialout" in driver.trouble


def test_an_unknown_kind_of_url_is_refused():
    with pytest.raises(InputError, match="port sock://"):
        KheperaDriver(PROFILE, "sock://")


@contextmanager
def served(firmware, scheme):
    """Yield the URL of a serial server that takes one client, as most do."""

    def serve():
        with server.accept()[0] as client, suppress(OSError):
            line, pending = serial.serial_for_url("loop://"), b""
            if scheme == "rfc2217":
                telnet = serial.rfc2217.PortManager(line, SimpleNamespace(write=client.sendall))
            while data := client.recv(1024):
                pending += b"".join(telnet.filter(data)) if scheme == "rfc2217" else data
                *commands, pending = pending.split(b"\n")
                client.sendall(b"".join(map(firmware.answer, commands)))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"{scheme}://127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture(params=["device", "socket", "rfc2217"])
def any_port(request, firmware, tmp_path):
    if request.param == "device":
        with plugged_in(firmware, tmp_path / "ttyUSB0"):
            yield str(tmp_path / "ttyUSB0")
    else:
        with served(firmware, request.param) as url:
            yield url


def test_a_program_that_is_held_up_does_not_leave_the_robot_driving(firmware, any_port):
    with closing(KheperaDriver(PROFILE, any_port)) as driver:
        wait_until(lambda: not driver.read().fault)
        driver.drive(0.08, 0.08)
        wait_until(lambda: firmware.speeds == [0, 0])
        assert driver.read().fault == Fault.WATCHDOG
        assert firmware.speeds == [0, 0]


def test_a_suspension_in_the_middle_of_a_write_does_not_drop_the_line(firmware, monkeypatch):
    with served(firmware, "socket") as url, closing(KheperaDriver(PROFILE, url)) as driver:
        wait_until(lambda: not driver.read().fault)
        port = driver.link._port

        def suspended_write(data):
            time.sleep(0.3)
            raise serial.SerialTimeoutException

        with monkeypatch.context() as patch:
            patch.setattr(port, "write", suspended_write)
            driver.drive(0.0, 0.0)
            driver.link.tell("D,0,0")
        assert port.is_open


def test_where_a_port_cannot_be_shared_a_thread_stops_it(firmware, monkeypatch):
    monkeypatch.setattr(guard, "_CAN_SHARE", False)
    with served(firmware, "socket") as url, closing(KheperaDriver(PROFILE, url)) as driver:
        wait_until(lambda: not driver.read().fault)
        driver.drive(0.08, 0.08)
        wait_until(lambda: firmware.speeds == [0, 0])


@pytest.mark.parametrize("ending", [signal.SIGQUIT, signal.SIGKILL])
def test_a_suspended_or_killed_dfql_train_stops_the_wheels(firmware, any_port, tmp_path, ending):
    command = [sys.executable, "-m", "dfql_ros", "train", "wall_following", "--preset", "paper"]
    command += ["--backend", "khepera", "--robot", "khepera2", "--port", any_port]
    command += ["--out", tmp_path / "rules.json"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen(command, start_new_session=True, env=environment, cwd=tmp_path) as train:
        try:
            wait_until(lambda: firmware.speeds != [0, 0])
            os.killpg(train.pid, signal.SIGSTOP)  # to the whole group, as a terminal does
            time.sleep(1.0)
            wait_until(lambda: firmware.speeds == [0, 0])
            os.killpg(train.pid, signal.SIGCONT)
            wait_until(lambda: firmware.speeds != [0, 0])
            os.killpg(train.pid, ending)
            train.wait()
            wait_until(lambda: firmware.speeds == [0, 0])
        finally:
            train.kill()


def test_train_learns_on_the_emulator(dfql, tmp_path):
    port = tmp_path / "khepera"
    command = [sys.executable, "-m", "dfql_ros", "emulate", "--robot", "khepera2", "--link", port]
    root = Path(__file__).parents[2]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=root) as emulator:
        try:
            assert emulator.stdout.readline() == f"{port}\n"
            with serial.Serial(str(port), timeout=60) as line:
                started = time.monotonic()
                line.write(b"B\n")
                assert line.readline() == b"b,5.02,5.01\r\n"
                assert time.monotonic() - started > 15 * 11 / 9600
            hardware = ["--backend", "khepera", "--robot", "khepera2", "--port", port]
            out = ["--out", tmp_path / "rules.json", "--steps", 20]
            (episode,) = dfql.json("train", "wall_following", *hardware, *out)["episodes"]
        finally:
            emulator.terminate()
        summary = emulator.stdout.read()
    assert episode["learner_steps"] > 0
    assert episode["contacts"] is None
    assert summary.endswith(" m with 0 contacts\n")
    assert float(summary.split()[1]) == pytest.approx(episode["distance"], abs=0.03)
    assert not port.is_symlink()


@pytest.mark.ros
def test_the_bridge_publishes_obeys_and_leaves_the_wheels_stopped(ros, firmware, tmp_path):
    from geometry_msgs.msg import Twist
    from nav_msgs.msg import Odometry
    from rclpy.qos import qos_profile_sensor_data
    from std_msgs.msg import UInt16MultiArray

    def drive():
        """Keep asking for 40 mm/s, until the robot does that."""
        velocity = Twist()
        velocity.linear.x = 0.04
        ros.until(lambda: commands.publish(velocity) or firmware.speeds == [5, 5])

    def stands():
        return firmware.speeds == [0, 0]

    port = tmp_path / "ttyUSB0"
    counts = ros.listen(UInt16MultiArray, "ir/raw", qos_profile_sensor_data)
    odometry = ros.listen(Odometry, "odom", qos_profile_sensor_data)
    with plugged_in(firmware, port):
        firmware.speeds = [5, 5]  # as a killed bridge leaves it
        bridge = ros.start("khepera_bridge", robot="khepera2", port=port)
        ros.until(stands)
        commands = ros.publisher(Twist, "cmd_vel")
        assert len(ros.next(counts).data) == 8
        drive()
        ros.next(odometry, lambda message: message.pose.pose.position.x > 0)
        ros.until(stands)  # the watchdog
        drive()
        bridge.send_signal(signal.SIGTERM)
        ros.exit_status(bridge)
        assert stands()


@pytest.mark.ros
def test_the_bridge_has_no_default_robot(ros, tmp_path):
    bridge = ros.start("khepera_bridge", port=tmp_path / "ttyUSB0")
    assert ros.exit_status(bridge) == 2
    assert "needs `robot` to be named" in bridge.log
