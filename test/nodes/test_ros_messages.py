import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("rclpy")

from rclpy.serialization import deserialize_message, serialize_message

from dfql_ros.nodes import messages
from dfql_ros.nodes.protocol import Answer, Mode, Report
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


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


@given(counts, st.sampled_from(Mode), frames)
def test_a_frame_arrives_unchanged(bridge, mode, frame):
    report = messages.report_from(sent(messages.report_message(Report(bridge, mode, frame))))
    np.testing.assert_array_equal(report.frame.ranges, frame.ranges)
    assert report[:2] == (bridge, mode)
    assert report.frame._replace(ranges=None) == frame._replace(ranges=None)


@given(counts, st.tuples(st.none() | commands) | st.tuples(st.none(), poses))
def test_an_answer_arrives_unchanged(number, content):
    answer = Answer(number, *content)
    assert messages.answer_from(sent(messages.answer_message(answer))) == answer


@given(st.lists(st.floats() | st.sampled_from([0.0, 1.0]), max_size=30))
def test_any_numbers_are_a_sound_message_or_none(data):
    report = messages.report_from(messages.numbers_message(*data))
    answer = messages.answer_from(messages.numbers_message(*data))
    assert report is None or (report.frame.period > 0 and math.isfinite(sum(report.frame.odometry)))
    assert answer is None or math.isfinite(sum(answer.command or answer.start or ()))


@given(commands, st.booleans())
def test_the_learners_twist_is_told_from_an_equal_one(command, signed):
    velocities = messages.Velocities(None, stamped=False)
    message = sent(velocities.message(command, signed))
    assert message == velocities.message(command)
    assert velocities.read(message) == (command, signed)
