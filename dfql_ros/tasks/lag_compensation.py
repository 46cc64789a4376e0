"""Making up for a robot that obeys late, in the manner of a Smith predictor."""

import numpy as np

from dfql_ros.robots.driver import Frame
from dfql_ros.robots.profile import SHARPEST_TURN, Profile
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats
from dfql_ros.tasks.behaviour import Senses

#: A lag of less than this share of a step is left alone.
NOTICEABLE_LAG = 0.15
RIDGE, RETENTION, STEPS_PER_FIT = 0.3, 0.999, 10


class LagCompensator(Stateful):
    """Predicts what the robot will sense by the time that its next command takes effect.

    Rules that act on this work as they did without the lag, and the learner credits each change to
    the right action. How proximities change with a move is fitted as it drives, by least squares.
    """

    persistent = {"moments": "moments", "weights": "weights", "steps": "steps"}

    def __init__(self, profile: Profile) -> None:
        self.step = profile.step
        sensors = len(profile.sensors)
        features = 2 * (sensors + 1)
        #: Running sums of the features' products with themselves, and with the changes.
        self.moments: Floats = np.zeros((features, features + sensors))
        self.weights: Floats = np.zeros((features, sensors))
        self.steps = 0

    def ahead(self, before: Senses | None, now: Senses, frame: Frame) -> Senses:
        """`before` is what was sensed a step earlier, unless that step was disturbed."""
        if frame.lag < NOTICEABLE_LAG:
            return now
        if before:
            self._learn(before, now)
        distance, turn = (speed * frame.lag * frame.period for speed in frame.applied)
        change = self._features(now, distance, turn) @ self.weights
        proximity = (now.proximity + change).clip(0.0, 1.0)
        return now._replace(proximity=proximity, pose=now.pose.moved(distance, turn))

    def _learn(self, before: Senses, now: Senses) -> None:
        moved = before.pose.inverse().compose(now.pose)
        features = self._features(before, moved.x, moved.heading)
        row = np.concatenate([features, now.proximity - before.proximity])
        self.moments = RETENTION * self.moments + np.outer(features, row)
        self.steps += 1
        if self.steps % STEPS_PER_FIT == 0:
            products, targets = np.hsplit(self.moments, [len(features)])
            self.weights[:] = np.linalg.solve(products + RIDGE * np.eye(len(features)), targets)

    def _features(self, senses: Senses, distance: float, turn: float) -> Floats:
        move = distance / self.step, turn / SHARPEST_TURN
        return np.outer(move, np.append(senses.proximity, 1.0)).ravel()
