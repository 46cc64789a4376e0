"""Policy iteration in the world model, to learn what each action is worth. It is no controller."""

import math

import numpy as np

from dfql_ros.learners.fitting.rules import Batch, clip
from dfql_ros.learners.planning.regression import Approximator
from dfql_ros.learners.planning.world_model import WorldModel
from dfql_ros.learners.seen_range import distinct_actions
from dfql_ros.snapshots import Stateful
from dfql_ros.spaces import Floats, StepResult

#: Pairs of a state and an action that are compared in a round, and the share of real states there.
COMPARISONS, REAL_STATES = 3600, 0.3
#: The share of the rollouts that start where the rules got to in the last race.
FROM_RACE = 0.3
#: The actor takes no regret for larger than this, or rare disasters would bend its whole fit.
LARGEST_REGRET = 3.0


class ActorCritic(Stateful):
    """A softmax policy over the task's listed actions, and its value function."""

    persistent = {"actor": "actor", "critic": "critic", "typical_value": "typical_value"}

    def __init__(self, model: WorldModel, rng: np.random.Generator) -> None:
        self.model, self.rng = model, rng
        spaces, settings = model.spaces, model.settings
        self.actions: Floats = distinct_actions(spaces)[0]
        self.codes = model.scale.codes(self.actions.T.astype(np.float32))
        self.actor = Approximator(len(spaces.inputs), len(self.actions), settings.actor_landmarks)
        self.critic = Approximator(len(spaces.inputs), 1, settings.critic_landmarks)
        #: The median value of the latest real states.
        self.typical_value = 0.0

    def values(self, states: Batch) -> Batch:
        """Without the clip, bootstrapping can diverge."""
        return clip(self.critic(states)[0], *self.model.value_range())

    def td_error(self, observation: Floats, result: StepResult) -> float:
        states = self.model.scale(np.array([observation, result.observation]).T)
        before, after = self.values(clip(states, *self.model.scale.limits)).tolist()
        return float(result.reward + (not result.terminated) * self.model.discount * after - before)

    def choose(self, states: Batch) -> Batch:
        """Draw a row of the actions for each state."""
        preferences = self.actor(states)
        noise = np.log(self.rng.standard_exponential(preferences.shape, np.float32) + 1e-20)
        chosen: Batch = (preferences - noise).argmax(axis=0)
        return chosen

    def action_values(self, states: Batch) -> Batch:
        """Try every action at the same states, so that the errors that they share cancel."""
        count = len(self.actions)
        step = self.model.step(np.tile(states, count), self.codes.repeat(states.shape[1], axis=1))
        values = step.rewards + self.model.discount * step.continues * self.values(step.states)
        return values.reshape(count, -1)

    def update(self, raced: Batch) -> tuple[Batch, Batch]:
        """Improve both, and return some states with each action's regret in them."""
        model, count = self.model, math.ceil(COMPARISONS / len(self.actions))
        real = model.states[:, model.draw(int(REAL_STATES * count), self.rng)]
        states = np.hstack([real, self._evaluate(raced, count - real.shape[1])])
        states = states.take(self.rng.permutation(count), axis=1)
        values = self.action_values(states)
        regrets = _normalised(values.max(axis=0) - values)
        self._improve(states, regrets)
        self.typical_value = float(np.median(self.values(model.states[:, -200:])))
        return states, regrets

    def _evaluate(self, raced: Batch, count: int) -> Batch:
        """Fit the critic to short rollouts' lambda-returns, and return `count` of their states."""
        model, settings, discount = self.model, self.model.settings, self.model.discount
        raced = raced[:, : int(FROM_RACE * settings.rollouts)]
        real = model.draw(settings.rollouts - raced.shape[1], self.rng)
        visited, steps = [np.hstack([model.states.take(real, axis=1), raced])], []
        for _ in range(settings.rollout_steps):
            steps.append(model.step(visited[-1], self.codes[:, self.choose(visited[-1])]))
            if len(visited) == 1:
                # The first step errs as the real one did, which brings in what cannot be foreseen.
                steps[0].states[:, : len(real)] += model.residuals[:, real]
            visited.append(steps[-1].states)

        states = np.hstack(visited)
        values = self.values(states).reshape(len(visited), -1)
        rewards = np.array([step.rewards for step in steps])
        continues = np.array([step.continues for step in steps])
        errors = rewards + discount * continues * values[1:] - values[:-1]
        for time in reversed(range(len(steps) - 1)):
            errors[time] += settings.trace_decay * discount * continues[time] * errors[time + 1]
        reached = np.vstack([np.ones_like(continues[0]), continues[:-1].cumprod(axis=0)]).ravel()
        states = states[:, : len(reached)]
        self.critic.fit(states, (values[:-1] + errors).reshape(1, -1), reached, self.rng)
        chances = reached.astype(float)
        return states.take(self.rng.choice(len(chances), count, p=chances / chances.sum()), axis=1)

    def _improve(self, states: Batch, regrets: Batch) -> None:
        """Make a step of mirror descent, which fits best where the actor loses most."""
        settings, preferences = self.model.settings, self.actor(states)
        # Far from a goal the actions differ little in worth, and yet the choice matters.
        regrets = _normalised(regrets / np.sqrt(regrets.std(axis=0) + 0.03))
        chances = np.exp(preferences - preferences.max(axis=0))
        losses = (chances * regrets).sum(axis=0) / chances.sum(axis=0) + 0.1
        step = settings.learning_rate * np.minimum(regrets, LARGEST_REGRET)
        targets = (1 - settings.actor_decay) * preferences - step + step.mean(axis=0)
        self.actor.fit(states, targets, losses / losses.mean(), self.rng)


def _normalised(regrets: Batch) -> Batch:
    """The size of the rewards does not matter."""
    normalised: Batch = regrets / (regrets.std(axis=0).mean() + 1e-20)
    return normalised
