"""Both ends against literal bytes from the manuals and firmware, so that they share no mistake."""

import math

import pytest
import serial_rig
from hypothesis import given, settings
from hypothesis import strategies as st

from dfql_ros.errors import InputError, RobotError
from dfql_ros.robots.driver import Fault
from dfql_ros.robots.khepera.dialects import MAX_LINE, parse_reply
from dfql_ros.robots.khepera.driver import KheperaDriver
from dfql_ros.robots.profile import load_profile

rig = serial_rig.rig

EIGHT = b"n,1020,274,150,104,92,76,72,68\r\n"
THIRD = b"n,1020,274,150,104,92,76,72,68,7,3000,3100,1234567\r\n"
FOURTH = b"n,1020,274,150,104,92,76,72,68,900,910,920,930\r\n"
#: Line settings; the stop; 40 mm/s and -40 mm/s; the counters; infrared; mm in 100 ticks.
MODELS = {
    "khepera1": ((38400, 2), b"D,0,0\n", b"D,5,-5\n", b"H\n", EIGHT, 8.0),
    "khepera2": ((9600, 2), b"D,0,0\n", b"D,5,-5\n", b"H\n", EIGHT, 8.0),
    "khepera3": ((115200, 1), b"D,l0,l0\n", b"D,l8749,l-8749\n", b"R\n", THIRD, 3.068),
    "khepera4": ((115200, 1), b"D,0,0\n", b"D,59,-59\n", b"R\n", FOURTH, 0.6781),
    "epuck": ((115200, 1), b"D,0,0\n", b"D,310,-310\n", b"Q\n", EIGHT, 12.9),
}


def scripted(rig, robot, replies):
    """Return a driver for a robot that gives these replies, by the command's letter."""
    rig.attach(robot).firmware.answer = lambda command: replies[command[:1]]
    return KheperaDriver(rig.profile, "port")


@pytest.mark.parametrize("robot", MODELS)
def test_the_driver_sends_and_reads_the_documented_bytes(rig, robot):
    line, stop, spin, counters, infrared, millimetres = MODELS[robot]
    letter = counters[:1]
    replies = {b"D": b"d\r\n", b"N": infrared, letter: letter.lower() + b",-30,1000\r\n"}
    driver = scripted(rig, robot, replies)
    assert driver.read().counts[:8].tolist() == [1020, 274, 150, 104, 92, 76, 72, 68]
    assert (rig.baud, rig.stop_bits) == line
    assert rig.heard == [stop, stop, b"N\n", counters, b"N\n"]

    driver.drive(0.04, 0.04)
    rig.sleep(0.2)
    replies[letter] = letter.lower() + b",70,1100\r\n"
    assert driver.read().odometry == pytest.approx((millimetres / 1000, 0, 0))
    driver.drive(0.04, -0.04)
    driver.close()
    assert rig.heard[-2:] == [spin, stop]


@pytest.mark.parametrize(
    ("robot", "exchanges"),
    [
        ("khepera1", "B b,5.02,5.01|D,5,-5 d|E e,5,-5|G,7,-9 g|H h,7,-9|D,200,0 d|E e,127,0"),
        ("khepera2", "Q Command not found|D,l5,l5 z,Protocol error"),
        ("khepera3", "D,l5000,l-5000 d|E e,5000,-5000|I,l7,l-9 i|R r,7,-9|D,5,5 $|? $"),
        ("khepera4", "D,200,-200 d|E e,200,-200|I i|R r,0,0|? $"),
        ("epuck", "D,500,-2000 d|E e,500,-1000|P,32768,1 p|Q q,-32768,1|? z,Command not found"),
    ],
)
def test_the_emulator_gives_the_documented_replies(rig, robot, exchanges):
    firmware = rig.attach(robot).firmware
    for exchange in exchanges.encode().split(b"|"):
        command, reply = exchange.split(b" ", 1)
        assert firmware.answer(command) == reply + b"\r\n"
    assert firmware.answer(b"N").count(b",") == MODELS[robot][4].count(b",")


