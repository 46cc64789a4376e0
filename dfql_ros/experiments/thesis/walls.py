"""Wall following: figures 5.3 to 5.9, and `paper` DFQL against the fixed controller."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dfql_ros.experiments.bench import Bench, Claim, clearly_less, panes
from dfql_ros.experiments.thesis.results import (
    Result,
    arena,
    by_episode,
    column,
    columns,
    means,
    trail,
)
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.learners.dfql import DfqlSettings
from dfql_ros.robots.arena import Arena
from dfql_ros.spaces import Floats
from dfql_ros.training.config import resolve
from dfql_ros.training.run import Run

TASK = {"behaviour": "wall_following", "preset": "paper"}
EPISODES, RETRAINING = 40, 20
FIRST, EARLY, LATE = slice(1), slice(10), slice(-10, None)
LEARNERS: dict[str, dict[str, Any]] = {
    "fixed": {"learner": "fixed"},
    "fql 16": {"learner": "fql", "sets": 2},
    "fql 81": {"learner": "fql", "sets": 3},
    # Not in the thesis: it tells what DFQL owes to growth from what it owes to narrow sets.
    "fql 81 narrow": {"learner": "fql", "sets": 3, "spread": DfqlSettings.spread},
    "dfql": {"learner": "dfql"},
    "caql": {"learner": "caql"},
}
HOME, NEW = "l_room", "furnished_room"
#: The readings of the thesis were chosen in the first two.
ARENAS = (HOME, "bevelled_room", NEW, "hall")


def follow(episodes: int, **values: Any) -> Result:
    """Follow walls. DFQL, having learned at home, then goes on in the new arena."""
    run = Run(resolve(TASK | values))
    result = _record(run, episodes)
    if (values["learner"], values["arena"]) == ("dfql", HOME):
        moved = Run(resolve({"arena": NEW}, run.capture()))
        result["retrained"] = _record(moved, RETRAINING)
    return result


def _record(run: Run, episodes: int) -> Result:
    hub, laps = _hub(arena(run.config.setup.arena)), []
    before = run.agent.learner.rule_base()
    for _ in range(episodes):
        run.advance(episodes=1)
        x, y = trail(run, run.log.finished[-1]["steps"]).T
        bearings = np.unwrap(np.angle(x + 1j * y - hub))
        laps.append((bearings[0] - bearings[-1]) / math.tau)  # clockwise, the wall on the left
    rules = run.agent.learner.rule_base()
    return by_episode(run.log.finished[-episodes:]) | {
        "laps": laps,
        "trail": trail(run, 1000),
        "rule_base": rules.to_data(),
        "new_rules": len(rules) - len(before),
        "new_sets": len(rules.sets) - len(before.sets),
    }


def _hub(room: Arena) -> complex:
    """Return a point far from every wall, round which laps are counted."""
    low, high = room.bounds
    xs, ys = np.linspace(low.real, high.real, 15), np.linspace(low.imag, high.imag, 15)
    return max((complex(x, y) for x in xs for y in ys), key=room.clearance)


def _case(learner: str, room: str, episodes: int = EPISODES) -> dict[str, Any]:
    return LEARNERS[learner] | {"arena": room, "episodes": episodes}


def _rate(results: Sequence[Result], span: slice) -> Floats:
    """Return each seed's failures per 1000 learner steps in some episodes."""
    failures, steps = (column(results, key)[:, span] for key in ("failures", "learner_steps"))
    rates: Floats = 1000 * failures.sum(axis=1) / steps.sum(axis=1)
    return rates


def _rates(cases: Mapping[str, Sequence[Result]], span: slice) -> dict[str, Floats]:
    return {name: _rate(results, span) for name, results in cases.items()}


def _late(cases: Mapping[str, Sequence[Result]], key: str) -> dict[str, Floats]:
    return {name: values[:, LATE].mean(axis=1) for name, values in columns(cases, key).items()}


def _write_curves(
    bench: Bench, name: str, cases: Mapping[str, Sequence[Result]], episodes: int
) -> None:
    panels = {
        key: {case: values[:, :episodes] for case, values in columns(cases, key).items()}
        for key in ("rules", "failures", "reward")
    }
    bench.write_curves(name, "episode", np.arange(1, episodes + 1), panels)


