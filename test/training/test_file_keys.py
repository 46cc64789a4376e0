"""The keys of a rule file are a format: no change to the code may alter them unnoticed.

A new key needs only its line in the fixture. One that goes, or changes its meaning, needs a
migration, or a new `state_version` of its learner. `python test/training/test_file_keys.py` prints
the keys as they are now.
"""

from pathlib import Path

from dfql_ros.learners import LEARNERS, PRESETS, learner_class
from dfql_ros.tasks import BEHAVIOURS, CLASSIC_TASKS
from dfql_ros.training.run import train

PINNED = Path(__file__).parents[1] / "fixtures" / "file_keys.txt"


def paths(value, prefix=""):
    if not isinstance(value, dict) or prefix.endswith("squares") or "@rule_base" in value:
        return {prefix}
    return {path for key in value for path in paths(value[key], f"{prefix}.{key}".lstrip("."))}


def keys():
    lines = set()
    for learner in LEARNERS:
        for preset in {learner_class(learner, each): each for each in PRESETS}.values():
            state = dict(train({"learner": learner, "preset": preset}, steps=1).capture().resume)
            own = state.pop("learner")
            lines |= paths(own["state"], f"{learner} {preset}, version {own['version']}: state")
    lines |= paths({key: state[key] for key in ("agent", "log")})
    for task in [*BEHAVIOURS, *CLASSIC_TASKS]:
        lines |= paths(train({"behaviour": task}, steps=1).capture().state("env"), "env")
    return sorted(lines)


def test_the_keys_of_a_rule_file_are_as_pinned():
    assert keys() == PINNED.read_text().splitlines()


if __name__ == "__main__":
    print(*keys(), sep="\n")
