"""The protocol that every learner follows."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.parameters import NoSettings
from dfql_ros.snapshots import Stateful, register_value
from dfql_ros.spaces import Floats, Spaces, StepResult

register_value("rule_base", RuleBase)


class Learner(Stateful, ABC):
    """A learner, which a subclass configures by annotating `settings` with its dataclass.

    In each of its steps it gets `act`, then `learn` if the action was carried out. `interrupt`
    follows whenever the next `act` will not start from the state that `learn` last saw.
    """

    settings: NoSettings
    #: Whether it starts from its task's shipped prior, if the user names none.
    takes_shipped_prior: ClassVar[bool] = True
    #: Raise it when a saved state no longer fits, and take the older ones over in `upgrade`.
    state_version: ClassVar[int] = 1
    persistent: ClassVar[Collection[str]] = {"rng": "rng", "exploring": "exploring"}

    def __init__(
        self, spaces: Spaces, settings: Any, rng: np.random.Generator, prior: RuleBase | None
    ) -> None:
        self.spaces = spaces
        self.settings = settings
        self.rng = rng
        self.prior = prior
        #: The last action was not the one that `rule_base` gives.
        self.exploring = False

    @classmethod
    def preset(cls, name: str, task: str) -> Mapping[str, object]:
        """Return the settings in which a preset, on a task, departs from the defaults."""
        return {}

    def upgrade(self, version: int, state: Mapping[str, Any], controller: RuleBase) -> None:
        """Take over the state of an older `state_version`, and the controller saved with it."""
        raise ValueError(f"the learner's state has the unknown version {version}")

    @abstractmethod
    def act(self, result: StepResult) -> Floats:
        """Choose an action, exploring."""

    @abstractmethod
    def learn(self, result: StepResult) -> float:
        """Credit the last action with what came of it, and return the TD error."""

    def interrupt(self) -> None:
        """Forget how the present state was reached: clear the traces."""

    def end_episode(self) -> None:
        """Note that an episode has ended; `interrupt` has been called too."""

    def note_change(self) -> None:
        """Note that the run goes on with another robot, arena or setting of the task."""

    def update(self) -> None:
        """Do a bounded slice of slow work. Called once a step, after the command has gone."""

    @abstractmethod
    def rule_base(self) -> RuleBase:
        """Return a copy of what has been learned, as the controller that it amounts to."""

    @property
    @abstractmethod
    def rule_count(self) -> int:
        """The number of rules, cheaply."""
