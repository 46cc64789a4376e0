"""How names and numbers are spelled in the rule language."""

import math
import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Iterable

KEYWORDS = frozenset({"if", "is", "and", "then", "votes", "anything"})
#: A character of a word or a number. The rest are only for the eye.
LETTER = r"[^\s,:;=()\[\]]"
NUMBER = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
#: The one place where `and` belongs to a name.
BETWEEN = re.compile(rf"\b(between\s+{NUMBER})\s+(and)\s+({NUMBER})(?!{LETTER})", re.IGNORECASE)


def tokens(text: str) -> list[str]:
    """Split text into its words and numbers."""
    return re.findall(f"{LETTER}+", text.replace("\N{MINUS SIGN}", "-"))


def key(name: str) -> str:
    """Return what is left of a name when case, spacing and underscores do not matter."""
    return "_".join(tokens(unicodedata.normalize("NFC", name).replace("_", " "))).casefold()


def quoted(text: str) -> str:
    return reprlib.repr(" ".join(text.split()))


def number(value: float, scale: float) -> str:
    """Write a number to about a thousandth of `scale`."""
    return f"{round(value, 2 - math.floor(math.log10(scale))) + 0.0:.12g}"


def exact(value: float) -> str:
    """Write a number in the shortest form that reads back equal."""
    return repr(float(value) + 0.0).removesuffix(".0")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def distinct(names: Iterable[str], pattern: str = "{}_{}") -> list[str]:
    """Number the repeats among names."""
    taken: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for name in names:
        candidate = name
        while key(candidate) in taken:
            repeats[key(name)] += 1
            candidate = pattern.format(name, repeats[key(name)] + 1)
        taken[key(candidate)] = candidate
    return list(taken.values())


def plain(name: str) -> str:
    """Return a variable's name as one word that the language cannot take for its own."""
    word = "_".join(map(_no_keyword, re.sub(r"[^\w.+/%°^-]+", " ", name).split()))
    return word if key(word) else "unnamed"


def as_spelled(name: str) -> str:
    """Return a set's name, changed only where the language would misread it."""
    if BETWEEN.fullmatch(name := " ".join(name.split())):
        return name
    visible = "".join(c if c.isprintable() and c != "#" else " " for c in name)
    spelled = re.sub(f"{LETTER}+", lambda word: _no_keyword(word[0]), visible).strip(" ,:;=")
    return " ".join(spelled.split()) if key(spelled) else "unnamed"


def _no_keyword(word: str) -> str:
    return f"{word}_" if word.casefold() in KEYWORDS else word
