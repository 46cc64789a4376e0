"""Turning a rule file into the plain data that inspection works from."""

from dataclasses import replace
from typing import Any

from dfql_ros.files import shipped
from dfql_ros.inspection.record import Record, Scene
from dfql_ros.robots.arena import parse_arena
from dfql_ros.robots.profile import parse_profile
from dfql_ros.spaces import Floats
from dfql_ros.tasks import BEHAVIOURS, task_class
from dfql_ros.training.episode_log import EpisodeLog
from dfql_ros.training.rule_file import RuleFile


def record_of(saved: RuleFile, snapshot: dict[str, Any] | None = None) -> Record:
    """Return the record of a rule file, or of a controller and an episode log's snapshot."""
    log = EpisodeLog(saved.rule_base.spaces)
    with saved.reading():
        if snapshot or saved.resume:
            log.restore(snapshot or saved.state("log"))
        return Record(
            saved.rule_base,
            saved.parameters,
            _stated_range(saved),
            _scene(saved, log) if saved.documents else None,
            log.steps,
            log.finished,
            log.current,
            log.observations.rows(),
            log.trail.rows(),
            log.decisions.rows(),
            log.exploring.rows()[:, 0] > 0,
        )


def _stated_range(saved: RuleFile) -> Floats:
    spaces = saved.rule_base.spaces
    # A rule file never causes an import, so only a shipped behaviour can be asked.
    stated = getattr(task_class(saved.task), "inputs", ()) if saved.task in BEHAVIOURS else ()
    if len(stated) == len(spaces.inputs):
        spaces = replace(spaces, inputs=tuple(stated))
    return spaces.input_range


def _scene(saved: RuleFile, log: EpisodeLog) -> Scene:
    profile = parse_profile(saved.parameters["robot"], saved.documents["robot"])
    arena = parse_arena(saved.parameters["arena"], saved.documents["arena"], profile)
    # A shipped arena says nothing of the room that a real robot is in.
    real = any(episode["contacts"] is None for episode in log.episodes[-1:])
    polygons = () if real and arena.name in shipped("arena") else arena.polygons
    origins, directions = (part[:, 0] for part in profile.rays)
    rims = origins + directions * profile.insets
    return Scene(polygons, arena.goal, profile.body.radius, profile.body.reach, rims, directions)
