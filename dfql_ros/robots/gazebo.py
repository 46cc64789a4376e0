"""An arena and a lidar robot as the text of a Gazebo world."""

import math

from dfql_ros.errors import InputError
from dfql_ros.robots.arena import Arena
from dfql_ros.robots.profile import METRIC_COUNT, Profile

#: The physics step, s.
TIME_STEP = 0.01
_SYSTEMS = {
    "physics": "Physics",
    "user-commands": "UserCommands",
    "scene-broadcaster": "SceneBroadcaster",
    "sensors": "Sensors",
}


def world_text(profile: Profile, arena: Arena, real_time_factor: float = 1.0) -> str:
    """Return a world named `dfql`, in SDF. It needs no model from elsewhere.

    Its Gazebo topics are `/cmd_vel`, `/scan` and `/odom`, and `/truth` for the true pose.
    """
    radius = profile.body.radius
    walls = (
        _shape(
            f"wall_{name}",
            f"<box><size>{length:.6f} {radius / 5:.6f} {3 * radius:.6f}</size></box>",
            f"{middle.x:.6f} {middle.y:.6f} {1.5 * radius:.6f} 0 0 {middle.heading:.6f}",
        )
        for name, middle, length in arena.wall_boxes(radius / 5)
    )
    floor = _shape("floor", "<plane><normal>0 0 1</normal><size>200 200</size></plane>")
    return "\n".join(
        [
            '<sdf version="1.9"><world name="dfql">',
            f'<physics name="physics" type="dart"><max_step_size>{TIME_STEP}</max_step_size>',
            f"<real_time_factor>{real_time_factor}</real_time_factor></physics>",
            *(_plugin(file, name) for file, name in _SYSTEMS.items()),
            '<light name="sun" type="directional"><direction>0.3 0.5 -1</direction></light>',
            '<model name="arena"><static>true</static><link name="arena">',
            floor,
            *walls,
            "</link></model>",
            _robot(profile, arena),
            "</world></sdf>\n",
        ]
    )


def _robot(profile: Profile, arena: Arena) -> str:
    """A disc on two wheels and two skids, with its lidar above."""
    body, lidar, (x, y, heading) = profile.body, profile.lidar, arena.start
    if not lidar:
        raise InputError(f"{profile.name} has no lidar, and a robot in Gazebo needs one")
    wheel = min(body.radius / 3, max(body.wheel_radius, body.radius / 5))
    ball = f"<sphere><radius>{wheel}</radius></sphere>"
    disc = f"<cylinder><radius>{body.radius}</radius><length>{wheel}</length></cylinder>"
    limits = {"linear": body.acceleration, "angular": body.turn_acceleration}
    return f"""<model name="robot"><pose>{x} {y} {wheel} 0 0 {heading}</pose>
<link name="base_link">{_inertia(1.0, body.radius)}
{_shape("body", disc, f"0 0 {wheel / 2} 0 0 0")}
{_shape("front_skid", ball, f"{body.radius - 1.1 * wheel} 0 0.0005 0 0 0", friction=0.0)}
{_shape("rear_skid", ball, f"{1.1 * wheel - body.radius} 0 0.0005 0 0 0", friction=0.0)}
<sensor name="lidar" type="gpu_lidar">
<pose>{lidar.x} {lidar.y} {2 * wheel} {math.pi * lidar.upside_down} 0 {lidar.heading}</pose>
<topic>scan</topic><update_rate>{body.sensor_rate}</update_rate><always_on>true</always_on>
<lidar><scan><horizontal><samples>{lidar.beams}</samples><min_angle>{-math.pi}</min_angle>
<max_angle>{math.pi - math.tau / lidar.beams}</max_angle></horizontal></scan>
<range><min>{lidar.range_min}</min><max>{lidar.range_max}</max></range>
<noise><type>gaussian</type><stddev>{body.noise * METRIC_COUNT}</stddev></noise></lidar>
</sensor></link>
{_wheel("left", body.wheel_base / 2, ball, wheel)}
{_wheel("right", -body.wheel_base / 2, ball, wheel)}
{_drive(body.wheel_base, wheel, limits)}
{_plugin("odometry-publisher", "OdometryPublisher", odom_topic="truth", tf_topic="truth_tf")}
</model>"""


def _wheel(side: str, y: float, geometry: str, radius: float) -> str:
    return f"""<link name="{side}_wheel"><pose>0 {y} 0 0 0 0</pose>{_inertia(0.2, radius)}
{_shape("tyre", geometry)}</link>
<joint name="{side}" type="revolute"><parent>base_link</parent><child>{side}_wheel</child>
<axis><xyz>0 1 0</xyz></axis></joint>"""


def _drive(wheel_base: float, wheel_radius: float, limits: dict[str, float]) -> str:
    stated = {
        f"{end}_{kind}_acceleration": sign * limit
        for kind, limit in limits.items()
        for end, sign in (("max", 1), ("min", -1))
        if limit
    }
    return _plugin(
        "diff-drive",
        "DiffDrive",
        left_joint="left",
        right_joint="right",
        wheel_separation=wheel_base,
        wheel_radius=wheel_radius,
        topic="cmd_vel",
        odom_topic="odom",
        odom_publish_frequency=25,
        **stated,
    )


def _plugin(file: str, name: str, **settings: object) -> str:
    return (
        f'<plugin filename="gz-sim-{file}-system" name="gz::sim::systems::{name}">'
        f"{_tags(**settings)}</plugin>"
    )


def _inertia(mass: float, radius: float) -> str:
    moments = _tags(**dict.fromkeys(("ixx", "iyy", "izz"), mass * radius**2 / 2))
    return _tags(inertial=_tags(mass=mass, inertia=moments))


def _shape(name: str, geometry: str, pose: str = "0 0 0 0 0 0", friction: float = 1.0) -> str:
    """The lidar meets the visual, and the robot the collision."""
    placed = _tags(pose=pose, geometry=geometry)
    surface = _tags(surface=_tags(friction=_tags(ode=_tags(mu=friction, mu2=friction))))
    return (
        f'<visual name="{name}_visual">{placed}</visual>'
        f'<collision name="{name}">{placed}{surface}</collision>'
    )


def _tags(**contents: object) -> str:
    return "".join(f"<{tag}>{content}</{tag}>" for tag, content in contents.items())
