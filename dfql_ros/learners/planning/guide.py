"""When a task's built-in advice drives instead of the rules."""

from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import StepResult

#: Advice drives for this many steps; on the way to a first goal, for up to the second number.
ADVISED_STEPS, SEARCH_STEPS = 100, 1000
#: Rules that have failed so often in an episode are taken to have gone astray.
ASTRAY = 5


class Guide(Stateful):
    """Advice shows the way once. Later it finishes an episode that goes astray, or is slower."""

    persistent = {"driving": "driving", "steps": "steps", "failures": "failures", "par": "par"}

    def __init__(self) -> None:
        self.driving = False
        #: This episode's steps and failures, and the steps in which advice first arrived.
        self.steps = self.failures = self.par = 0

    def drives(self, result: StepResult, steps_so_far: int) -> bool:
        if self.par:
            due = self.steps >= self.par or self.failures >= ASTRAY
        else:
            due = steps_so_far < (ADVISED_STEPS if result.success is None else SEARCH_STEPS)
        self.driving = due and result.advice is not None
        return self.driving

    def note(self, result: StepResult) -> None:
        self.steps += 1
        self.failures += result.failed
        if result.success and self.driving and not self.par:
            self.par = self.steps

    def end_episode(self) -> None:
        self.steps, self.failures, self.driving = 0, 0, False
