import numpy as np
import pytest

from dfql_ros.nodes.senders import DELAYED, EARLY, Sender, Senders
from dfql_ros.robots.driver import STOP, Command

OWN, NEXT, BY_HAND = Command(0.08, -0.3), Command(0.08, 0.1), Command(0.0, 0.123)


@pytest.fixture
def senders():
    senders = Senders()
    senders.note_answer(OWN, 0.0)
    return senders


def sort(senders, twist=None, now=0.0, answer_due=False):
    if twist:
        senders.note_twist(twist, now)
    return [(twist, by != Sender.OTHER) for twist, by in senders.sort(now, answer_due)]


def test_a_twist_that_a_relay_has_rounded_is_the_learners_exact_command(senders):
    assert sort(senders, Command(*np.float32(OWN).tolist())) == [(OWN, True)]


def test_any_other_twist_is_someone_elses_at_once(senders):
    assert sort(senders, BY_HAND) == [(BY_HAND, False)]


def test_a_twist_that_overtakes_its_answer_waits_for_it(senders):
    assert sort(senders, NEXT, answer_due=True) == []
    senders.note_answer(NEXT, 0.001)
    assert sort(senders, now=0.001) == [(NEXT, True)]


def test_an_answer_that_never_comes_holds_a_teleoperator_up_only_briefly(senders):
    assert sort(senders, BY_HAND, answer_due=True) == []
    assert sort(senders, now=EARLY, answer_due=True) == [(BY_HAND, False)]


def test_a_relay_may_repeat_a_twist_for_a_while(senders):
    assert [sort(senders, OWN, now) for now in (0.0, 0.05)] == [[(OWN, True)], []]
    assert sort(senders, OWN, DELAYED + 0.1) == [(OWN, False)]


def test_a_stop_is_the_learners_only_as_often_as_it_has_answered_with_one(senders):
    senders.note_answer(STOP, 0.0)
    assert [sort(senders, STOP) for _ in range(2)] == [[(STOP, True)], [(STOP, False)]]


def test_a_smoothers_twists_are_the_learners_while_each_comes_nearer_its_command(senders):
    ramp = [Command(0.05, -0.1), Command(0.08, -0.2), Command(0.08, -0.2)]
    for twist in ramp:
        senders.note_twist(twist, 0.0)
    sorted_out = [sender for _, sender in senders.sort(0.0, False)]
    assert sorted_out == [Sender.SMOOTHER, Sender.SMOOTHER, Sender.OTHER]
