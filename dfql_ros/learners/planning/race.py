"""Candidate rules side by side in the world model, on long rollouts from the same starts."""

import math

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners.fitting.forms import Form
from dfql_ros.learners.fitting.population import Population
from dfql_ros.learners.fitting.rules import Batch, rules_of
from dfql_ros.learners.planning.actor_critic import ActorCritic
from dfql_ros.learners.planning.regression import sample
from dfql_ros.snapshots import Stateful

#: Steps of a race that are made at a time, so that no command waits for it.
SLICE = 40
#: Each candidate makes about so many steps, from at least so many starts.
RACE_STEPS, LEAST_STARTS = 1500, 16
#: The length of the first races, and the share of the starts that are episodes' own.
FIRST_LENGTH, FROM_STARTS = 50, 1 / 3
#: What is lost here includes what no rules could avoid, so a rule costs only this share as much.
RULE_COST_SHARE = 0.3
#: A gain must pass this share of the loss, times the root of the model's error, to count.
MARGIN = 0.5
#: Compromises between rules cost nothing in up to this share of the steps.
FREE_COMPROMISES = 0.04


class Race(Stateful):
    """The first candidate is the one to beat."""

    persistent = {
        "candidates": "candidates",
        "length": "length",
        "time": "time",
        "states": "states",
        "weights": "weights",
        "returns": "returns",
        "compromises": "compromises",
        "visited": "visited",
    }

    def __init__(self, actor_critic: ActorCritic, form: Form) -> None:
        self.actor_critic, self.form = actor_critic, form
        self.model, self.rng = actor_critic.model, actor_critic.rng
        self.candidates: list[RuleBase] = []
        self.length = self.time = 0
        self.states: Batch = np.zeros((len(self.model.spaces.inputs), 0), np.float32)
        #: For each rollout: what its next step counts; its return; and, as two rows, its
        #: compromises and the steps that were checked for them.
        self.weights, self.returns, self.compromises = np.zeros((3, 0), np.float32)
        #: Observations that the first candidate got to, in random order.
        self.visited = self.states.copy()

    @property
    def over(self) -> bool:
        return self.time == self.length

    def start(self, candidates: list[RuleBase], episode_starts: Batch, age: int) -> None:
        model = self.model
        sight = min(3 / (1 - model.discount), FIRST_LENGTH + age / 10)
        self.length = math.ceil(min(model.settings.race_steps, sight))
        count = max(LEAST_STARTS, RACE_STEPS // self.length)
        starts = model.states[:, model.draw(count, self.rng)]
        if not model.spaces.continuing and episode_starts.size:
            chosen = sample(episode_starts, round(FROM_STARTS * count), self.rng)
            starts[:, : chosen.shape[1]] = model.scale(chosen).clip(*model.scale.limits)
        self.candidates, self.time = candidates, 0
        self.states, self.visited = np.tile(starts, len(candidates)), self.visited[:, :0]
        self.weights = np.ones(self.states.shape[1], np.float32)
        self.returns = np.zeros_like(self.weights)
        self.compromises = np.zeros((2, len(self.weights)), np.float32)

    def advance(self) -> None:
        model, count = self.model, len(self.candidates)
        population = Population(
            list(map(rules_of, self.candidates)), model.spaces, self.form.ordered
        )
        steps, starts = min(SLICE, self.length - self.time), len(self.weights) // count
        noise = self.rng.standard_normal((steps, len(self.states), starts), np.float32)
        noise *= math.sqrt(model.error)
        noise[:, :, ::2] = 0  # noise would hide rules that sit still for ever
        visited = [self.visited]
        for time, shock in enumerate(np.tile(noise, count)):
            observations = model.scale.observations(self.states)
            step = model.step(self.states, model.scale.codes(population(observations)))
            if time % 4 == 0:
                going = self.weights[:starts] > model.discount ** (self.time + time) / 2
                visited.append(observations[:, :starts].compress(going, axis=1))
                self.compromises += self.weights * population.misleading(), self.weights
            self.returns += self.weights * step.rewards
            self.weights *= model.discount * step.continues
            self.states = step.states + shock
        self.visited = self.rng.permutation(np.hstack(visited), axis=1)[:, :100].copy()
        self.time += steps

    def winner(self) -> RuleBase:
        """Return the best, once each has paid for its text, its compromises and its luck."""
        model, settings, count = self.model, self.model.settings, len(self.candidates)
        returns = (self.returns + self.weights * self.actor_critic.values(self.states)).reshape(
            count, -1
        )
        gains = returns - returns[0]
        luck = gains.std(axis=1) / math.sqrt(gains.shape[1])
        sizes = np.array([self.form.size(rules_of(candidate)) for candidate in self.candidates])
        costs = RULE_COST_SHARE * settings.rule_cost * sizes
        costs[1:] += MARGIN * math.sqrt(model.error)
        if self.form.decisive:
            misled, steps = self.compromises.reshape(2, count, -1).sum(axis=2)
            costs += settings.compromise_cost * np.maximum(misled / steps - FREE_COMPROMISES, 0)
        loss = max(model.value_range()[1] - float(returns.mean(axis=1).max()), 0)
        return self.candidates[int((gains.mean(axis=1) - luck - loss * costs).argmax())]
