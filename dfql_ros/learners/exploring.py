"""What the thesis's learners share: a fading rate of exploration, and settings for each task."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners.base import Learner
from dfql_ros.parameters import NoSettings, setting
from dfql_ros.spaces import Spaces


@dataclass
class ExploringSettings(NoSettings):
    """The defaults are those of thesis section 5.2.3."""

    learning_rate: float = setting(0.05, "Step size of the q-values (alpha).", 0, 1, live=True)
    discount: float = setting(0.95, "Worth of the next step's reward (gamma).", 0, 1, live=True)
    exploration: float = setting(
        0.001, "Size of the noise (s_p), or chance of a random action (epsilon).", 0, 10, live=True
    )
    episode_fade: float = setting(
        0.0, "Exploration is divided by 1 + this times the episodes so far.", live=True
    )
    step_fade: float = setting(
        0.0, "Exploration is divided by 1 + this times the steps learned from.", live=True
    )


#: Section 4.6.2, which says only that epsilon falls with the steps: here from 1 to 0.03 in 3000.
AVOIDANCE = {"learning_rate": 0.5, "discount": 0.9, "exploration": 1.0, "step_fade": 0.01}


class Exploring(Learner):
    """A learner of the thesis. It has the published settings under either preset."""

    settings: ExploringSettings
    #: Where the settings depart from the defaults: on every task, and on those that are named.
    published: ClassVar[Mapping[str, object]] = {}
    published_by_task: ClassVar[Mapping[str, Mapping[str, object]]] = {}
    persistent = {"steps": "steps", "episodes": "episodes"}

    def __init__(
        self, spaces: Spaces, settings: Any, rng: np.random.Generator, prior: RuleBase | None
    ) -> None:
        super().__init__(spaces, settings, rng, prior)
        self.steps = self.episodes = 0

    @classmethod
    def preset(cls, name: str, task: str) -> Mapping[str, object]:
        return {**cls.published, **cls.published_by_task.get(task, {})}

    def fade(self) -> float:
        """Return the share of the exploration that is left."""
        settings = self.settings
        return 1 / (
            (1 + settings.episode_fade * self.episodes) * (1 + settings.step_fade * self.steps)
        )

    def end_episode(self) -> None:
        self.episodes += 1
