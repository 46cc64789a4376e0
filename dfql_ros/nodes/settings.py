"""The parameters that only the nodes have."""

from dataclasses import dataclass

from dfql_ros.inspection.settings import InspectorSettings
from dfql_ros.parameters import parameters_of, setting
from dfql_ros.robots.external import ExternalSettings
from dfql_ros.training.saver import SaveSettings


@dataclass
class SharedSettings:
    rules: str = setting(
        "",
        "The rule file to resume from and save to; empty is one in the ROS home for each "
        "namespace, behaviour, learner and preset.",
    )
    enable_stamped_cmd_vel: bool = setting(
        False, "Velocities are TwistStamped, not Twist. Unless it is set, an external base decides."
    )


@dataclass
class BridgeSettings:
    speed: float = setting(
        1.0, "Simulated seconds per second, at most; 0 is lockstep, as fast as possible.", 0, 1000
    )


@dataclass
class LearnerSettings:
    save_to: str = setting("", "Save to this new file, and leave `rules` as it is.")
    steps: int = setting(0, "Save and exit after so many control steps; 0 is never.", 0, 10**12)
    pose_topic: str = setting("", "An Odometry topic to take the pose from; empty is the frames.")


@dataclass
class GraphSettings:
    namespace: str = setting("", "The namespace of all the nodes.")
    params_file: str = setting("", "A ROS parameter file, which arguments override.")
    use_sim_time: bool = setting(False, "Stamps go by /clock, and so do an external robot's steps.")
    nodes: str = setting("bridge,learner,inspector", "The nodes to start on this computer.")
    rviz: bool = setting(False, "Start RViz too.")


#: ROS gives every node these, so `ros2 param dump` writes them.
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service")
#: The settings of each node, by its name, beside those of a run.
NODE_SETTINGS: dict[str, tuple[type, ...]] = {
    "bridge": (SharedSettings, BridgeSettings, ExternalSettings),
    "learner": (SharedSettings, LearnerSettings, SaveSettings),
    "inspector": (InspectorSettings,),
}
NODE_PARAMETERS = parameters_of(*(kind for kinds in NODE_SETTINGS.values() for kind in kinds))
#: What a parameter file may hold beside the parameters of a run.
NODE_PARAMETER_NAMES = (*NODE_PARAMETERS, *ROS_PARAMETERS)