@pytest.mark.parametrize(
    ("robot", "infrared", "cause"),
    [
        ("khepera2", THIRD, "12 infrared values, and robot khepera2 has 8"),
        ("khepera3", EIGHT, "8 infrared values, and robot khepera3 has 12"),
        ("khepera4", THIRD, "khepera4 cannot, up to 1234567"),
    ],
)
def test_the_wrong_model_is_refused_having_heard_only_stops_and_n(rig, robot, infrared, cause):
    driver = scripted(rig, robot, {b"D": b"d\r\n", b"N": infrared})
    with pytest.raises(RobotError, match=cause):
        driver.read()
    driver.close()
    assert set(rig.heard) == {MODELS[robot][1], b"N\n"}


def test_a_model_that_refuses_the_commands_is_quoted_and_never_driven(rig):
    rig.attach("khepera2")
    driver = KheperaDriver(load_profile("epuck"), "port")
    assert driver.read().fault == Fault.LINK
    driver.drive(0.1, 0.1)
    assert "Command not found" in driver.trouble
    assert "model" in driver.trouble
    assert not rig.moving


def test_a_robot_without_a_dialect_is_refused():
    with pytest.raises(InputError, match="no serial protocol"):
        KheperaDriver(load_profile("turtlebot3"), "port")


def test_the_port_may_name_the_baud_rate(rig):
    KheperaDriver(rig.attach("khepera2").profile, "/dev/ttyUSB0@57600")
    assert rig.baud == 57600


@pytest.mark.parametrize(("robot", "bits"), [("khepera1", 32), ("epuck", 16)])
@pytest.mark.parametrize("sign", [1, -1])
def test_odometry_goes_on_where_the_counters_wrap(rig, robot, bits, sign):
    rig.attach(robot).firmware.counters = [sign * (2 ** (bits - 1) - 100)] * 2
    driver = KheperaDriver(rig.profile, "port")
    driver.read()
    for _ in range(10):
        driver.drive(sign * 0.04, sign * 0.04)
        rig.sleep(0.08)
        reading = driver.read()
        assert not reading.fault
    assert reading.odometry.x == pytest.approx(sign * rig.firmware.distance, abs=0.002)
    assert reading.wheel_speeds == pytest.approx([sign * 0.04] * 2, rel=0.1)
    assert rig.firmware.distance > 200 * rig.profile.body.encoder_tick


@given(st.sampled_from("dnhrq"), st.lists(st.integers(-(2**31), 2**32), max_size=12))
def test_every_reply_is_read_back(letter, values):
    line = ",".join([letter, *map(str, values)]).encode() + b"\r\n"
    assert parse_reply(line) == (letter, tuple(values))


@pytest.mark.parametrize(
    "line", [b"", b"n,", b"n,1,,2", b"n,1_0", b"n,1.5", b"n,nan", b"n,1-", b"N", b"\xff", b"dd"]
)
def test_a_damaged_reply_is_no_reply(line):
    assert parse_reply(line + b"\r\n") is None


def test_a_line_past_the_limit_is_no_reply():
    assert parse_reply(b"n" + b",1" * MAX_LINE) is None


JUNK = st.binary(max_size=40) | st.text("dnh,-0123456789\r\n", max_size=60).map(str.encode)


@settings(max_examples=300)
@given(JUNK)
def test_any_bytes_are_a_reply_or_not_and_never_an_error(line):
    reply = parse_reply(line)
    assert reply is None or len(reply.values) == line.count(b",")


@given(st.lists(JUNK | st.just(b"9" * 5000), min_size=1, max_size=6))
def test_junk_on_the_line_never_raises_or_holds_the_driver_up(pieces):
    with pytest.MonkeyPatch.context() as monkeypatch:
        rig = serial_rig.Rig(monkeypatch).attach("khepera1")
        driver = KheperaDriver(rig.profile, "port")
        driver.read()
        rig.from_robot = lambda reply: pieces.pop() + reply if pieces else reply
        for _ in range(8):
            started, reading = rig.clock, driver.read()
            assert rig.clock - started < 1
        assert math.isfinite(sum(reading.odometry))
        assert not reading.fault
        driver.close()
