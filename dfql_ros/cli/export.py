"""`dfql export`: write the controller as FuzzyLite's FLL, a C header or an Arduino sketch."""

import argparse

from dfql_ros.cli.derived import add_file, read_file, task_values
from dfql_ros.errors import InputError
from dfql_ros.files import stamped, write_generated
from dfql_ros.inspection.export_c import export_c
from dfql_ros.inspection.export_fll import export_fll

#: Each with the form of a comment in it.
FORMATS = {"fll": (export_fll, "# {}"), "c": (export_c, "/* {} */")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file(parser)
    parser.add_argument(
        "--out", metavar="PATH", help="A file, by default standard output; or a sketch's folder."
    )
    parser.add_argument("--format", required=True, choices=[*FORMATS, "arduino"], type=str.lower)
    parser.add_argument(
        "--name", default="dfql", help="The engine's name, or the prefix of the names in C."
    )
    parser.add_argument("--robot", help="A sketch's robot profile; by default, the rule file's.")


def run(arguments: argparse.Namespace) -> None:
    if arguments.format == "arduino":
        _write_sketch(arguments)
        return
    if arguments.robot:
        raise InputError("--robot: only a sketch is made for a robot")
    export, comment = FORMATS[arguments.format]
    rule_base = read_file(arguments, needs_rules=True).rule_base
    text = stamped(export(rule_base, arguments.name), comment)
    if arguments.out:
        write_generated(arguments.out, text)
    else:
        print(text, end="")


def _write_sketch(arguments: argparse.Namespace) -> None:
    # Imported here, so that the other formats do not wait for the robots and the tasks.
    from dfql_ros.firmware.sketch import check_task, write_sketch
    from dfql_ros.training.config import resolve_env, robot_of
    from dfql_ros.training.make import make_behaviour

    if not arguments.out:
        raise InputError("a sketch has several files, so it needs --out FOLDER")
    if arguments.robot:
        arguments.p = [*arguments.p, f"robot:={arguments.robot}"]
    saved, values = read_file(arguments, needs_rules=True), task_values(arguments)
    check_task(task := values.get("behaviour", saved.task))
    config = resolve_env(values, saved)
    behaviour, safety = make_behaviour(config), robot_of(config).safety
    main = write_sketch(arguments.out, saved.rule_base, task, behaviour, safety)
    print(f"wrote the sketch; read_sensors and drive_wheels are yours to fill in, in {main}")
