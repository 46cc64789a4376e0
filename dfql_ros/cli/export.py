"""`dfql export`: write the controller as FuzzyLite's FLL or as a C header."""

import argparse

from dfql_ros.cli.derived import add_file, read_file
from dfql_ros.files import stamped, write_generated
from dfql_ros.inspection.export_c import export_c
from dfql_ros.inspection.export_fll import export_fll

#: Each with the form of a comment in it.
FORMATS = {"fll": (export_fll, "# {}"), "c": (export_c, "/* {} */")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file(parser)
    parser.add_argument(
        "--out", metavar="FILE", help="Where to write; by default, standard output."
    )
    parser.add_argument("--format", required=True, choices=FORMATS, type=str.lower)
    parser.add_argument(
        "--name", default="dfql", help="The engine's name, or the prefix of the names in C."
    )


def run(arguments: argparse.Namespace) -> None:
    export, comment = FORMATS[arguments.format]
    text = stamped(
        export(read_file(arguments, needs_rules=True).rule_base, arguments.name), comment
    )
    if arguments.out:
        write_generated(arguments.out, text)
    else:
        print(text, end="")
