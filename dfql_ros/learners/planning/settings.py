"""The settings of the `default` presets. One value of each serves every task."""

from dataclasses import dataclass

from dfql_ros.fuzzy.politree import MAX_CELL_INPUTS
from dfql_ros.parameters import NoSettings, setting


def _live(default: float, description: str, low: float = 0, high: float = 10**6) -> float:
    return setting(default, description, low, high, live=True)


def _count(default: int, description: str, low: int = 1, high: int = 10**4) -> int:
    return setting(default, description, low, high, live=True)


@dataclass
class PlannerSettings(NoSettings):
    learning_rate: float = _live(
        1.0, "Step size of the actor, which suggests edits of the rules.", 0, 1
    )
    exploration: float = _live(
        1.0, "Scale of the chance of a random step. Challengers drive even at 0.", 0, 10
    )
    discount: float = _live(0.99, "Worth of the next step's reward (gamma), at most.", 0, 0.999)
    max_rules: int = _count(8, "Growth stops at this many rules.", 1, 256)

    max_terms: int = _count(4, "Inputs that an action may be linear in.", 0, 64)
    ramp: float = _live(0.03, "Share of an input's range in which a new set switches.", 0.02, 0.5)
    rule_cost: float = _live(0.015, "Share of the remaining regret that a rule must save.", 0, 1)
    compromise_cost: float = _live(1.0, "Cost in a race of actions that are no rule's own.")

    memory: int = setting(3000, "Steps in the replay buffer.", 100, 1_000_000)
    fourier_features: int = setting(96, "Random Fourier features of the dynamics.", 0, 2000)
    model_landmarks: int = setting(48, "Distance features of each part of the model.", 4, 2000)
    input_noise: float = _live(0.01, "Noise on the states that it is fitted to, at most.", 0, 1)
    outlier_error: float = _live(10.0, "Times the median error at which a step counts half.", 0.1)
    error_discount: float = _live(8.0, "The discount is at most 1 less this times the model error.")
    least_discount: float = _live(0.85, "That brings it no lower than this.", 0, 0.999)

    update_interval: int = _count(8, "Steps between two rounds of planning, at first.")
    critic_landmarks: int = setting(192, "Distance features of the critic.", 1, 2000)
    actor_landmarks: int = setting(128, "Distance features of the actor.", 1, 2000)
    actor_decay: float = _live(0.2, "Share of its preferences that it drops in a round.", 0, 1)
    rollouts: int = _count(192, "Short rollouts that the critic is fitted to in a round.", 8)
    rollout_steps: int = _count(8, "Their length.", 1, 1000)
    trace_decay: float = _live(0.9, "Decay of the critic's traces (lambda).", 0, 1)
    failure_share: float = _live(0.25, "Share of rollouts that start before a real failure.", 0, 1)
    edits: int = _count(20, "Edits of the rules that a round tries.", 1, 1000)
    candidates: int = _count(12, "Sets of rules in a race in the model.", 2, 1000)
    race_steps: int = _count(300, "Length of a race, at most; 0 is no race.", 0)

    novelty: bool = setting(True, "Seek new states until rewards tell states apart.", live=True)
    optimism: float = _live(4.0, "Pull of an untried action where a failure looms.")
    warmup_steps: int = _count(3000, "Steps in which the model may replace poor rules.", 0, 10**9)
    probation: float = _live(0.2, "A challenger's real steps, as a share of those so far.", 0, 10)
    probation_steps: int = _count(300, "Those steps are at least this many.")


@dataclass
class TreeSettings(PlannerSettings):
    max_rules: int = _count(32, "Growth stops at this many rules.", 1, 2000)
    cell_inputs: int = setting(2, "Inputs that a cell halves, at most.", 1, MAX_CELL_INPUTS)
