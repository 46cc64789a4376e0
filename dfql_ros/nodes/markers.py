"""RViz markers for the arena, the trail, the robot and the strongest rule."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from dfql_ros.inspection.drawings import circle
from dfql_ros.inspection.record import Points
from dfql_ros.inspection.watch import Watch
from dfql_ros.nodes.messages import pose_message
from dfql_ros.robots.geometry import Pose

WHITE, BLUE, ORANGE, GREEN = (0.9, 0.9, 0.9), (0.4, 0.65, 1.0), (1.0, 0.6, 0.3), (0.3, 0.8, 0.55)
TRAIL_STEPS = 500


def markers(watch: Watch, odom_frame: str) -> MarkerArray | None:
    """Draw in the odometry's frame, so that the markers line up with the robot's other topics."""
    if not (current := watch.current()):
        return None
    record, step = current
    scene, pose = record.scene, Pose(*step.pose)
    assert scene is not None
    arena = Pose(*step.odometry).compose(pose.inverse())

    def marker(name: str, kind: int, colour: tuple[float, ...], at: Pose, **fields: Any) -> Marker:
        red, green, blue = colour
        made = Marker(ns=name, type=kind, pose=pose_message(at), **fields)
        made.header.frame_id = odom_frame
        made.color = ColorRGBA(r=red, g=green, b=blue, a=1.0)
        return made

    def lines(name: str, colour: tuple[float, ...], strokes: Iterable[Points]) -> Marker:
        ends = [end for stroke in strokes for end in np.repeat(stroke, 2)[1:-1].tolist()]
        points = [Point(x=end.real, y=end.imag) for end in ends]
        made = marker(name, Marker.LINE_LIST, colour, arena, points=points)
        made.action = Marker.ADD if points else Marker.DELETE
        made.scale.x = scene.radius / 8
        return made

    body = circle(0j, scene.radius) * np.exp(1j * pose.heading) + pose.position
    goals = [circle(complex(*step.goal), scene.radius / 2)] if step.goal else []
    drawn = [
        lines("arena", WHITE, (np.append(polygon, polygon[0]) for polygon in scene.polygons)),
        lines("trail", BLUE, scene.strokes(record.trail[-TRAIL_STEPS:])),
        lines("robot", BLUE, [np.append(body, pose.position)]),
        lines("rays", ORANGE, np.column_stack(scene.rays(step.pose, step.proximity))),
        lines("goal", GREEN, goals),
    ]
    if rules := watch.strongest():
        text = f"{rules[0].text} ({rules[0].share:.0%})"
        text = text.replace(" AND ", "\nAND ").replace(" THEN ", "\nTHEN ")
        label = marker("rule", Marker.TEXT_VIEW_FACING, WHITE, Pose(*step.odometry), text=text)
        label.scale.z, label.pose.position.z = 0.6 * scene.radius, 4 * scene.radius
        drawn.append(label)
    return MarkerArray(markers=drawn)
