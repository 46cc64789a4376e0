"""Says when a prior, or a behaviour's own advice, drives instead of the rules."""

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Spaces, StepResult

#: Advice drives for this many steps; on the way to a first goal, for up to the second number.
GUIDED_STEPS, SEARCH_STEPS = 100, 1000
#: The advantage that an advised action is given at first, and the steps after which it is half.
IMITATION, IMITATION_STEPS = 2.0, 150
KEPT_ARRIVALS = 12


class Guide(Stateful):
    """Advice drives at first. Later it finishes an episode that is slower than the quick ones."""

    persistent = ("steps", "episode_steps", "arrivals", "driving")

    def __init__(self, spaces: Spaces, prior: RuleBase | None) -> None:
        self.spaces, self.prior = spaces, prior
        self.steps = self.episode_steps = 0
        #: The lengths of the latest episodes that reached their goal.
        self.arrivals: list[int] = []
        self.driving = True

    @property
    def imitation(self) -> float:
        return IMITATION / (1 + (self.steps / IMITATION_STEPS) ** 2)

    def advise(self, result: StepResult) -> int:
        """Return the advised row of the actions, or -1 if there is none or it no longer counts."""
        if self.arrivals:
            self.driving = self.episode_steps >= sorted(self.arrivals)[len(self.arrivals) // 4]
        else:
            has_goal = result.success is not None
            self.driving = self.steps < (SEARCH_STEPS if has_goal else GUIDED_STEPS)
        if not self.driving and self.imitation < 0.01 * IMITATION:
            return -1
        advice = self.prior.infer(result.observation)[0] if self.prior else result.advice
        return -1 if advice is None else self.spaces.nearest_action(advice)

    def note(self, result: StepResult) -> None:
        self.steps += 1
        self.episode_steps += 1
        if result.success:
            self.arrivals = [self.episode_steps, *self.arrivals[: KEPT_ARRIVALS - 1]]
