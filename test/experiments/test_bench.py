import csv

import numpy as np
import pytest

from dfql_ros.errors import UserError
from dfql_ros.experiments.bench import Bench, Claim, clearly_less, confidence_band
from dfql_ros.experiments.results_folder import ResultsFolder
from dfql_ros.experiments.thesis import avoidance, paths, walls


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.mark.slow
def test_a_miniature_thesis_bench_writes_claims_plots_and_data(dfql, tmp_path, monkeypatch):
    for module, steps in ((walls, 10), (paths, 2)):
        monkeypatch.setitem(module.TASK, "task.episode_steps", steps)
    for name in ("ITERATIONS", "TEST_STEPS", "DEFAULT_STEPS"):
        monkeypatch.setattr(avoidance, name, 100)
    table = dfql("bench", "thesis", "--seeds", 1, "--jobs", 1, "--out", tmp_path)

    assert table == (tmp_path / "claims.md").read_text(encoding="utf-8")
    claims = rows(tmp_path / "claims.csv")
    assert len(claims) == len(table.splitlines()) - 2
    assert claims[-1]["holds"] == "False"  # no goal is reached in two steps
    for name in ("avoidance_printed", "avoidance_sound", "walls", "retraining", "path"):
        assert (tmp_path / f"{name}.png").stat().st_size
        assert len({row["curve"] for row in rows(tmp_path / f"{name}.csv")}) > 1


def test_laps_count_clockwise_rounds_of_the_room():
    result = walls.follow(1, learner="fixed", arena="bevelled_room", seed=100)
    # The room's walls are 1.94 m round, and the robot keeps about 5 cm from them.
    assert result["laps"][0] == pytest.approx(result["distance"][0] / 1.62, rel=0.06)


def test_a_claim_that_fails_is_marked_with_its_reason(tmp_path):
    claims = [Claim("1", "a", "b", True, "unused"), Claim("2", "c", "d", False, "too noisy")]
    lines = Bench(ResultsFolder(tmp_path), [0]).write_claims(claims).splitlines()
    assert lines[2:] == ["| 1 | a | b | yes |", "| 2 | c | d | **no**: too noisy |"]


def test_a_run_that_fails_stops_the_bench_by_name(tmp_path):
    with pytest.raises(UserError, match=r"nowhere.*failed"):
        Bench(ResultsFolder(tmp_path), [0], jobs=1).run(
            walls.follow, {"a": {"episodes": 1, "arena": "nowhere"}}
        )


def test_the_band_is_about_two_standard_errors_either_way():
    values = np.tile([-1.0, 1.0], 200)
    assert confidence_band(values) == pytest.approx([-0.098, 0.098], abs=0.015)
    assert clearly_less(values, np.full(400, 0.15))
    assert not clearly_less(values, np.full(400, 0.05))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["theses"], "did you mean 'thesis'"), (["thesis", "--seeds", "0"], "--seeds")],
)
def test_bad_arguments_are_refused_by_name(dfql, arguments, cause):
    assert cause in dfql.error("bench", *arguments)
