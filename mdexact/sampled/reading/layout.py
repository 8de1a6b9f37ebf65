"""Where the table of a data file starts, and what separates its cells. Lines count from 1."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import mode

from mdexact.errors import InputError
from mdexact.sampled.reading.numerals import MISSING, is_number, tidy

HEAD_LINES = 400
"""The layout is read from so many lines, so a title may take up to half as many."""
SEPARATORS = ("\t", ";", "|", ",", " ")
"""A space stands for any run of blanks."""
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_FORMULA = re.compile(r"'*[=+\-@]")
_UNIT = re.compile(r"\(.*\)|\[.*\]|-?")
_SAY_WHICH = (
    "Give the line of the names with --header LINE, or --header 0 if there is none "
    "(header= in Python)."
)

Rows = dict[int, list[str]]


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    """One for each column; empty where the header gives none."""
    rows: Rows
    """The tidy cells of the first lines of data, by line."""
    notes: list[str]
    has_header: bool

    @property
    def first_line(self) -> int:
        return min(self.rows)


def records(lines: Iterable[str]) -> Iterator[str]:
    """The lines, with those that a quoted cell spans joined into one, as a spreadsheet has them."""
    remaining = iter(lines)
    for number, line in enumerate(remaining, 1):
        parts = [line]
        if line.count('"') % 2 and re.search(r'(^|[\s,;|])"([^"]|"")*$', line):
            while len(parts) == 1 or not parts[-1].count('"') % 2:
                parts.append(next(remaining, ""))
                if not parts[-1]:
                    raise InputError(f"Line {number} opens a quote that never closes. Remove it.")
        yield " ".join(part.rstrip("\n") for part in parts)


def split(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    line = line.strip().replace("\t", " ") if separator == " " else line
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def header_line(names: Sequence[str]) -> str:
    """A CSV header that spreadsheets show as text, and that reads back as these names."""
    guarded = ["'" * bool(_FORMULA.match(name)) + name for name in names]
    if all(name.isidentifier() and name not in MISSING and not is_number(name) for name in guarded):
        return ",".join(guarded)
    return ",".join('"' + name.replace('"', '""') + '"' for name in guarded)


def find_layout(lines: Sequence[str], separator: str | None, header: int | None) -> Layout:
    """The layout of a file that starts with these lines. None asks for detection."""
    if not any(line.strip() for line in lines):
        raise InputError("The file is empty.")
    separator = _given_separator(separator) if separator is not None else _separator(lines)
    rows = _rows(lines, separator)
    body = _later_half(list(rows.values()))
    width = mode(map(len, body)) if body else 0
    numeric = [k for k in range(width) if mostly_numbers([r[k] for r in body if k < len(r)])]
    if not numeric or (header and header >= max(rows)):
        raise InputError(
            "The file has no rows of numbers below its header. Each column should hold one "
            "series, as plain numbers. If it does, give --separator and --header."
        )
    if header is None:
        header = _find_header(lines, rows, numeric, width, separator)
    elif header and header not in rows:
        raise InputError(f"Line {header} is empty, so it is no header. {_SAY_WHICH}")

    below = [line for line in rows if line > header]
    first = next((line for line in below if _has_number(rows[line], numeric, width)), below[0])
    notes = [] if header else ["There is no header, so columns are named y1, y2, ..."]
    if skipped := [line for line in rows if line < first and line != header]:
        listed = ", ".join(map(str, skipped)) if len(skipped) < 6 else f"{len(skipped)} lines"
        notes.append(f"The data start on line {first}. Lines skipped above them: {listed}.")
    data = {line: row for line, row in rows.items() if line >= first}
    names = _names(lines[header - 1], separator) if header else [""] * width
    if header and len(names) == width - 1 and all(row[-1] for row in body):
        names = ["", *names] if _labels_rows(body) else names
    for line, row in data.items():
        if any(row[len(names) :]):
            raise ragged(line, len(row), len(names))
    return Layout(separator, names, data, notes, bool(header))


def ragged(line: int, cells: int, width: int) -> InputError:
    remedy = (
        "Put quotes round cells that hold the separator, or check --separator and --header."
        if cells > width
        else "Remove the line if it is not data, or write NA for each missing value."
    )
    plural = "s" * (cells != 1)
    return InputError(f"Line {line} has {cells} cell{plural}, but the table has {width}. {remedy}")


def _given_separator(separator: str) -> str:
    separator = _NAMED_SEPARATORS.get(str(separator).lower(), str(separator))
    if len(separator) != 1 or separator in '"\r\n' or not separator.isascii():
        raise InputError(f"The separator is one character, 'tab' or 'space', not {separator!r}.")
    return separator


def _separator(lines: Sequence[str]) -> str:
    """The separator that yields the most numbers, and then the fewest other cells."""
    sample = _later_half([line for line in lines if line.strip(",;|\t ")])[:20]

    def score(separator: str) -> tuple[int, int]:
        cells = [cell for row in _rows(sample, separator).values() for cell in row]
        numbers = sum(map(is_number, cells))
        return numbers, numbers - sum(cell not in MISSING for cell in cells)

    used = [s for s in SEPARATORS if 2 * sum(s in line.strip(" ") for line in sample) > len(sample)]
    return max(used, key=score, default=",")


def _rows(lines: Sequence[str], separator: str) -> Rows:
    rows = {k: list(map(tidy, split(line, separator))) for k, line in enumerate(lines, 1)}
    return {line: row for line, row in rows.items() if any(row)}


def _later_half(items: list) -> list:
    return items[len(items) // 2 :]


def mostly_numbers(cells: list[str]) -> bool:
    return 2 * sum(map(is_number, cells)) > sum(cell not in MISSING for cell in cells)


def _has_number(row: list[str], numeric: list[int], width: int) -> bool:
    return len(row) >= width - 1 and any(is_number(row[k]) for k in numeric if k < len(row))


def _labels_rows(body: list[list[str]]) -> bool:
    """Whether the first cells are row names, for which R writes no heading."""
    labels = [row[0] for row in body]
    if all(label.isdecimal() for label in labels):
        return [int(label) - int(labels[0]) for label in labels] == list(range(len(labels)))
    return not any(map(is_number, labels)) and len(set(labels)) == len(labels)


def _names(line: str, separator: str) -> list[str]:
    names = [name.strip() for name in split(re.sub(r"^[#%] +", "", line), separator)]
    return [name[1:] if name[:1] == "'" and _FORMULA.match(name) else name for name in names]


def _find_header(
    lines: Sequence[str], rows: Rows, numeric: list[int], width: int, separator: str
) -> int:
    """The line that names the columns, or 0."""

    def full(row: list[str]) -> bool:
        numbers = sum(is_number(row[k]) for k in numeric if k < len(row))
        return len(row) >= width and 2 * numbers > len(numeric) and bool(row[numeric[-1]])

    top = min(rows)
    quoted = [line for line in rows if lines[line - 1].startswith('"')]
    if (
        quoted == [top]
        and len(rows[top]) == width
        and all(rows[top])
        and full(rows.get(top + 1, []))
    ):
        return top
    first = next((line for line, row in rows.items() if full(row)), max(rows))
    candidates: dict[int, int] = {}
    for line in (line for line in rows if line < first):
        names = [name for name in _names(lines[line - 1], separator) if name]
        words = [name for name in names if not is_number(tidy(name)) and name not in MISSING]
        if _has_number(rows[line], numeric, width) and (candidates or len(names) < width - 1):
            if max(candidates.values(), default=0) >= width - 1:
                break
        elif len(words) >= min(2, len(numeric)) or (words and len(names) >= width):
            candidates[line] = min(len(set(names)), width)
    if not candidates:
        return first if _is_numeric_header(rows, first) else 0
    best = [line for line, count in candidates.items() if count == max(candidates.values())]
    marks_of_a_header: list[Callable[[int], bool]] = [
        lambda line: not lines[line - 1].startswith("#"),
        lambda line: all(later in rows for later in range(line, first)),
        lambda line: not all(_UNIT.fullmatch(cell) for cell in rows[line]),
        lambda line: len(rows[line]) <= width,
        lambda line: (", " in lines[line - 1]) == (", " in lines[first - 1]),
    ]
    for has_mark in marks_of_a_header:
        best = list(filter(has_mark, best)) or best
    if len(best) > 1:
        raise InputError(f"Lines {best[0]} and {best[1]} could each be the header. {_SAY_WHICH}")
    return best[0]


def _is_numeric_header(rows: Rows, first: int) -> bool:
    """Whether a first row of numbers names the columns."""
    row, rest = rows[first], [row for line, row in rows.items() if line > first]
    if not rest:
        return False
    if row[0] and row[0] in MISSING:
        return False
    labelled = not re.search(r"\d", row[0]) and all(re.search(r"\d", r[0]) for r in rest)
    names = [cell for cell in row[labelled:] if cell]
    if not all(name.isdecimal() for name in names) or len(set(names)) < max(len(names), 1):
        if labelled and row[0]:
            raise InputError(f"Line {first} could be data or the header. {_SAY_WHICH}")
        return False
    fractional = all(not all(c.lstrip("-").isdecimal() for c in r[labelled:] if c) for r in rest)
    counting = [int(name) - int(names[0]) for name in names] == list(range(len(names)))
    if labelled and (row[0] or counting):
        return True
    if fractional and len(names) > 1 and not (counting and int(names[0]) < 2):
        raise InputError(f"Line {first} could be data or the header. {_SAY_WHICH}")
    return fractional and len(names) > 1
