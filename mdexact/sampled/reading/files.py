"""Tables of samples in text files. pandas reads the cells; each row keeps its line number."""

import csv
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from mdexact.algebra.parser import excerpt
from mdexact.errors import InputError, listed, unknown, whole_number
from mdexact.output import user_path
from mdexact.sampled import numerals
from mdexact.sampled.reading.layout import (
    HEAD_LINES,
    Layout,
    find_layout,
    mostly_numbers,
    ragged,
    records,
    split,
)
from mdexact.sampled.timeindex import Clock, clock, is_calendar_part, row_order


def read_data(
    path: str | os.PathLike[str],
    columns: str | Iterable[str] | None = None,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    index: str | bool | None = None,
    sort: bool | None = None,
) -> pd.DataFrame:
    """The series in a CSV or TSV file, as floats, oldest first, with NaN for an empty cell.

    An option left at None is worked out from the file, and `attrs["notes"]` says what was found.
    `header` is the line of the names, from 1, or 0 for none. `index` names the column of times, or
    is False for none. `sort=True` sorts the rows by time, and False keeps the file's order.
    """
    file = user_path(path)
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    if header is not None:
        header = whole_number("header, a line number or 0 for none,", header, 0)
    chosen = None if columns is None else listed(columns)
    doubts: list[str] = []
    try:
        if file.exists() and not file.is_file():
            raise InputError("This is not a regular file. Give the name of a saved CSV file.")
        with _opened(file) as text:
            head = list(islice(records(text), HEAD_LINES + (header or 0)))
        layout = find_layout(head, separator, header)
        frame = _Table(file, layout, chosen, decimal).frame(index, sort, doubts)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV, in UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (InputError, csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"{path}: {error}") from None
    for doubt in doubts:
        warnings.warn(f"{path}: {doubt}", stacklevel=2)
    return frame


def _opened(file: Path) -> TextIO:
    return file.open(encoding="utf-8-sig")


