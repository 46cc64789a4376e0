import json
import math
from typing import NamedTuple

import numpy as np

from dfql_ros.snapshots import Stateful, checksum, pack, unpack
from dfql_ros.training.run import train


class Pair(NamedTuple):
    first: int
    second: int


class Old(Stateful):
    persistent = {"count": "n", "pair": "pair"}

    def __init__(self):
        self.n, self.pair = 7, (5,)


class New(Stateful):
    persistent = {"count": "steps", "pair": "pair", "best": "best"}

    def __init__(self, best=None):
        self.steps, self.pair, self.best = 0, Pair(0, 1), best


def stored(source):
    snapshot = source.snapshot()
    read = unpack(json.loads(json.dumps(snapshot, default=pack, allow_nan=False)))
    assert checksum(read) == checksum(snapshot)
    return read


def test_a_renamed_attribute_finds_its_key_and_added_state_keeps_its_first_value():
    new = New(best="first")
    new.restore(stored(Old()))
    assert (new.steps, new.pair, new.best) == (7, Pair(5, 1), "first")


def test_a_rule_base_or_none_is_part_of_a_snapshot():
    rules = train({"preset": "paper"}, steps=50).agent.learner.rule_base()
    copy = New()
    copy.restore(stored(New([rules, math.inf])))
    assert copy.best[0].to_data() == rules.to_data()
    assert copy.best[1] == math.inf
    copy.restore(stored(New(rules)))
    assert copy.best.predict(np.full(4, 0.5)) == rules.predict(np.full(4, 0.5))
    copy.restore(stored(New(None)))
    assert copy.best is None
