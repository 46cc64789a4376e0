"""The real steps that depart from the rules, so that the model learns what else could be done."""

import numpy as np

from dfql_ros.learners.fitting.rules import Batch, clip
from dfql_ros.learners.planning.actor_critic import ActorCritic
from dfql_ros.learners.planning.outcomes import FAILURE
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats

#: The chance that the actor chooses a step: at first, at least, and the age at which it is halved.
FIRST_CHANCE, LEAST_CHANCE, HALVING_AGE = 0.2, 0.1, 400
#: While seeking, the chance of starting to hold a random action, and the longest hold.
HOLD_CHANCE, LONGEST_HOLD = 0.02, 30
#: Untried actions cause failures, so they wait until the rules have had this many steps.
PATIENCE = 500
#: A failure looms where the value is this share of a failure's cost below the usual.
LOOMING = 0.1
#: An untried action must promise this share of that deficit more than the rules' own.
CLEAR_HOPE = 0.3
#: Steps count as like this one within about this distance, and an untried action is held so long.
LIKENESS, UNTRIED_HOLD = 0.4, 3


class Exploration(Stateful):
    persistent = {"action": "row", "hold": "hold"}

    def __init__(self, actor_critic: ActorCritic) -> None:
        self.actor_critic, self.model, self.rng = actor_critic, actor_critic.model, actor_critic.rng
        #: The row of the actions that is being held, and for how many more steps.
        self.row = self.hold = 0

    def choose(self, observation: Floats, own: Floats, age: int) -> Floats:
        """Return the action to take, which is mostly the rules' `own`."""
        model, scale = self.model, self.model.settings.exploration
        if not scale:
            return own
        state = clip(model.scale(observation[:, np.newaxis]), *model.scale.limits)
        chance = max(LEAST_CHANCE, FIRST_CHANCE / (1 + (age / HALVING_AGE) ** 2))
        if self.hold:
            self.hold -= 1
        elif not model.states.size:
            self.row = int(self.rng.integers(len(self.actor_critic.actions)))
        elif model.seeking and self.rng.random() < scale * HOLD_CHANCE:
            self.row = int(self.rng.integers(len(self.actor_critic.actions)))
            self.hold = min(int(self.rng.zipf(2)), LONGEST_HOLD) - 1
        elif age > PATIENCE and (untried := self._untried(state, own)) is not None:
            self.row, self.hold = untried, UNTRIED_HOLD - 1
        elif model.seeking or self.rng.random() < scale * chance:
            self.row = int(self.actor_critic.choose(state)[0])
        else:
            return own
        action: Floats = self.actor_critic.actions[self.row]
        return action

    def _untried(self, state: Batch, own_action: Floats) -> int | None:
        """Where a failure looms there is little to lose, so hope for the best of the unknown.

        Without this, a corner that has never been passed is taken for one that cannot be.
        """
        model, actor_critic = self.model, self.actor_critic
        cost = -model.outcomes.event_rewards[FAILURE]
        if model.seeking or cost <= 0 or not model.settings.optimism:
            return None
        deficit = actor_critic.typical_value - float(actor_critic.values(state)[0])
        if deficit < LOOMING * cost:
            return None
        apart = np.square(model.states - state).sum(axis=0)
        near = apart < 9 * LIKENESS**2
        gaps = np.square(actor_critic.codes[:, :, np.newaxis] - model.codes[:, np.newaxis, near])
        tries = np.exp(-(apart[near] + 2 * gaps.sum(axis=0)) / LIKENESS**2).sum(axis=1)
        bonus = model.settings.optimism * deficit / np.sqrt(1 + tries)
        hopes = actor_critic.action_values(state)[:, 0] + bonus
        own = np.square(actor_critic.actions - own_action).sum(axis=1).argmin()
        best = int(hopes.argmax())
        is_worth_trying = hopes[best] > hopes[own] + CLEAR_HOPE * deficit
        return best if is_worth_trying and tries[best] < tries[own] else None
