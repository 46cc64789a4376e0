"""An arena and a robot as the text of a Webots world."""

from collections.abc import Iterator

from dfql_ros.robots.arena import Arena
from dfql_ros.robots.profile import Profile
from dfql_ros.robots.webots.models import model_of

RELEASE = "R2025a"
#: The physics step, ms. Every period is rounded up to a multiple of it.
TIME_STEP = 10

# Webots' infrared sensors see less far on anything but a smooth surface that is fully red.
_WHITE = "PBRAppearance { baseColor 1 1 1 roughness 0 metalness 0 }"
_GREY = "PBRAppearance { baseColor 0.3 0.33 0.36 roughness 1 metalness 0 }"


def world_text(profile: Profile, arena: Arena, seed: int = 0, release: str = RELEASE) -> str:
    """Return a world whose robot waits for an extern controller. `release` is that of Webots."""
    model, name = model_of(profile), profile.body.webots
    projects = f"https://raw.githubusercontent.com/cyberbotics/webots/{release}/projects"
    low, high = arena.bounds
    middle, size = (low + high) / 2, (high - low) * 1.1
    centre = f"{middle.real:.6f} {middle.imag:.6f}"
    floor = f"Plane {{ size {size.real:.6f} {size.imag:.6f} }}"
    x, y, heading = arena.start
    friction = " ".join(
        f'ContactProperties {{ material1 "{material}" coulombFriction [ {value} ] }}'
        for material, value in model.friction
    )
    lines = [
        f"#VRML_SIM {release} utf8",
        f'EXTERNPROTO "{projects}/robots/{model.folder}/protos/{name}.proto"',
        # A negative seed would ask for a different run each time.
        f"WorldInfo {{ basicTimeStep {TIME_STEP} randomSeed {seed % 2**31}",
        f"  contactProperties [ {friction} ] }}",
        "Viewpoint { orientation -0.57735 0.57735 0.57735 2.0944 "
        f"position {centre} {2 * abs(size):.6f} }}",
        "Background { skyColor [ 0.7 0.75 0.8 ] }",
        "DirectionalLight { direction 0.3 0.5 -1 intensity 2 }",
        _solid("floor", f"translation {centre} 0", floor, _GREY),
        *_walls(arena, height=2 * model.radius, thickness=model.radius / 10),
        f'{name} {{ name "dfql" translation {x:.6f} {y:.6f} 0 rotation 0 0 1 {heading:.6f} '
        f'controller "<extern>" {model.fields}supervisor TRUE }}',
    ]
    return "\n".join(lines) + "\n"


def _walls(arena: Arena, height: float, thickness: float) -> Iterator[str]:
    for name, (x, y, heading), length in arena.wall_boxes(thickness):
        yield _solid(
            f"wall {name}",
            f"translation {x:.6f} {y:.6f} {height / 2:.6f} rotation 0 0 1 {heading:.6f}",
            f"Box {{ size {length:.6f} {thickness:.6f} {height:.6f} }}",
            _WHITE,
        )


def _solid(name: str, place: str, geometry: str, appearance: str) -> str:
    # Infrared rays meet the shape, and the robot meets the bounding object.
    return (
        f'Solid {{ name "{name}" {place}\n'
        f"  children [ Shape {{ appearance {appearance} geometry {geometry} }} ]\n"
        f"  boundingObject {geometry} }}"
    )
