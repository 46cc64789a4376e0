"""The learner's half of the control step, the same headless and over ROS."""

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners.base import Learner
from dfql_ros.learners.fixed import Random
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, StepResult
from dfql_ros.training.episode_log import EpisodeLog


class Agent(Stateful):
    """Lets a learner learn from its own moves only, and keeps the episode log.

    A step is `act`, then `update` while the robot moves, then `observe`.
    """

    persistent = {"held": "held", "holding": "holding", "td_error": "td_error"}

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self.log = EpisodeLog(learner.spaces)
        self.td_error = 0.0
        self.decision: tuple[Floats, Floats, bool] | None = None
        # A failure is learned only once the robot has recovered from it. Until then it may
        # turn out that someone picked the robot up, which is no fault of the action.
        self.held = StepResult(np.empty(0))
        self.holding = False
        #: The learner is in the middle of a change, so its state is not fit to be saved.
        self.busy = False
        self._learning = True
        self._frozen: RuleBase | None = None

    @property
    def learning(self) -> bool:
        """While this is off, the robot drives by the rule base's `predict`, and nothing changes."""
        return self._learning

    @learning.setter
    def learning(self, learning: bool) -> None:
        if learning != self._learning:
            self._learning = learning
            by_rules = not (learning or isinstance(self.learner, Random))
            self._frozen = self.learner.rule_base() if by_rules else None
            self.interrupt()

    @property
    def can_act(self) -> bool:
        """False while learning is off and there are no rules."""
        return self._frozen is None or len(self._frozen) > 0

    @property
    def exploring(self) -> bool:
        """Whether the last action was not the controller's own."""
        return self._frozen is None and self.learner.exploring

    def interrupt(self) -> None:
        """Credit nothing to the move under way."""
        self.decision, self.holding = None, False
        self.learner.interrupt()

    def act(self, result: StepResult) -> Floats | None:
        """Return the action for this observation, or None where a reflex drives."""
        if result.reflex:
            return None
        self.busy = True
        if self._frozen is not None:
            action = self._frozen.infer(result.observation)[0]
        else:
            low, high = self.learner.spaces.output_range
            action = np.minimum(np.maximum(self.learner.act(result), low), high)
        self.decision = result.observation, action, self.exploring
        self.busy = False
        return action

    def update(self) -> None:
        if self._learning:
            self.busy = True
            self.learner.update()
            self.busy = False

    def observe(self, result: StepResult) -> None:
        self.busy = True
        self.log.note_step(result)
        decision, self.decision = self.decision, None
        if result.credited and decision:
            self.log.note_decision(*decision, result)
            if result.failed and result.reflex and not result.ended:
                self.held, self.holding = result._replace(motion=None), True
            else:
                self._learn(result)
        elif result.disturbed or result.maybe_lifted or decision:
            self.interrupt()
        elif self.holding and (result.ended or not result.reflex):
            self.holding = False
            self._learn(self.held)
        if result.ended:
            self.end_episode()
        self.busy = False

    def end_episode(self) -> None:
        self.busy = True
        self.interrupt()
        if self._learning:
            self.learner.end_episode()
        self.log.end_episode(self.learner.rule_count)
        self.busy = False

    def _learn(self, result: StepResult) -> None:
        if self._learning:
            self.td_error = self.learner.learn(result)
            if result.reflex:
                self.learner.interrupt()
