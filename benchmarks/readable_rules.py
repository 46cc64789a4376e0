"""What pruning costs a controller: the figures of docs/rules.md."""

import argparse
import time
from statistics import mean

from dfql_ros.experiments.pruning import prune
from dfql_ros.training.rule_file import RuleFile
from dfql_ros.training.run import evaluate, train

#: For each task, the episodes to score.
TASKS = {"wall_following": 10, "mountain_car": 300}


def score(controller: RuleFile, seed: int) -> float:
    """Return the mean reward in episodes that neither learning nor pruning has seen."""
    run = evaluate(controller, {"seed": 10_000 + seed}, episodes=TASKS[controller.task])
    return float(mean(episode["reward"] for episode in run.log.episodes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("--learner", default="dfql")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--steps", type=int, default=5000)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(1000, 1003))
    arguments = parser.parse_args()
    values = {"behaviour": arguments.task, "learner": arguments.learner, "preset": arguments.preset}
    print("seed  rules   score  pruned rules   score  CPU s")
    for seed in arguments.seeds:
        full = train(values | {"seed": seed}, arguments.steps).controller()
        started = time.process_time()
        pruned = prune(full, {}).controller
        seconds = time.process_time() - started
        print(
            f"{seed:4} {len(full.rule_base):6} {score(full, seed):7.1f}"
            f" {len(pruned.rule_base):13} {score(pruned, seed):7.1f} {seconds:6.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
