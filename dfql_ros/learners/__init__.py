"""DFQL, RL-HNFP and the baselines, behind one small protocol."""

from pkgutil import resolve_name
from typing import cast

from dfql_ros.errors import check_name
from dfql_ros.learners.base import Learner

PRESETS = ("default", "paper")

# A learner's class; or, where its presets are different algorithms, one for each of PRESETS.
LEARNERS: dict[str, tuple[str, ...]] = {
    "dfql": ("planning.learner:Planner", "dfql:Dfql"),
    "rl_hnfp": ("planning.learner:TreePlanner", "hnfp.paper:PaperHnfp"),
    "rl_hnfb": ("planning.learner:BinaryTreePlanner", "hnfp.paper:PaperHnfb"),
    "fixed": ("fixed:Fixed",),
    "fql": ("fql:Fql",),
    "caql": ("caql:Caql",),
    "q_table": ("q_table:QTable",),
    "q_kohon": ("q_kohon:QKohon",),
    "tile_sarsa": ("tile_sarsa:TileSarsa",),
    "random": ("fixed:Random",),
}


def learner_class(name: str, preset: str) -> type[Learner]:
    classes = LEARNERS[check_name("learner", name, LEARNERS)]
    chosen = classes[PRESETS.index(check_name("preset", preset, PRESETS)) % len(classes)]
    return cast(type[Learner], resolve_name(f"{__name__}.{chosen}"))
