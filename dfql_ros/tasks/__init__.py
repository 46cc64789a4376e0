"""Robot behaviours and the classic control tasks: observations, rewards and reflexes."""

import os
import re
import sys
from collections.abc import Collection
from pkgutil import resolve_name

from dfql_ros.errors import InputError, check_name
from dfql_ros.parameters import settings_class
from dfql_ros.spaces import Variable
from dfql_ros.tasks.behaviour import Behaviour, BehaviourSettings
from dfql_ros.tasks.checks import describe
from dfql_ros.tasks.classic import ClassicEnv

__all__ = ["BEHAVIOURS", "CLASSIC_TASKS", "Behaviour", "names_module", "task_class"]

BEHAVIOURS = {
    "wall_following": "wall_following:WallFollowing",
    "obstacle_avoidance": "obstacle_avoidance:ObstacleAvoidance",
    "optimum_path": "optimum_path:OptimumPath",
    "goal_seeking": "goal_seeking:GoalSeeking",
}
CLASSIC_TASKS = {
    "mountain_car": "mountain_car:MountainCar",
    "cart_centering": "cart_centering:CartCentering",
    "inverted_pendulum": "inverted_pendulum:InvertedPendulum",
}


def names_module(task: str) -> bool:
    """Whether running a task imports a module that its name gives."""
    return ":" in task.removeprefix("gym:")


def task_class(name: str) -> type[Behaviour] | type[ClassicEnv]:
    """Return a shipped task by its name, or a user's as `package.module:Class`."""
    if not names_module(name):
        shipped = BEHAVIOURS | CLASSIC_TASKS
        forms = [
            f"gym:{name}" if re.search(r"-v\d+$", name) else "gym:ENV_ID",
            "package.module:Class",
        ]
        check_name("task", name, [*shipped, *forms])
        name = f"{__name__}.{shipped[name]}"
    elif os.curdir not in sys.path:
        sys.path.append(os.curdir)  # as `python -m` would find it
    try:
        task = resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"task '{name}' cannot be imported: {error}") from None
    except Exception as error:
        raise InputError(f"task '{name}' cannot be imported: {describe(error)}") from error
    if not (isinstance(task, type) and issubclass(task, Behaviour | ClassicEnv)):
        raise InputError(f"task '{name}' is not a subclass of dfql_ros.tasks.Behaviour")
    if missing := sorted(task.__abstractmethods__):
        raise InputError(f"task '{name}' must define {' and '.join(missing)}")
    if issubclass(task, Behaviour):
        for kind in ("inputs", "outputs"):
            items = getattr(task, kind, None)
            if not (isinstance(items, Collection) and all(isinstance(i, Variable) for i in items)):
                raise InputError(f"task '{name}' must define `{kind}` as a sequence of Variable")
        if not issubclass(settings_class(task), BehaviourSettings):
            raise InputError(f"task '{name}' must annotate `settings` with a BehaviourSettings")
    return task
