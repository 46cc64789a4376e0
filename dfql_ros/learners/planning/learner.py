"""The learner: it drives by its rules, plans between steps, and tests what it finds for real."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners.base import Learner
from dfql_ros.learners.fitting.forms import Form, OwnRules, RuleList, Tree
from dfql_ros.learners.fitting.population import is_compromise
from dfql_ros.learners.fitting.rules import Rule, rule_base_of
from dfql_ros.learners.planning import trials
from dfql_ros.learners.planning.exploration import Exploration
from dfql_ros.learners.planning.guide import Guide
from dfql_ros.learners.planning.optimiser import PolicyOptimiser
from dfql_ros.learners.planning.outcomes import ARRIVAL
from dfql_ros.learners.planning.probation import Probation, Verdict
from dfql_ros.learners.planning.replay_buffer import ReplayBuffer
from dfql_ros.learners.planning.settings import PlannerSettings, TreeSettings
from dfql_ros.learners.planning.upgrade import old_steps
from dfql_ros.learners.planning.world_model import WorldModel
from dfql_ros.spaces import Floats, Spaces, StepResult

#: The steps of a trial where the task has no resets, and at most.
STRETCH, LONGEST_TRIAL = 100, 2000
#: A rule's usage is its summed share in so many of the latest real states.
USAGE_STEPS = 1000
#: The share of the replay buffer that is kept when the task changes.
KEPT_AFTER_CHANGE = 1 / 3
#: A prior with more rules than this is not edited, but stands until new rules beat it.
LARGEST_EDITED = 64


class Planner(Learner):
    """DFQL's `default`: an ordered list of rules."""

    settings: PlannerSettings
    state_version = 2
    takes_shipped_prior = False
    persistent = {
        "buffer": "buffer",
        "optimiser": "optimiser",
        "probation": "probation",
        "exploration": "exploration",
        "guide": "guide",
        "edits_prior": "edits_prior",
        "trial": "trial",
        "observation": "observation",
        "action": "action",
        "compromised": "compromised",
    }

    def __init__(
        self, spaces: Spaces, settings: Any, rng: np.random.Generator, prior: RuleBase | None
    ) -> None:
        super().__init__(spaces, settings, rng, prior)
        self.buffer = ReplayBuffer(spaces, settings.memory)
        self.model = WorldModel(spaces, settings)
        self._begin(prior)
        self.guide = Guide()
        #: The trial under way, as a row of a record.
        self.trial: Floats = np.zeros(len(trials.COLUMNS))
        # Of the last step.
        self.observation: Floats = np.zeros(len(spaces.inputs))
        self.action: Floats = np.zeros(len(spaces.outputs))
        self.compromised = False

    def upgrade(self, version: int, state: Mapping[str, Any], controller: RuleBase) -> None:
        """Keep the old steps, and the old controller until new rules beat it."""
        if version != 1:
            super().upgrade(version, state, controller)
        self._begin(None)
        self.probation.defend(controller)
        for observation, action, result in old_steps(state, self.spaces):
            self.buffer.add(observation, action, result, explored=False)

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        if self.edits_prior and not snapshot["edits_prior"]:  # as after an upgrade
            self._begin(None)
        super().restore(snapshot)

    def act(self, result: StepResult) -> Floats:
        probation, self.observation = self.probation, result.observation
        own, shares = probation.controller.infer(self.observation)
        driver, self.action = probation.controller, own
        if probation.challenger:
            driver = probation.challenger
            self.action, shares = driver.infer(self.observation)
        self.compromised = self.optimiser.form.decisive and is_compromise(
            driver, self.observation, self.action, shares
        )
        if probation.explores and self.guide.drives(result, self.buffer.steps):
            assert result.advice is not None
            self.action = result.advice
        # Where advice has shown the way, a random step would spoil the rules' chance to arrive.
        elif probation.explores and not (self.guide.par and probation.warmup):
            self.action = self.exploration.choose(self.observation, own, probation.age)
        self.exploring = self.action.tolist() != own.tolist()
        return self.action

    def learn(self, result: StepResult) -> float:
        if not self.guide.steps:
            self.buffer.add_start(self.observation)
        self.guide.note(result)
        explored = self.exploring and self.probation.explores
        self.buffer.add(self.observation, self.action, result, explored)
        self._note_in_trial(result)
        continuing = self.spaces.continuing
        stopped = continuing and result.failed and self.probation.fails_too_often(self.trial)
        if stopped or self.trial[trials.STEPS] >= (STRETCH if continuing else LONGEST_TRIAL):
            self._end_trial(stopped)
        return self.optimiser.actor_critic.td_error(self.observation, result)

    def interrupt(self) -> None:
        self.exploration.hold = 0

    def end_episode(self) -> None:
        if self.trial[trials.STEPS] and not self.spaces.continuing:
            self._end_trial()
        self.guide.end_episode()

    def note_change(self) -> None:
        self.buffer.keep(int(KEPT_AFTER_CHANGE * self.buffer.capacity))
        self.probation.start_over()
        self.probation.given_score, self.trial = None, np.zeros_like(self.trial)

    def update(self) -> None:
        probation, seeking = self.probation, self.model.seeking
        under_way = int(self.trial[trials.STEPS])
        led = self.optimiser.update(probation.age + under_way)
        # Where advice has shown the way, rules keep a whole episode to show that they arrive.
        if led and probation.warmup and not self.guide.par:
            probation.controller = self.optimiser.leader
        if seeking and not self.model.seeking:  # only now is there something to learn
            probation.age = -under_way

    def rule_base(self) -> RuleBase:
        controller = self.probation.controller
        shares = controller.infer_many(self.buffer.latest(USAGE_STEPS))[1]
        return dataclasses.replace(controller, usage=shares.sum(axis=0))

    @property
    def rule_count(self) -> int:
        return len(self.probation.controller)

    def _form(self) -> Form:
        return RuleList()

    def _begin(self, prior: RuleBase | None) -> None:
        """Start from the prior or, with none that can be edited, from the middle action."""
        spaces, form = self.spaces, self._form()
        self.edits_prior = bool(prior and not prior.voting and len(prior) <= LARGEST_EDITED)
        if prior and self.edits_prior:
            form, first = form if form.fits(prior) else OwnRules(prior), prior
        else:
            middle = spaces.actions[spaces.nearest_action(spaces.output_range.mean(axis=0))]
            only = Rule((), tuple(middle.clip(*spaces.output_range).tolist()))
            first = rule_base_of((only,), spaces, form.ordered)
        self.optimiser = PolicyOptimiser(self.buffer, self.model, form, first, self.rng)
        self.exploration = Exploration(self.optimiser.actor_critic)
        self.probation = Probation(first, self.settings, self.rng)
        if prior:
            self.probation.defend(prior)

    def _note_in_trial(self, result: StepResult) -> None:
        outcomes, trial = self.model.outcomes, self.trial
        low, high = outcomes.reward_range
        reward = result.reward if low <= result.reward <= high else self.buffer.tamed(result)
        trial[trials.REWARD] += reward
        trial[trials.STEPS] += 1
        trial[trials.FAILURES] += result.failed
        trial[trials.ARRIVALS] += bool(result.success)
        trial[trials.COMPROMISES] += self.compromised
        if result.terminated:
            trial[trials.ENDS] += 1
            trial[trials.DEFEATS] += not outcomes.is_arrival(
                reward, result.failed, self.model.discount
            )

    def _end_trial(self, stopped: bool = False) -> None:
        probation, outcomes = self.probation, self.model.outcomes
        trial, self.trial = self.trial[np.newaxis], np.zeros_like(self.trial)
        ideal = trials.HORIZON * outcomes.reward_range[1]
        if outcomes.seen[ARRIVAL]:
            ideal = max(ideal, float(outcomes.event_rewards[ARRIVAL]))
        before = probation.controller
        verdict = probation.end_trial(
            trial, ideal, self.guide.driving or self.model.seeking, stopped
        )
        if verdict is Verdict.CHALLENGER_LOST and self.optimiser.form.fits(before):
            self.optimiser.go_on_from(before)
        elif verdict is Verdict.TASK_CHANGED:
            self.buffer.keep(int(KEPT_AFTER_CHANGE * self.buffer.capacity))
        elif probation.warmup and self.guide.par and self.rng.random() < 0.5:
            self.optimiser.go_on_from(self.optimiser.draft)  # races can keep choosing a dead end
        probation.begin_trial(self.optimiser.leader, ideal, self.model.seeking)


class TreePlanner(Planner):
    """RL-HNFP's `default`: a politree."""

    settings: TreeSettings

    def _form(self) -> Form:
        return Tree(self.settings.cell_inputs)


class BinaryTreePlanner(TreePlanner):
    """RL-HNFB's `default`: one input a cell."""

    @classmethod
    def preset(cls, name: str, task: str) -> dict[str, object]:
        return {"cell_inputs": 1}
