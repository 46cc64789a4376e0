"""One run of a sweep: learn in simulation, then test with learning off."""

import hashlib
import json
import math
import statistics
from collections.abc import Mapping
from typing import Any

from dfql_ros.episodes import failure_rate
from dfql_ros.errors import InputError
from dfql_ros.experiments.sweep import digest, source_of
from dfql_ros.tasks import names_module
from dfql_ros.training.config import RunConfig, resolve
from dfql_ros.training.run import Run, evaluate

TEST_SEED_OFFSET = 1_000_000


def fingerprint(values: Mapping[str, Any]) -> str:
    """Return a digest of all that decides a run, down to the contents of the files it reads."""
    with Run(_config(values)) as run:
        config, prior = run.config, run.agent.learner.prior
    users = getattr(getattr(run.task, "env", None), "unwrapped", run.task)
    code = digest([source_of(type(users))]) if names_module(config.setup.behaviour) else ""
    parts = [config.parameters(), config.documents(), prior.to_data() if prior else None, code]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def train_and_test(
    values: Mapping[str, Any], inputs: str, steps: int | None, episodes: int | None, tests: int
) -> dict[str, Any]:
    """Return a run's measures, curve and controller. `inputs` is the caller's `fingerprint`."""
    if fingerprint({**values, "seed": 0}) != inputs:
        raise InputError("its files or defaults differ from those at the start of the sweep")
    with Run(_config(values)) as run:
        run.advance(steps, episodes)
    controller = run.controller()
    other_seed = (values["seed"] + TEST_SEED_OFFSET) % 2**32
    test = evaluate(controller, {"seed": other_seed}, episodes=tests)
    tested = test.log.finished
    successes = [episode["success"] for episode in tested]
    return {
        "measures": {
            "test_reward": statistics.fmean(episode["reward"] for episode in tested),
            "test_failure_rate": None if math.isnan(rate := failure_rate(tested)) else rate,
            "test_success": None if None in successes else statistics.fmean(successes),
            "test_coverage": test.coverage(),
            "steps": run.log.steps,
            "failures": sum(episode["failures"] for episode in run.log.episodes),
            "rules": run.agent.learner.rule_count,
            "seconds": run.seconds,
        },
        "curve": [[episode["steps"], episode["reward"]] for episode in run.log.finished],
        "controller": controller.to_text(),
    }


def _config(values: Mapping[str, Any]) -> RunConfig:
    config = resolve(values)
    if config.setup.backend != "sim":
        raise InputError(f"a sweep runs in simulation, not on backend {config.setup.backend}")
    return config
