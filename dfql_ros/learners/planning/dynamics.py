"""The part of the world model that says where an action leads."""

import math

import numpy as np

from dfql_ros.learners.fitting.rules import Batch
from dfql_ros.learners.planning.regression import distance_matrix, lifted, ridge, sample
from dfql_ros.snapshots import Stateful

#: The typical frequencies of the Fourier features, over all the inputs and on each action.
STATE_FREQUENCY, ACTION_FREQUENCY = 2.8, 0.6
#: How large the weights are expected to be: of the Fourier, the distance and the linear features.
PRIOR = (2.0, 1.5, 3.0)


class Dynamics(Stateful):
    """A ridge regression of the state's change and the reward on Fourier and distance features."""

    persistent = {"matrix": "matrix", "weights": "weights"}

    def __init__(self, fourier_features: int, landmarks: int) -> None:
        self.waves, self.landmarks = fourier_features, landmarks
        #: Turns lifted points into the waves' phases and the landmarks' squared distances.
        self.matrix: Batch = np.zeros((0, 0), np.float32)
        self.weights: Batch = np.zeros((0, 0), np.float32)

    def __call__(self, states: Batch, codes: Batch) -> tuple[Batch, Batch]:
        """Return the next states, and the rewards as far as a state and an action tell them."""
        outputs = self.weights @ self._features(states, codes)
        return states + outputs[:-1], outputs[-1]

    def fit(
        self, states: Batch, codes: Batch, targets: Batch, trust: Batch, rng: np.random.Generator
    ) -> None:
        """`targets` are the changes over the rewards.

        With new features each fit errs in new ways, so no rules can settle on its errors.
        """
        waves, inputs = self.waves, len(states)
        spreads = [STATE_FREQUENCY / math.sqrt(inputs)] * inputs + [ACTION_FREQUENCY] * len(codes)
        frequencies = rng.normal(size=(waves, len(spreads))) * spreads
        frequencies *= rng.uniform(0.3, 1.5, (waves, 1))
        phases = np.column_stack([frequencies, rng.uniform(0, math.tau, waves), np.zeros(waves)])
        distances = distance_matrix(sample(np.vstack([states, codes]), self.landmarks, rng))
        self.matrix = np.vstack([phases, distances]).astype(np.float32)
        sizes = np.divide(PRIOR, np.sqrt([waves or 1, self.landmarks, 1])).astype(np.float32)
        sizes = sizes.repeat([waves, self.landmarks, len(spreads) + 1])
        features = self._features(states, codes) * sizes[:, np.newaxis]
        self.weights = ridge(features * trust, targets * trust) * sizes

    def _features(self, states: Batch, codes: Batch) -> Batch:
        points, waves, count = lifted(states, codes), self.waves, len(self.matrix)
        features = np.empty((count + len(points) - 1, points.shape[1]), np.float32)
        np.matmul(self.matrix, points, out=features[:count])
        np.cos(features[:waves], out=features[:waves])
        np.sqrt(features[waves:count], out=features[waves:count])
        features[count:] = points[:-1]
        return features
