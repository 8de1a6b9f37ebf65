"""From delimited text to a table, indexed by line. Lines count from 1."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import zip_longest

import numpy as np
import pandas as pd

from mdexact.errors import InputError

_HEAD = 400  # lines that the layout is read from, so a title may take half as many
_WORDS = ["NA", "N/A", "#N/A", "#NA", "<NA>", "N.A.", "NaN", "-NaN", "Null", "None", "missing"]
MISSING = {*_WORDS, *map(str.lower, _WORDS), *map(str.upper, _WORDS), "", "..", "--", *".-–—?"}
# P stands for the decimal mark, and T for the other one, which may mark thousands.
_FORM = r"(?ai)[+-]?(((\d+|[1-9]\d{0,2}([T '’])\d{3}(\4\d{3})*)([P]\d*)?|[P]\d+)(e[+-]?\d+)?|inf)"
_NUMBER = {p: re.compile(_FORM.replace("P", p).replace("T", t)) for p, t in (".,", ",.")}
_SAY_WHICH = "Give the line of the names with --header LINE, or --header 0 if there is none."
# Before 3.1, pandas misreads the last digit unless told. From then on, the option is deprecated.
_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EVERY_DIGIT = {"float_precision": "round_trip"} if _OLD_PANDAS else {}
_Rows = dict[int, list[str]]


def number(cell: str, mark: str) -> float | None:
    """The value of a cell under this decimal mark, or None. A superscript is no digit."""
    if not cell.isascii() and not re.search("[²³¹⁰-₉]", cell):
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    found = _NUMBER[mark].fullmatch(cell.strip())
    return float(found[0].replace(found[4] or "_", "").replace(mark, ".")) if found else None


def marks(cell: str) -> str:
    """The decimal marks under which a cell is a number: none, one or both."""
    return "".join(mark for mark in ".," if number(cell, mark) is not None)


def text_table(
    text: str, separator: str | None, decimal: str | None, header: int | None, notes: list[str]
) -> tuple[pd.DataFrame, str]:
    """The table, with "" for a heading that is absent, and its decimal mark."""
    lines, end = text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), _HEAD + (header or 0)
    separator = separator or _separator(lines[:end])
    lines = [" ".join(line.split()) for line in lines] if separator == " " else lines
    head = _records((re.sub("^[#%] +", "", line) for line in lines[:end]), separator)
    rows = {n: [cell.strip() for cell in row] for n, row in head if _filled(row)}
    names, first = _layout(rows, lines, header, notes)
    body = lines[first - 1 :]
    line, cells, filled = _sizes(body, separator, first)
    width = min(len(names), filled.max())
    for k in np.flatnonzero((filled > width) | (filled > 0) & (cells < width)):
        raise InputError(
            f"Line {line[k]} has {cells[k]} cell{'s' * int(cells[k] > 1)}, not {width}. "
            "Remove it if it is not data, write NA for a missing value, close any open quote, or "
            "check --separator and --header."
        )
    if len(skipped := line[(filled == 0) & (line < line[filled > 0][-1])]):
        notes.append(f"Empty lines skipped: {len(skipped)}, the first at line {skipped[0]}.")
    decimal = decimal or _decimal_mark(body, first, separator, names, notes)
    table = pd.read_csv(
        io.BytesIO("\n".join([*body, ""]).encode()),
        sep=separator,
        names=range(max(len(names), cells.max())),
        decimal=decimal,
        na_values=MISSING,
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
        **_EVERY_DIGIT,
    )
    table.index = pd.Index(line, name="line")
    return table.iloc[filled > 0, : len(names)].set_axis(names, axis=1), decimal


def _records(lines: Iterable[str], separator: str, first: int = 1) -> Iterator[tuple[int, list]]:
    """Each row with the line where it starts; a quoted cell may span several."""
    ended, start = (line + "\n" for line in lines), first
    for row in (reader := csv.reader(ended, delimiter=separator, skipinitialspace=True)):
        yield start, row
        start = first + reader.line_num


def _sizes(lines: list[str], separator: str, first: int) -> np.ndarray:
    """For each row its line, its cells and its `_filled`. Only quotes call for a parser."""
    if any('"' in line for line in lines):
        return np.array([(n, len(r), _filled(r)) for n, r in _records(lines, separator, first)]).T
    cells = np.array([line.count(separator) + 1 for line in lines])
    cut = (len(line.rstrip(separator + " \t\xa0")) for line in lines)
    empty = [line.count(separator, end) + (not end) for line, end in zip(lines, cut, strict=True)]
    return np.array([first + np.arange(len(lines)), cells, cells - empty])


def _filled(row: list[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((k for k in range(len(row), 0, -1) if row[k - 1].strip()), 0)


def _is_figure(cell: str) -> bool:
    """Whether a cell is data, not a heading, even if it will be refused, as (1.5) or 3% will."""
    return bool(marks(cell.strip("()-%$€£ ")))


def _separator(lines: list[str]) -> str:
    lines = [re.sub(" +", " ", line.strip(" ")) for line in lines if line.strip(",;|\t ")]
    if lines[1:] and "," not in lines[0] and all(re.fullmatch(r"-?\d+,\d+", x) for x in lines[1:]):
        raise InputError("One column with decimal commas, or two? Give --separator ';' or ','.")
    sniffer = csv.Sniffer()
    sniffer.preferred = list("\t;|, ")
    try:
        return sniffer.sniff("\n".join(lines[len(lines) // 2 :][:20]), "\t;|, ").delimiter
    except csv.Error:  # a single column has none
        return ","


def _layout(rows: _Rows, lines: list[str], header: int | None, notes: list) -> tuple[list, int]:
    """The names of the columns, and the first line of data. The later rows show what data are."""
    late = list(rows.values())[len(rows) // 2 :]
    columns = [[c for c in cells if c not in MISSING] for cells in zip_longest(*late, fillvalue="")]
    numeric = [k for k, c in enumerate(columns) if 2 * sum(map(_is_figure, c)) > len(c)]
    cells = {n: [row[k] for k in numeric if k < len(row)] for n, row in rows.items()}
    numbers = (
        n for n in rows if len(rows[n]) > max(numeric) - 1 and any(map(_is_figure, cells[n]))
    )
    if not numeric or (header or 0) >= max(rows):
        raise InputError(
            "The file is empty, or has no rows of numbers below its header. Each column should "
            "hold one series, as plain numbers. If it does, give --separator and --header."
        )
    header = _header(rows, cells, lines, numeric) if header is None else header
    if header and header not in rows:
        raise InputError(f"Line {header} is empty, so it is no header. {_SAY_WHICH}")
    first = next((n for n in numbers if n > header), max(rows))
    if skipped := [n for n in rows if n < first and n != header]:
        notes.append(f"The data start on line {first}. Lines skipped above them: {len(skipped)}.")
    if not header:
        notes.append("There is no header, so columns are named y1, y2, ...")
    names = [re.sub(r"^'(?='*[=+\-@])", "", " ".join(c.split())) for c in rows.get(header, [])]
    if names and len(names) + 1 == min(map(_filled, late)) and lines[first - 1].startswith('"'):
        names.insert(0, "")  # R quotes its row names, and gives them no heading
    return names or [""] * len(rows[first]), first


def _header(rows: _Rows, cells: _Rows, lines: list[str], numeric: list[int]) -> int:
    """The line above the data that names most columns, or 0. `cells` are those of `numeric`."""
    full = (n for n in rows if 2 * sum(map(_is_figure, cells[n])) > len(numeric))
    first, ranks = next((n for n in full if _filled(rows[n]) > numeric[-1]), max(rows)), {}
    for n in (n for n in rows if n < first):
        words = {c for c in cells[n] if not (_is_figure(c) or c in MISSING or c[0] in "([")}
        if words and (named := sum(map(bool, rows[n]))) >= min(2, len(numeric)):
            attached = all(below in rows for below in range(n, first))
            ranks[n] = (min(named, len(rows[first])), len(words), lines[n - 1][0] != "#", attached)
    best = [n for n in ranks if ranks[n] == max(ranks.values())]
    if len(best) > 1:
        raise InputError(f"Lines {best[0]} and {best[1]} could each be the header. {_SAY_WHICH}")
    # Names that look like data must differ from every other row: in quotes, by a word, or whole.
    top, data = min(rows), [n for n in rows if n >= first]
    quoted = [n for n in rows if lines[n - 1][0] == '"']
    if quoted == [top] and first - top < 2 and _filled(rows[top]) == len(rows[first]):
        return top
    worded = [n for n in data if rows[n][0] not in MISSING and not re.search(r"\d", rows[n][0])]
    whole = [n for n in data if not re.search(r"\d[.,]\d", " ".join(cells[n]))]
    names = [cell for cell in cells[first] if cell]
    if best or not data[1:] or (worded != [first] and (whole != [first] or len(set(names)) < 2)):
        return max(best, default=0)
    counts = [str(k) for k in range(len(names) + 1)]
    if names in (counts[:-1], counts[1:]) or (first in worded and first in whole):
        return first
    raise InputError(f"Line {first} could be data or the header. {_SAY_WHICH}")


def _decimal_mark(lines: list[str], first: int, separator: str, names: list, notes: list) -> str:
    """The mark that most cells need. Cells such as 1,234 fit either, and settle nothing."""
    votes, unsure, whole = "", dict[tuple[str, str], str](), set()
    names = [name or f"#{k}" for k, name in enumerate(names, 1)]
    marked = re.compile('[."]' if separator == "," else '[.,"]').search
    telling = (line if k < _HEAD or marked(line) else "" for k, line in enumerate(lines))
    for line, row in _records(telling, separator, first):
        if len(votes) > _HEAD:
            break
        for name, cell in zip(names, row, strict=False):
            if cell.lstrip("-").isdecimal():
                whole.add(name)
            elif len(fitting := marks(cell)) == 1:
                votes += fitting
            elif fitting and (mark := re.search("[.,]", cell)):
                unsure.setdefault((name, mark[0]), f"In column {name!r}, line {line}, {cell}")
    for (name, sign), place in () if votes else unsure.items():
        # Counts such as 987 and 1.234 are what a spreadsheet that writes semicolons may mean.
        if sign == "," or (separator == ";" and name in whole):
            raise InputError(f"{place} may hold decimals or thousands. Give --decimal ',' or '.'.")
    for place in [] if votes else list(unsure.values())[:1]:
        notes.append(
            f"{place} is read as a decimal. If the point marks thousands, give --decimal ','."
        )
    return max(".,", key=votes.count)