def compare(bench: Bench) -> list[Claim]:
    results = bench.run(follow, {name: _case(name, HOME) for name in LEARNERS})
    _write_curves(bench, "walls", results, EPISODES)
    _write_sets(bench, RuleBase.from_data(results["dfql"][0]["rule_base"]))
    first, early, late = (_rates(results, span) for span in (FIRST, EARLY, LATE))
    reward, rules = _late(results, "reward"), column(results["dfql"], "rules")[:, -1]
    grids = ("fql 16", "fql 81")
    return [
        Claim(
            "Section 5.2.2",
            "The fixed controller follows the wall, with 63 failures and a reward of -130.7",
            f"{column(results['fixed'], 'failures').mean():.0f} failures and a reward of "
            f"{column(results['fixed'], 'reward').mean():.1f} an episode",
            math.isclose(column(results["fixed"], "failures").mean(), 63, rel_tol=0.25),
            "it fails once at each square corner, so the count depends on the arena",
        ),
        Claim(
            "Figure 5.3",
            "FQL is worse than the fixed controller at first",
            f"First episode's failures: {means(first, '.1f', *grids, 'fixed')}",
            all(clearly_less(first["fixed"], first[grid]) for grid in grids),
        ),
        Claim(
            "Figure 5.3",
            "FQL ends much better than the fixed controller",
            f"Late failures: {means(late, '.1f', *grids, 'fixed')}",
            all(clearly_less(late[grid], late["fixed"]) for grid in grids),
            "sets that cross at 0.5 blur a square corner; with narrow ones FQL does learn it",
        ),
        Claim(
            "Figure 5.3",
            "FQL learns more slowly with 81 rules than with 16, and ends about level",
            f"Early failures: {means(early, '.1f', *grids)}; late: {means(late, '.1f', *grids)}",
            clearly_less(early["fql 16"], early["fql 81"])
            and not any(clearly_less(late[a], late[b]) for a, b in (grids, grids[::-1])),
            "neither learns the corners",
        ),
        Claim(
            "Figure 5.4",
            "DFQL ends with fewer failures and more reward than FQL",
            f"Late failures: {means(late, '.1f', 'dfql', *grids, 'fql 81 narrow')}; "
            f"reward: {means(reward, '.1f', 'dfql', *grids, 'fql 81 narrow')}",
            all(
                clearly_less(late["dfql"], late[grid])
                and clearly_less(reward[grid], reward["dfql"])
                for grid in grids
            ),
        ),
        Claim(
            "Figure 5.5",
            "DFQL needs fewer rules than the grid of 81",
            f"{rules.mean():.0f} rules, {rules.max():.0f} at most",
            bool(rules.max() < 81),
        ),
        Claim(
            "Figure 5.9",
            "Continuous-Action Q-learning is better than DFQL at first",
            f"First episode's failures: {means(first, '.1f', 'caql', 'dfql')}",
            clearly_less(first["caql"], first["dfql"]),
        ),
        Claim(
            "Figure 5.9",
            "Continuous-Action Q-learning ends worse than DFQL",
            f"Late failures: {means(late, '.1f', 'caql', 'dfql')}",
            clearly_less(late["dfql"], late["caql"]),
        ),
    ]


def _write_sets(bench: Bench, rules: RuleBase) -> None:
    """Figure 5.6: the membership functions of the first seed."""
    inputs, x = rules.spaces.inputs, np.linspace(0, 1, 101)
    figure, plots = panes(len(inputs))
    for axes, variable in zip(plots, inputs, strict=True):
        axes.set(xlabel=variable.name, ylabel="membership")
    for fuzzy_set in rules.sets:
        plots[fuzzy_set.input].plot(x, fuzzy_set.membership(x))
    bench.write_figure("walls_sets", figure)


def against_fixed(bench: Bench) -> list[Claim]:
    claims, trails, rows = [], {}, []
    for room in ARENAS:
        # The fixed controller does not change, so ten episodes of it are as good as its last ten.
        cases = {"dfql": _case("dfql", room), "fixed": _case("fixed", room, 10)}
        results = bench.run(follow, cases)
        rate, reward, laps = _rates(results, LATE), _late(results, "reward"), _late(results, "laps")
        trails[room] = arena(room), [runs[0]["trail"] for runs in results.values()]
        rows += [
            {"arena": room, "learner": name, "seed": seed}
            | {"failure_rate": rate[name][i], "reward": reward[name][i], "laps": laps[name][i]}
            for name in results
            for i, seed in enumerate(bench.seeds)
        ]
        claims.append(
            Claim(
                "Target of `paper`",
                f"In `{room}`: at most half the fixed controller's failure rate, "
                "more reward, and as many laps",
                f"Late failures: {means(rate, '.2f')}; reward: {means(reward, '.1f')}; "
                f"laps: {means(laps, '.2f')}",
                bool(
                    rate["dfql"].mean() <= rate["fixed"].mean() / 2
                    and reward["dfql"].mean() > reward["fixed"].mean()
                    and laps["dfql"].mean() >= laps["fixed"].mean()
                ),
                "the fixed controller hardly fails here" if rate["fixed"].mean() < 1 else "",
            )
        )
    bench.write_csv("walls_against_fixed", rows)
    bench.write_trails("walls_trails", trails)
    return claims


def retrain(bench: Bench) -> list[Claim]:
    runs = bench.run(follow, {room: _case("dfql", room) for room in (HOME, NEW)})
    results = {"direct": runs[NEW], "retrained": [run["retrained"] for run in runs[HOME]]}
    _write_curves(bench, "retraining", results, RETRAINING)
    early = _rates(results, EARLY)
    rules, sets = (column(results["retrained"], key) for key in ("new_rules", "new_sets"))
    return [
        Claim(
            "Figure 5.8",
            "Retraining in a new arena is faster than training there directly",
            f"Early failures: {means(early, '.1f', 'retrained', 'direct')}",
            clearly_less(early["retrained"], early["direct"]),
        ),
        Claim(
            "Section 5.2.5",
            "Retraining adds a few rules, and no set",
            f"{rules.mean():.1f} rules and {sets.mean():.1f} sets added",
            bool(np.median(sets) == 0),
        ),
    ]
