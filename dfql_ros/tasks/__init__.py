"""Robot behaviours and the classic control tasks: observations, rewards and reflexes."""

import os
import re
import sys
from pkgutil import resolve_name
from typing import cast

from dfql_ros.errors import InputError, check_name, located
from dfql_ros.tasks import checks
from dfql_ros.tasks.behaviour import Behaviour
from dfql_ros.tasks.classic import ClassicEnv

__all__ = ["BEHAVIOURS", "CLASSIC_TASKS", "Behaviour", "names_module", "task_class"]

TaskClass = type[Behaviour] | type[ClassicEnv]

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


def task_class(name: str) -> TaskClass:
    """Return a shipped task by its name, or a user's as `package.module:Class`."""
    if not names_module(name):
        shipped = BEHAVIOURS | CLASSIC_TASKS
        forms = [
            f"gym:{name}" if re.search(r"-v\d+$", name) else "gym:ENV_ID",
            "package.module:Class",
        ]
        check_name("task", name, [*shipped, *forms])
        return cast(TaskClass, resolve_name(f"{__name__}.{shipped[name]}"))
    if os.curdir not in sys.path:
        sys.path.append(os.curdir)  # as `python -m` would find it
    try:
        task = resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"task '{name}' cannot be imported: {error}") from None
    except Exception as error:
        raise InputError(f"task '{name}' cannot be imported: {checks.describe(error)}") from error
    if not (isinstance(task, type) and issubclass(task, Behaviour)):
        raise InputError(f"task '{name}' is not a subclass of dfql_ros.tasks.Behaviour")
    with located(f"task '{name}'"):
        checks.check_class(task)
    return task
