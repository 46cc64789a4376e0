"""The features and the fits that the world model, the critic and the actor are made of."""

import numpy as np

from dfql_ros.learners.fitting.rules import Batch
from dfql_ros.snapshots import Stateful

RIDGE_PENALTIES = np.geomspace(1e-3, 100, 7)[:, np.newaxis]
NEWTON_STEPS = 15


def sample(points: Batch, count: int, rng: np.random.Generator) -> Batch:
    return points.take(rng.integers(points.shape[1], size=count), axis=1)


def sigmoid(scores: Batch) -> Batch:
    chances: Batch = 0.5 + 0.5 * np.tanh(0.5 * scores)
    return chances


def lifted(*parts: Batch) -> Batch:
    """Stack the parts, then a row of ones and the squared norms, for `distance_matrix`."""
    lifted_points = np.concatenate([*parts, np.empty((2, parts[0].shape[1]), np.float32)])
    lifted_points[-2], lifted_points[-1] = 1, np.square(lifted_points[:-2]).sum(axis=0)
    return lifted_points


def distance_matrix(landmarks: Batch) -> Batch:
    """Return the matrix that turns lifted points into their squared distances to landmarks."""
    # The 0.005 rounds off the tip, and keeps rounding from making a square negative.
    squares = np.square(landmarks).sum(axis=0) + 0.005
    return np.column_stack([-2 * landmarks.T, squares, np.ones_like(squares)]).astype(
        np.float32, "C"
    )


def ridge(features: Batch, targets: Batch) -> Batch:
    """Regress each row of `targets`, with the penalty that generalised cross-validation picks."""
    spectrum, basis = np.linalg.eigh((features @ features.T).astype(float))
    spectrum = np.maximum(spectrum, 0)
    moments = basis.T @ (features @ targets.T)
    shrunk = 1 / (spectrum + RIDGE_PENALTIES)
    explained = (2 * shrunk - spectrum * shrunk**2) @ moments**2
    residual = np.maximum(np.square(targets, dtype=float).sum(axis=1) - explained, 1e-20)
    # Steps in a row are alike, so each degree of freedom is counted twice.
    freedom = np.maximum(features.shape[1] - 2 * (shrunk * spectrum).sum(axis=1), 1e-3)
    best = (residual.T / freedom**2).argmin(axis=1)
    return np.array((moments.T * shrunk[best]) @ basis.T, np.float32)


def logistic(features: Batch, happened: Batch) -> Batch:
    """Fit a logistic regression with a unit prior, by Newton steps. The last feature is 1."""
    features, weights = features.astype(float), np.zeros(len(features))
    weights[-1] = np.log(happened.sum() / ((~happened).sum() + 1)) / features[-1, 0]
    for _ in range(NEWTON_STEPS):
        chances = sigmoid(weights @ features)
        # Most steps are soon beyond doubt, and add nothing to the curvature.
        doubtful = np.abs(happened - chances) > 1e-4
        scaled = features[:, doubtful] * np.sqrt(chances * (1 - chances) + 1e-4)[doubtful]
        slope = features @ (happened - chances) - weights
        change = np.linalg.solve(scaled @ scaled.T + np.eye(len(weights)), slope)
        weights += change * _step_size(weights, change, features, happened)
        if slope @ change < 0.01:
            break
    return weights.astype(np.float32)


def _step_size(weights: Batch, change: Batch, features: Batch, happened: Batch) -> float:
    sizes = np.array([2, 1, 0.3, 0.05])
    tried = weights + sizes[:, np.newaxis] * change
    margins = np.where(happened, 1, -1) * (tried @ features)
    losses = (np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)).sum(axis=1)
    return float(sizes[(losses + np.square(tried).sum(axis=1) / 2).argmin()])


class Approximator(Stateful):
    """Weighted sums of the distances to landmarks, which have no length scale to choose."""

    persistent = {"matrix": "matrix", "weights": "weights", "fits": "fits"}
    #: Penalties on a change of the weights, and on their size.
    INERTIA, SHRINKAGE = 2.0, 0.03
    #: This share of the landmarks moves to new states at each fit.
    MOVED = 0.02

    def __init__(self, inputs: int, outputs: int, landmarks: int) -> None:
        self.matrix = distance_matrix(np.zeros((inputs, landmarks)))
        self.weights = np.zeros((outputs, landmarks + 1), np.float32)
        self.fits = 0

    def __call__(self, states: Batch) -> Batch:
        values: Batch = self.weights[:, :-1] @ self._distances(states) + self.weights[:, -1:]
        return values

    def fit(self, states: Batch, targets: Batch, shares: Batch, rng: np.random.Generator) -> None:
        """Move towards `targets` by least squares, in which each state counts by its share."""
        count = len(self.matrix)
        moving = round(self.MOVED * count) if self.fits else count
        moved = (np.arange(moving) + self.fits * moving) % count
        self.matrix[moved] = distance_matrix(sample(states, moving, rng))
        self.fits += 1

        features, weights = self._distances(states), self.weights[:, :-1]
        mean, level = features @ shares / shares.sum(), targets @ shares / shares.sum()
        features -= mean[:, np.newaxis]
        features *= np.sqrt(shares)
        errors = (targets - level[:, np.newaxis]) * np.sqrt(shares) - weights @ features
        gram = features @ features.T + self.INERTIA * np.eye(count)
        weights += np.linalg.solve(gram, features @ errors.T - self.SHRINKAGE * weights.T).T
        self.weights[:, -1] = level - weights @ mean

    def _distances(self, states: Batch) -> Batch:
        distances: Batch = self.matrix @ lifted(states)
        return np.sqrt(distances, out=distances)
