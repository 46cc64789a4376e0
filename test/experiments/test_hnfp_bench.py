import csv
import re

import numpy as np
import pytest

from dfql_ros.experiments.hnfp import scoring, studies
from dfql_ros.fuzzy.rule_base import RuleBase
from dfql_ros.fuzzy.sets import FuzzySet
from dfql_ros.training.config import resolve
from dfql_ros.training.rule_file import RuleFile
from dfql_ros.training.run import Run


@pytest.mark.parametrize(("consequents", "reached"), [([[0, 20], [20, 0]], 5), ([[5, 20]] * 2, 0)])
def test_steering_at_the_goal_scores_and_circling_does_not(consequents, reached):
    run = Run(resolve({"behaviour": "goal_seeking", "arena": "square", "learner": "rl_hnfp"}))
    sets = tuple(FuzzySet(1, shape, (0.0, 10.0)) for shape in ("falling", "rising"))
    rules = RuleBase(run.env.spaces, sets, ((0,), (1,)), np.array(consequents, dtype=float))
    controller = RuleFile("", rules, run.config.parameters(), run.config.documents())
    assert scoring.seek_goals(controller, {"seed": 100}, starts=5)["score"] == reached


def test_the_bench_says_what_it_cut_and_which_targets_were_missed(dfql, tmp_path, monkeypatch):
    def tiny(study):
        values = {**study.values, "task.episode_steps": 20}
        learners = tuple(name for name in study.learners if name.startswith(("rl_hnfp", "fixed")))
        return study._replace(values=values, cycles=(2, 2), learners=learners)

    for name in ("CAR", "CART", "PENDULUM", "OBSTACLE", "WALLS"):
        monkeypatch.setattr(studies, name, tiny(getattr(studies, name)))
    main = (studies.CAR, studies.CART, studies.PENDULUM, studies.WALLS)
    monkeypatch.setattr(studies, "MAIN", main)
    monkeypatch.setattr(studies, "VARIANTS", ())
    monkeypatch.setattr(scoring, "CAR_STEPS", 200)

    claims = dfql("bench", "hnfp", "--out", tmp_path, "--seeds", 1, "--jobs", 1)
    tables = (tmp_path / "tables.md").read_text()
    assert re.search(r"\| 20 \(worst 20\) after 2 cycles, with \d cells \|", claims)
    assert re.search(r"\| 0 \(worst 0\) after 2 cycles, with \d cells \| \*\*no\*\*", claims)
    assert tables.startswith("This is the short form.")
    assert "| RL-HNFP, published |  | 5,000 |  | 96 |  | 91 | 69 |" in tables
    with (tmp_path / "runs.csv").open() as file:
        runs = list(csv.DictReader(file))
    assert len(runs) == 9
    boxes = [run for run in runs if run["learner"] == studies.HNFP]
    assert [int(run["rules"]) - int(run["cells"]) for run in boxes] == [1] * 4