class _Table:
    """The cells of a file. Columns are known by position, and rows by line."""

    def __init__(
        self, file: Path, layout: Layout, chosen: Sequence[str] | None, decimal: str | None
    ) -> None:
        self.file, self.layout, self.notes = file, layout, list(layout.notes)
        self.names = [name or f"y{k}" for k, name in enumerate(layout.names, 1)]
        self.asked = chosen
        # Without a header, the names are settled only once the time index is known.
        self.chosen = self._positions(chosen) if chosen is not None and layout.has_header else None
        used = self.chosen or range(len(self.names))
        head = [row[k] for row in layout.rows.values() for k in used if k < len(row)]
        self.decimal = decimal or numerals.evident_mark(head)
        self.cells = self._read()
        if self.decimal is None:
            self._settle_decimal(used)
            dotted = next((c for c in head if "." in c and numerals.is_number(c)), None)
            if dotted and self.decimal is None:
                self.notes.append(
                    f"The point in {dotted} is read as a decimal mark. If it marks thousands, "
                    "give --decimal ',' instead."
                )
        self._drop_empty_rows()

    def frame(self, index: str | bool | None, sort: bool | None, doubts: list[str]) -> pd.DataFrame:
        clocks = {} if index is False else self._clocks(index)
        if sort and not clocks:
            raise InputError("There is no column of times to sort by. Name it with --index.")
        if not self.layout.has_header:
            if index is None:
                series = [k for k in self.cells if k not in clocks and self._holds(k, [])]
                for k in self.cells:
                    self.names[k] = f"y{series.index(k) + 1}" if k in series else f"#{k + 1}"
            self.chosen = None if self.asked is None else self._positions(self.asked)
        used = self.chosen or [k for k in self.cells if k not in clocks and self._holds(k, doubts)]
        if not used:
            raise InputError("There is no column of numbers beside the time index.")
        for name, count in Counter(self.names[k] for k in used).items():
            if count > 1:
                raise _named_twice(name)
        frame = pd.DataFrame({self.names[k]: self._values(k) for k in used})
        if not clocks:
            frame.index = pd.RangeIndex(len(frame))
        else:
            main, *others = ranked = list(clocks.values())
            beside = " with " + ", ".join(repr(c.labels.name) for c in others) if others else ""
            self.notes.append(f"Column {main.labels.name!r}{beside} is the time index, not a node.")
            frame.index = pd.Index(main.labels)
            frame = frame.iloc[row_order(ranked, sort, self.notes, doubts)]
        frame.attrs["notes"] = self.notes
        return frame

    def _positions(self, chosen: Sequence[str]) -> list[int]:
        if not chosen or len(set(chosen)) < len(chosen):
            raise InputError(f"Choose one or more columns, each once, not {list(chosen)}.")
        for name in map(str, chosen):
            if name not in self.names:
                raise InputError(unknown("column", name, self.names))
            if self.names.count(name) > 1:
                raise _named_twice(name)
        return [self.names.index(str(name)) for name in chosen]

    def _read(self, as_text: Sequence[int] = ()) -> pd.DataFrame:
        """Each column as floats where pandas can read it so, and otherwise as text."""
        layout, width = self.layout, len(self.names)
        room = max(width, *map(len, layout.rows.values()))
        with _opened(self.file) as text, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            list(islice(records(text), layout.first_line - 1))
            try:
                cells = pd.read_csv(
                    text,
                    sep=r"\s+" if layout.separator == " " else layout.separator,
                    names=range(room),
                    usecols=as_text or None,
                    dtype=object if as_text else None,
                    decimal=self.decimal or ".",
                    na_values=sorted(numerals.MISSING),
                    keep_default_na=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                )
            except pd.errors.ParserError as error:
                if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
                    line = int(found[1]) + layout.first_line - 1
                    raise ragged(line, int(found[2]), width) from None
                raise
        cells.index += layout.first_line
        if as_text:
            return cells
        if (beyond := cells.iloc[:, width:].notna().any(axis=1)).any():
            raise ragged(beyond.idxmax(), room, width)
        columns = {k: cells[k].astype(float) for k in range(width) if cells[k].dtype.kind in "iuf"}
        others = [k for k in range(width) if k not in columns]
        if mixed := [k for k in others if pd.api.types.infer_dtype(cells[k]) != "string"]:
            cells[mixed] = self._read(mixed)
        return pd.DataFrame({k: columns.get(k, cells[k]) for k in range(width)}, copy=False)

    def _settle_decimal(self, used: Iterable[int]) -> None:
        """Where the first lines fit either mark, ask the rest of the file, and then the user."""
        unsure: dict[int, pd.Series] = {}
        for k in used:
            column = self.cells[k]
            if column.dtype.kind != "f":
                unsure[k] = column[column.str.contains(",", regex=False, na=False)]
            elif self.layout.separator == ";" and ((column >= 1000) == 0).all():
                # Counts written as 987 and 1.234, unlike measurements, drop no final zeros.
                head = pd.Series({n: r[k] for n, r in self.layout.rows.items() if k < len(r)})
                if head.str.fullmatch(r"-?\d+").any():
                    unsure[k] = head[head.str.contains(".", regex=False)]
        unsure = {k: cells.map(numerals.tidy) for k, cells in unsure.items()}
        self.decimal = numerals.evident_mark(cell for cells in unsure.values() for cell in cells)
        if self.decimal == ",":
            self.cells = self._read()
        for k, cells in unsure.items() if self.decimal is None else ():
            for line, cell in cells.items():
                if numerals.is_number(cell):
                    raise numerals.ambiguous_mark(cell, self.names[k], line)

    def _drop_empty_rows(self) -> None:
        """Also refuses short rows. pandas fills both kinds with NaN, so their lines are read."""
        filled = [k for k in self.cells if self.cells[k].notna().any()]
        suspects = set(self.cells.index[self.cells[filled[-1]].isna()]) if filled else set()
        empty = []
        with _opened(self.file) as text:
            for number, line in enumerate(islice(records(text), max(suspects, default=0)), 1):
                if number not in suspects:
                    continue
                row = split(line, self.layout.separator)
                if not "".join(row).strip():
                    empty.append(number)
                elif len(row) <= filled[-1]:
                    raise ragged(number, len(row), filled[-1] + 1)
        self.cells = self.cells.drop(empty) if empty else self.cells
        if inner := [line for line in empty if line < self.cells.index[-1]]:
            self.notes.append(f"Empty lines skipped: {len(inner)}, the first at line {inner[0]}.")

    def _clocks(self, index: str | bool | None) -> dict[int, Clock]:
        """The columns that tell the time, the most trusted first."""
        named = self._positions([str(index)]) if index is not None else []
        if set(named) & set(self.chosen or ()):
            raise InputError(f"Column {index!r} cannot be both the time index and a node.")
        spare = [k for k in self.cells if k not in (self.chosen or ())]
        spare = [k for k in spare if self.cells[k].notna().any()]
        headings = [name if self.layout.has_header else None for name in self.layout.names]
        first = next((k for k in self.cells if self.cells[k].notna().any()), 0)

        def labelled(k: int, certain: bool) -> Clock | None:
            column = self.cells[k].rename(headings[k] or f"#{k + 1}")
            head = [row[k] for row in self.layout.rows.values() if k < len(row)]
            if column.dtype.kind != "f" and (k == first or certain) and mostly_numbers(head):
                column = self._converted(k).astype(float).rename(column.name)
            return clock(column, headings[k], k == first, certain)

        found = {k: c for k in named or spare if (c := labelled(k, k in named))}
        if named and found[named[0]].times is not None:
            found = {k: replace(c, rank=0) for k, c in found.items()}
        elif any(c.rank < 15 for c in found.values()):
            parts = [k for k in spare if is_calendar_part(self.cells[k], headings[k])]
            found |= {k: c for k in parts if (c := labelled(k, True))}
        return dict(sorted(found.items(), key=lambda item: item[1].rank))

    def _holds(self, k: int, doubts: list[str]) -> bool:
        """Whether a column that the user has not chosen is a series, however faulty."""
        column = self.cells[k]
        if column.dtype.kind == "f":
            return bool(self.layout.names[k] or column.notna().any())
        if column.str.contains(r"\d", na=False).any():
            return True
        doubts.append(f"Column {self.names[k]!r} holds only text, and is left out.")
        return False

    def _converted(self, k: int) -> pd.Series:
        """A column of text as numbers, with None for each cell that is none."""
        column, mark = self.cells[k].fillna(""), self.decimal or "."
        values = [numerals.to_number(numerals.tidy(cell), mark) for cell in column.tolist()]
        return pd.Series(values, column.index, object)

    def _values(self, k: int) -> np.ndarray:
        column, place = self.cells[k], f"Column {self.names[k]!r}"
        if column.dtype.kind != "f":
            converted = self._converted(k)
            for line in converted.index[np.equal(converted.to_numpy(), np.array(None))][:1]:
                cell = numerals.tidy(column[line])
                if numerals.is_number(cell):
                    raise InputError(
                        f"{place}, row at line {line}: {cell} does not have the file's decimal "
                        f"mark, {self.decimal!r}. Use one mark throughout, or set --decimal."
                    )
                raise InputError(
                    f"{place}, row at line {line}: {excerpt(cell)} is not a number. Write a plain "
                    "number such as -1.5, or empty the cell. --columns leaves a column out, and "
                    "--index names a column of times."
                )
            column = converted.astype(float)
        for line in column.index[np.isinf(column)][:1]:
            raise InputError(
                f"{place}, row at line {line}: the value is infinite. Correct or empty the cell."
            )
        if column.isna().all():
            raise InputError(f"{place} has no values. Leave it out with --columns.")
        return np.asarray(column)


def _named_twice(name: str) -> InputError:
    return InputError(f"Two columns are named {name!r}. Rename one, or check --header.")
