"""`dfql report`: write a self-contained HTML page on a rule file."""

import argparse

from dfql_ros.cli.derived import add_file, read_file
from dfql_ros.experiments.records import record_of
from dfql_ros.files import stamped, user_path, write_generated
from dfql_ros.inspection.diagnosis import summary
from dfql_ros.inspection.report import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file(parser)
    parser.add_argument(
        "--out", metavar="FILE", help="Where to write; by default, FILE with the suffix .html."
    )


def run(arguments: argparse.Namespace) -> None:
    record = record_of(read_file(arguments))
    out = arguments.out or user_path(arguments.file).with_suffix(".html")
    write_generated(out, stamped(report(record), "<!-- {} -->"))
    if record.steps:
        print(summary(record))
    print(f"wrote {out}")
