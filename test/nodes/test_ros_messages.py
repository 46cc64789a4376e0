import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("rclpy")

from rclpy.serialization import deserialize_message, serialize_message

from dfql_ros.nodes import messages
from dfql_ros.nodes.protocol import (
    FIELDS,
    Answer,
    Mode,
    Report,
    decode_answer,
    decode_report,
    encode_answer,
    encode_report,
)
from dfql_ros.robots.driver import Command, Fault, Frame, Truth
from dfql_ros.robots.geometry import Pose

pytestmark = pytest.mark.ros

numbers = st.floats(-100, 100)
counts = st.integers(0, 2**48)
poses = st.builds(Pose, numbers, numbers, numbers)
commands = st.builds(Command, numbers, numbers)
frames = st.builds(
    Frame,
    number=counts,
    period=st.floats(0.01, 1),
    ranges=st.lists(st.floats(), min_size=1, max_size=20).map(np.array),
    odometry=poses,
    lag=st.floats(0, 1),
    requested=commands,
    applied=commands,
    fault=st.sampled_from(Fault),
    truth=st.none() | st.builds(Truth, poses, counts),
)


def sent(numbers):
    message = messages.numbers_message(*numbers)
    return deserialize_message(serialize_message(message), type(message)).data


@given(counts, st.sampled_from(Mode), frames)
def test_a_frame_arrives_unchanged(bridge, mode, frame):
    report = decode_report(sent(encode_report(Report(bridge, mode, frame))))
    np.testing.assert_array_equal(report.frame.ranges, frame.ranges)
    assert report[:2] == (bridge, mode)
    assert report.frame._replace(ranges=None) == frame._replace(ranges=None)


@given(counts, st.tuples(st.none() | commands) | st.tuples(st.none(), poses))
def test_an_answer_arrives_unchanged(number, content):
    answer = Answer(number, *content)
    assert decode_answer(sent(encode_answer(answer))) == answer


@given(st.lists(st.floats() | st.sampled_from([0.0, 1.0]), max_size=30))
def test_any_numbers_are_a_sound_message_or_none(data):
    report = decode_report(sent(data))
    answer = decode_answer(sent(data))
    assert report is None or (report.frame.period > 0 and math.isfinite(sum(report.frame.odometry)))
    assert answer is None or math.isfinite(sum(answer.command or answer.start or ()))


def test_every_field_of_a_frame_is_sent_at_its_documented_index():
    assert {field.name for field in FIELDS} == {"bridge", "mode", *Frame._fields} - {"ranges"}
    frame = Frame(
        2, 3.0, np.array([20.0, 21.0]), Pose(4, 5, 6), Command(7, 8), Command(9, 10),
        True, Fault.LINK, False, True, Truth(Pose(15, 16, 17), 18), 0.19,
    )  # fmt: skip
    expected = [*range(11), 1, 6, 0, 1, 15, 16, 17, 18, 0.19, 20, 21]
    assert encode_report(Report(0, Mode.LOCKSTEP, frame)) == expected
