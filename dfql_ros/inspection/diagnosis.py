"""Is it learning? A verdict on a run, and the likely causes of trouble."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dfql_ros.episodes import failure_rate
from dfql_ros.inspection.record import FEWEST_STRETCHES, Record
from dfql_ros.spaces import Floats

#: Faults are looked for in so many of the latest steps: half a minute of a robot's time at first.
FEWEST_STEPS, MOST_STEPS = 300, 500
#: Fewer episodes than this cannot tell a slow gain from none; after so many steps, some is due.
LONG_RUN, MANY_STEPS = 15, 6000
#: A change in reward counts from so many standard errors.
SIGNIFICANT = 2.0
#: A robot that turns one way by more than this in an average step goes in circles, rad.
CIRCLING = math.radians(5)
#: A robot does well with up to so many failures per 1000 steps, or with this share of goals met.
FEW_FAILURES, MANY_SUCCESSES = 10, 0.8
#: A limit of so many rules is blamed only once the learning has come to a halt. Curved sets
#: must cover every input, whereas a few rules with sharp edges can ignore most.
ROOMY, ROOMY_IF_SHARP = 16, 3

Stretches = list[dict[str, Any]]


class Diagnosis(NamedTuple):
    #: `improving`, `converged` or `stuck`; `starting` while it is too early to say; or `fixed`.
    verdict: str
    evidence: str
    causes: list[str]

    def __str__(self) -> str:
        causes = (f"Likely cause: {cause}." for cause in self.causes)
        return "\n".join([f"{self.verdict}: {self.evidence}.", *causes])


def diagnose(record: Record, learning: bool = True) -> Diagnosis:
    unit, stretches = record.stretches
    third = max(1, len(stretches) // 3)
    first, before, latest = stretches[:third], stretches[-2 * third : -third], stretches[-third:]
    evidence = _evidence(unit, first, latest) if before else f"{record.steps} steps so far"
    well, long_run = _doing_well(record, latest), len(record.finished) >= LONG_RUN
    faults = [*_circling(record), *_flat_reward(record), *_reflexes(record)]
    # A sensor that has nothing to see, or a full rule base, is no fault while all goes well.
    suspects, limit = list(_sensors(record)), [] if well else list(_rule_limit(record))
    roomy = ROOMY if any(each.curved for each in record.rule_base.sets) else ROOMY_IF_SHARP
    cramped = len(record.rule_base) < min(2 ** len(record.spaces.inputs), roomy)
    hampered = bool(suspects or (limit and cramped))

    if not learning or record.parameters["learner"] in ("fixed", "random"):
        verdict = "fixed"
    elif faults:
        verdict = "stuck"
    elif len(stretches) < FEWEST_STRETCHES:
        verdict = "stuck" if hampered and not well else "starting"
    elif _gain(before, latest) > SIGNIFICANT:
        verdict = "improving"
    elif well:
        verdict = "converged"
    elif _gain(first, latest) > SIGNIFICANT:
        verdict = "converged" if long_run else "improving"
    elif long_run or hampered:
        verdict = "stuck"
    elif _gain(first, latest) > SIGNIFICANT / 2:
        verdict = "improving"
    else:
        verdict = "stuck" if record.steps >= MANY_STEPS else "starting"
    if verdict == "starting":
        evidence = f"too early to tell; {evidence}"
    settled = verdict in ("stuck", "converged")
    return Diagnosis(verdict, evidence, suspects + faults + (limit if cramped or settled else []))


def summary(record: Record, learning: bool = True) -> str:
    return (
        f"{record.parameters['behaviour']} by {record.parameters['learner']}: "
        f"{record.steps} steps, {len(record.finished)} episodes, {len(record.rule_base)} rules\n"
        f"{diagnose(record, learning)}"
    )


def _column(stretches: Stretches, name: str) -> Floats:
    return np.array([stretch[name] for stretch in stretches], dtype=float)


def _gain(earlier: Stretches, later: Stretches) -> float:
    """Return the rise in reward or, if that has not fallen, the fall in failures if it is more."""
    reward = _rise(_column(earlier, "reward"), _column(later, "reward"))
    rates = (np.nan_to_num([failure_rate([one]) for one in part]) for part in (later, earlier))
    return max(reward, _rise(*rates)) if reward > -SIGNIFICANT else reward


def _rise(old: Floats, new: Floats) -> float:
    """Return the rise of the mean, in standard errors (Welch's t)."""
    error = math.sqrt(old.var(ddof=1) / len(old) + new.var(ddof=1) / len(new))
    return float(new.mean() - old.mean()) / (error + 1e-9)


def _evidence(unit: str, first: Stretches, latest: Stretches) -> str:
    old, new = (_column(part, "reward").mean() for part in (first, latest))
    evidence = f"the reward per {unit} went from {old:.3g} to {new:.3g}"
    rates = failure_rate(first), failure_rate(latest)
    if sum(rates) > 0:
        evidence += ", and failures per 1000 steps from {:.1f} to {:.1f}".format(*rates)
    return evidence


def _doing_well(record: Record, latest: Stretches) -> bool:
    if goals := [bool(one["success"]) for one in latest if one["success"] is not None]:
        return sum(goals) >= MANY_SUCCESSES * len(goals)
    return record.scene is not None and failure_rate(latest) <= FEW_FAILURES


def _sensors(record: Record) -> Iterator[str]:
    states = record.states[-MOST_STEPS:]
    if len(states) < FEWEST_STEPS:
        return
    low, high = record.stated_range
    scaled = (states - low) / (high - low)
    noise = 0.02 if record.scene else 0.0
    still = np.ptp(scaled, axis=0) <= noise
    if len(still) > 1 and still.all():
        yield f"no input has changed in {len(states)} steps: nothing is in sight, or nothing moves"
        return
    for index, name in enumerate(record.wording.inputs):
        if record.scene and (scaled[:, index] >= 1 - noise).mean() > 0.9:
            yield (
                f"{name} is saturated, at the top of its range for most of {len(states)} steps; "
                "look for something that covers the sensor or shines into it, and calibrate"
            )
        elif still[index]:
            hint = "; its sensor may be dead or unplugged" if record.scene else ""
            reading = f"it has read {states[-1, index]:.2g} for {len(states)} steps"
            yield f"{name} never changes: {reading}{hint}"


def _circling(record: Record) -> Iterator[str]:
    unbroken = min(len(record.strokes[-1]), FEWEST_STEPS) if record.strokes else 0
    if unbroken >= FEWEST_STEPS // 2:
        headings = record.trail[-unbroken:, 2]
        turn = float(np.unwrap(headings)[-1] - headings[0])
        if abs(turn) > CIRCLING * len(headings):
            yield (
                f"the robot is circling: {abs(turn) / math.tau:.0f} full turns to the "
                f"{'left' if turn > 0 else 'right'} in {len(headings)} steps; "
                "check both wheels, and that the reward pays for progress"
            )


def _flat_reward(record: Record) -> Iterator[str]:
    rewards = record.decisions[:, -2]
    # A steady cost for each step does teach, once episodes end sooner or later.
    totals = {round(episode["reward"], 6) for episode in record.finished}
    informative = len(totals) > 1 or any(episode["success"] for episode in record.finished)
    if len(rewards) >= FEWEST_STEPS and not np.ptp(rewards) and not informative:
        yield (
            f"the reward never varies: it was {rewards[0]:.3g} in each of {len(rewards)} steps, "
            "so no action looks better than another"
        )


def _reflexes(record: Record) -> Iterator[str]:
    recent = [*record.finished[-1:], record.current]
    steps, chosen = (int(_column(recent, name).sum()) for name in ("steps", "learner_steps"))
    if steps >= FEWEST_STEPS and chosen < steps / 10:
        yield f"reflexes drive, so there is little to learn from: {steps - chosen} of {steps} steps"


def _rule_limit(record: Record) -> Iterator[str]:
    limit = record.parameters.get("max_rules", math.inf)
    if record.steps >= FEWEST_STEPS and len(record.rule_base) >= limit:
        yield f"the rule limit of {limit} is reached, so no more can grow; raise max_rules"
