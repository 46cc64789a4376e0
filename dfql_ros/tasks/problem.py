"""A control problem that needs no robot."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from dfql_ros.parameters import NoSettings
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, Spaces, StepResult


class Problem(Stateful, ABC):
    """An episodic task with its own dynamics. A subclass's docstring is its specification."""

    settings: NoSettings
    spaces: Spaces
    #: Whether `persistent` holds the whole state. If not, a resume starts a new episode.
    resumable = True
    persistent = {"rng": "rng"}

    def __init__(self, settings: Any, rng: np.random.Generator) -> None:
        self.settings = settings
        self.rng = rng

    @abstractmethod
    def reset(self) -> StepResult:
        """Start an episode."""

    @abstractmethod
    def step(self, action: Floats) -> StepResult:
        """Apply an action, which is within the outputs' ranges."""

    def close(self) -> None:
        """Let go of whatever the task holds."""
