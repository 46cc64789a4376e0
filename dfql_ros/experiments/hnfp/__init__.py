"""`dfql bench hnfp`: tables 1 to 5 of the RL-HNFP paper, and the targets of `default`."""

from collections.abc import Iterator
from dataclasses import replace

from dfql_ros.experiments.bench import Bench, Claim
from dfql_ros.experiments.hnfp import studies
from dfql_ros.experiments.hnfp.scoring import train_and_score
from dfql_ros.experiments.hnfp.studies import HNFP, LEARNERS, PAPER_HNFP, Study
from dfql_ros.experiments.hnfp.tables import Results, figure, measures, median, table, worst
from dfql_ros.experiments.thesis.results import Result, arena

SHORT_STEPS = 40_000
CUTS = (
    "This is the short form. It cuts the paper's cycles, as the Cycles column shows; it ends a run "
    f"after {SHORT_STEPS:,} steps; and it has fewer seeds. The five targets are not cut.\n"
)


def run(bench: Bench) -> list[Claim]:
    done = [(study, _measure(bench, study)) for study in (*studies.MAIN, *studies.VARIANTS)]
    tables = [table(study, results) for study, results in done]
    bench.folder.write("tables.md", "\n".join(tables if bench.full else [CUTS, *tables]))
    bench.write_csv(
        "runs",
        (
            {"study": study.title, "learner": learner, "seed": seed} | measures(result)
            for study, results in done
            for learner, runs in results.items()
            for seed, result in zip(bench.seeds, runs, strict=False)
        ),
    )
    for study, results in done[: len(studies.MAIN)]:
        _draw(bench, study, results)
    return [claim for study, results in done for claim in _claims(study, results, bench.full)]


def _measure(bench: Bench, study: Study) -> Results:
    results: dict[str, list[Result]] = {}
    for learner in study.learners:
        budget = {"cycles": study.cycles[0], "steps": None}
        seeds = bench.seeds
        if study in studies.MAIN and learner in (HNFP, "fixed"):
            pass  # the targets have their own cycles in both forms
        elif bench.full:
            budget["cycles"] = study.cycles[1]
        else:
            seeds = seeds[: study.seeds]
            budget["steps"] = SHORT_STEPS
        case = {**study.values, **LEARNERS[learner], **budget}
        results |= replace(bench, seeds=seeds).run(train_and_score, {learner: case})
    return results


def _draw(bench: Bench, study: Study, results: Results) -> None:
    if study is studies.OBSTACLE:
        room = arena(study.values["arena"])
        trails = {learner: (room, runs[0]["trails"]) for learner, runs in results.items()}
        bench.write_trails("goal_seeking_trails", trails)
    if study is not studies.WALLS:
        # The seeds and the cycles that every learner has.
        count = min(map(len, results.values()))
        cycles = min(len(result["curve"]) for runs in results.values() for result in runs)
        curves = {
            learner: [result["curve"][:cycles] for result in runs[:count]]
            for learner, runs in results.items()
        }
        shared = replace(bench, seeds=bench.seeds[:count])
        shared.write_curves(
            study.values["behaviour"], "cycle", range(1, cycles + 1), {"steps": curves}
        )


def _claims(study: Study, results: Results, full: bool) -> Iterator[Claim]:
    sign = -1 if study.higher_is_better else 1

    def measured(learner: str) -> str:
        runs = results[learner]
        cells = figure(median(runs, "cells"))
        return (
            f"{figure(median(runs))} (worst {figure(worst(study, runs))}) after "
            f"{figure(median(runs, 'cycles'))} cycles, with {cells} cells"
        )

    if target := study.target:
        runs = results[HNFP]
        holds = sign * median(runs) <= sign * target.score and median(runs, "cells") <= target.cells
        claim = f"`default`: {target.score:g} {study.unit}"
        if target.worst is not None:
            holds &= sign * worst(study, runs) <= sign * target.worst
            claim += f" (worst {target.worst:g})"
        claim += f" after {study.cycles[0]} cycles, with {target.cells} cells"
        yield Claim(study.title, claim, measured(HNFP), holds)
    if study is studies.WALLS:
        rival = median(results["fixed"])
        claim = f"`default`: fewer {study.unit} than the fixed controller, from no rules"
        against = f"{measured(HNFP)}; fixed {figure(rival)}"
        yield Claim(study.title, claim, against, median(results[HNFP]) < rival)
    published = study.published.get("RL-HNFP")
    if published and published.score:
        yield Claim(
            study.title,
            f"`paper`: {published.score} {study.unit} after {published.cycles} cycles",
            measured(PAPER_HNFP),
            median(results[PAPER_HNFP]) <= published.score,
            "" if full else "the short form cuts the cycles, so this does not refute it",
        )
