"""Tables as Markdown, as CSV and for a terminal."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

Rows = Iterable[Sequence[object]]


def markdown(header: Sequence[str], rows: Rows) -> str:
    lines = [header, ["---"] * len(header), *rows]
    escaped = ((str(cell).replace("|", r"\|") for cell in line) for line in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in escaped)


def aligned(header: Sequence[str], rows: Rows, float_format: str = ".4g") -> str:
    lines = [header, *([_cell(value, float_format) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.rjust, line, widths)) for line in lines)


def csv_text(rows: Iterable[Mapping[str, object]]) -> str:
    """A row may lack columns. They stand in the order of the fullest."""
    rows, text = list(rows), io.StringIO()
    columns = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _cell(value: object, float_format: str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else format(value, float_format * isinstance(value, float))


def _inert(value: object) -> object:
    """Keep a spreadsheet from taking text for a formula."""
    if isinstance(value, str) and re.match(r"[=+@\t\r]|-(?![\d.eE-]+$)", value):
        return f"'{value}"
    return value
