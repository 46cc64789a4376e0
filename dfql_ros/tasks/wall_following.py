"""Wall following (thesis section 5.2.1)."""

from typing import Any

from dfql_ros.spaces import Floats
from dfql_ros.tasks.behaviour import Behaviour, Move, Senses, proximity_input

LANE = (0.15, 0.85)
STRAIGHT = 8.0
#: Recovery ends well inside the lane, or the same failure would follow at once.
MIDDLE_OF_LANE = (0.3, 0.7)
#: This near, driving on could scrape along the wall, so the robot first turns away.
TOUCHING = 0.95
#: A wall that is not found again in this many steps, one full circle, is searched for.
CIRCLING_STEPS = 30


class WallFollowing(Behaviour):
    """Drive at a constant speed with the wall on the left, as straight as possible.

    Inputs: the proximities to the left, the front left, and ahead on either side, from 0 to 1.
    Action: the turn in a step, from 30 degrees left to 30 right.
    Reward (equation 5.1): -3 for a failure; else 0.1 for a turn within 8 degrees; else 0.
    Failure: `left` is outside the lane of 0.15 to 0.85, or the safety filter refused the move.
    Reflex: after a failure, or at a start outside the lane, it drives to the lane's middle.
    Episodes are 1000 steps, and follow each other without a reset.
    """

    inputs = tuple(map(proximity_input, ("left", "front_left", "ahead_left", "ahead_right")))
    default_prior = "wall_following"
    persistent = {"recovering": "recovering", "unseen_for": "unseen_for"}

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.sensors = [self.profile.sensor_towards(degrees) for degrees in (90, 45, 10, -10)]
        self.recovering = True
        self.unseen_for = CIRCLING_STEPS

    def observe(self, senses: Senses) -> Floats:
        return senses.proximity.take(self.sensors)

    def failed(self, senses: Senses) -> bool:
        return not LANE[0] < senses.proximity.item(self.sensors[0]) < LANE[1]

    def reward(self, before: Senses, action: Floats, after: Senses) -> float:
        if after.blocked or self.failed(after):
            return -3.0
        return 0.1 if abs(action[0]) <= STRAIGHT else 0.0

    def reflex(self, senses: Senses, failed: bool) -> Move | None:
        self.recovering |= failed
        if not self.recovering:
            self.unseen_for = 0
            return None
        left, front_left, *ahead = self.observe(senses).tolist()
        self.unseen_for = 0 if left > LANE[0] else self.unseen_for + 1
        if senses.blocked or max(ahead) > 0.5 or front_left > 0.65 or left > TOUCHING:
            self.unseen_for = 0
            return Move(0.0, 20.0)
        if left > MIDDLE_OF_LANE[1]:
            return Move(0.5, 10.0 if front_left > 0.45 else 0.0)
        if left >= MIDDLE_OF_LANE[0]:
            self.recovering = False
            return None
        if self.unseen_for > CIRCLING_STEPS or front_left > 0.2:
            return Move(1.0, 0.0)
        return Move(0.75, -12.0)
