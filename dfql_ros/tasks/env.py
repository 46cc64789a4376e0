"""The protocol that every environment follows, and the state of its episode."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, Spaces, StepResult

Work = Callable[[], None]


class Episode(Stateful):
    """Whether an episode is running, needs a reset or needs help. Only its methods change that."""

    persistent = {"steps": "steps", "needs_reset": "needs_reset"}

    def __init__(self) -> None:
        self.steps = 0
        self.needs_reset = True
        #: Why a robot cannot go on without a person; empty while it can.
        self.needs_help = ""

    @property
    def running(self) -> bool:
        return not (self.needs_reset or self.needs_help)

    def begin(self) -> None:
        self.steps, self.needs_reset, self.needs_help = 0, False, ""

    def count_step(self) -> None:
        self.steps += 1

    def end(self, needs_reset: bool = True) -> None:
        self.steps, self.needs_reset = 0, needs_reset

    def wait_for_help(self, reason: str) -> None:
        self.needs_help = reason

    def abandon(self) -> None:
        """Go on with a reset, whatever was under way."""
        self.needs_reset, self.needs_help = True, ""


class Env(Stateful, ABC):
    """What a learner acts on: `reset` whenever the episode needs it, and otherwise `step`."""

    spaces: Spaces
    episode: Episode

    @property
    def resumable(self) -> bool:
        """Whether a snapshot holds the whole state just now. If not, a resume needs a reset."""
        return True

    @abstractmethod
    def reset(self) -> StepResult:
        """Begin an episode."""

    @abstractmethod
    def step(self, action: Floats | None, meanwhile: Work = lambda: None) -> StepResult:
        """Apply an action, or None where the last result announced a reflex.

        `meanwhile` is called once, when it delays nothing: on a robot, while the wheels turn.
        """

    def pause(self) -> None:
        """Note that no step follows for a while."""

    def close(self) -> None:
        """Stop the robot, and let go of whatever is held."""
