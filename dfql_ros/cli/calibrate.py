"""`dfql calibrate`: measure a real robot's infrared sensors, and write its profile."""

import argparse
from contextlib import closing
from functools import partial

import yaml
from tqdm import tqdm

from dfql_ros.files import check_generated, stamped, write_generated
from dfql_ros.parameters import parameters_of
from dfql_ros.robots.khepera.calibration import calibrate, calibrated_document
from dfql_ros.robots.khepera.driver import KheperaDriver
from dfql_ros.robots.profile import load_profile
from dfql_ros.robots.safety import SafetyFilter
from dfql_ros.signals import on_interruption
from dfql_ros.training.config import Setup

HEADER = """\
# Measured by `dfql calibrate`. Metres, seconds and radians; x is forward and y is left.
# `calibration` has a curve for each sensor: the distance from the rim, and counts.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    port = parameters_of(Setup)["port"]
    parser.add_argument("--robot", required=True, help="The profile to start from.")
    parser.add_argument("--port", default=port.default, help=port.description)
    parser.add_argument("--out", required=True, metavar="FILE", help="The profile to write.")
    parser.epilog = (
        "First put the robot with its front touching a flat wall of the arena, with nothing else "
        "within three times its sensors' reach. It backs away and turns, for a few minutes."
    )


def run(arguments: argparse.Namespace) -> None:
    profile = load_profile(arguments.robot)
    check_generated(arguments.out)  # now, and not after the measuring
    with on_interruption(), closing(SafetyFilter(KheperaDriver(profile, arguments.port))) as robot:
        curves = calibrate(robot, partial(tqdm, unit="gap"))
    document = calibrated_document(profile, curves)
    text = yaml.safe_dump(document, sort_keys=False, default_flow_style=None)
    write_generated(arguments.out, stamped(HEADER + text, "# {}"))
    print("sensor  nearest count  farthest count  sees up to")
    for sensor, curve in enumerate(curves):
        print(f"{sensor:6} {curve[0, 1]:14.0f} {curve[-1, 1]:15.0f} {curve[-1, 0] * 1000:8.0f} mm")
    print(f"wrote {arguments.out}; name it as the `robot` from now on")
