"""The pieces of a line of rule text: its parts between keywords, its names and its numbers."""

import difflib
import functools
import re
from collections.abc import Mapping
from typing import TypeVar

from dfql_ros.documents import as_number
from dfql_ros.errors import InputError, check_name
from dfql_ros.fuzzy.words import BETWEEN, LETTER, key, quoted

MAX_MAGNITUDE = 1e30

T = TypeVar("T")


def split(text: str, keyword: str) -> list[str]:
    """Return the parts of `text` on either side of a keyword, in whichever case it is typed."""
    # Underscores mean spaces in a name, and hide its `and` from the split.
    hidden = BETWEEN.sub(r"\1_\2_\3", text) if keyword == "and" else text
    return _pattern(keyword).split(hidden)


@functools.cache
def _pattern(keyword: str) -> re.Pattern[str]:
    return re.compile(f"(?<!{LETTER}){keyword}(?!{LETTER})", re.IGNORECASE)


def first_word(text: str) -> tuple[str, str]:
    """Return the first word, and all that follows it."""
    found = re.search(f"{LETTER}+", text)
    return (found[0], text[found.end() :]) if found else ("", "")


def find(kind: str, text: str, known: Mapping[str, T]) -> T:
    """Return what a name stands for, or refuse it with the nearest that are known."""
    name = key(text)
    if name not in known and len(known) > 20:  # too many to list in a line
        nearest = difflib.get_close_matches(name[:100], known, n=5, cutoff=0)
        raise InputError(f"unknown {kind} {quoted(text)}; the nearest are: {', '.join(nearest)}")
    return known[check_name(kind, name, known)]


def read_number(word: str) -> float:
    if abs(value := as_number(word)) > MAX_MAGNITUDE:
        raise InputError(f"{value:g} is larger than the limit of {MAX_MAGNITUDE:g}")
    return value
