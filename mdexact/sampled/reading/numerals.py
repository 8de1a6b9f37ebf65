"""Numbers as data files spell them, and the spellings of a missing value."""

import re
import unicodedata
from collections.abc import Iterable

from mdexact.errors import InputError

MISSING = frozenset(
    spelling
    for word in ("NA", "N/A", "#N/A", "#NA", "<NA>", "N.A.", "NaN", "-NaN", "Null", "None")
    for spelling in (word, word.lower(), word.upper())
) | {"", ".", "..", "-", "--", "–", "—", "?", "missing"}


def _pattern(decimal: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{other} '’])\d{{3}}(?:(?P=mark)\d{{3}})*"
    digits = rf"(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return re.compile(rf"[+-]?(?:{digits}(?:e[+-]?\d+)?|inf|infinity)", re.IGNORECASE | re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {
    ".": str.maketrans("", "", ", '’"),
    ",": str.maketrans(",", ".", ". '’"),
}


def tidy(cell: str) -> str:
    """A cell with plain spaces, digits and minus signs. Superscripts stay as they are."""
    if not cell.isascii() and not re.search("[²³¹⁰-₉]", cell):
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    return cell.strip()


def is_number(cell: str) -> bool:
    """Whether a tidy cell is a number under either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in _PATTERNS.values())


def to_number(cell: str, decimal: str) -> float | None:
    """The value of a tidy cell: NaN if it is missing, None if it is text."""
    if cell in MISSING:
        return float("nan")
    return float(cell.translate(_PLAIN[decimal])) if _PATTERNS[decimal].fullmatch(cell) else None


def evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most of these tidy cells need, if any cell needs one."""
    votes = {".": 0, ",": 0}
    for cell in cells:
        fitting = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(cell)]
        if len(fitting) == 1:
            votes[fitting[0]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def ambiguous_mark(cell: str, column: str, line: int) -> InputError:
    mark = "," if "," in cell else "."
    return InputError(
        f"In column {column!r}, line {line}, the {mark!r} of {cell} may mark decimals or "
        "thousands. Name the decimal mark: --decimal , or --decimal . (decimal= in Python)."
    )
