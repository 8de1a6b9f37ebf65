"""From a file to a frame of series: which columns count, and what their cells may hold."""

import os
import warnings
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from mdexact.algebra.exact.parser import excerpt
from mdexact.errors import InputError, listed, require_known, whole_number
from mdexact.output import user_path
from mdexact.sampled.reading.formats import load
from mdexact.sampled.reading.text import MISSING, marks, number
from mdexact.sampled.timeaxis.axis import with_time_index

Names = str | Iterable[str] | Callable[[list[str]], Iterable[str]] | None


def read_data(
    path: str | os.PathLike[str],
    columns: Names = None,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    index: str | bool | None = None,
    sort: bool | None = None,
    missing: float | str | Iterable[float | str] | None = None,
    trial: str | None = None,
    covariates: Names = None,
) -> pd.DataFrame:
    """The series in a file. An option left at None is worked out from the file.

    Args:
        path: The file, or "-" for standard input.
        columns, covariates: Names to read, or a function from the file's headings to names.
        separator, decimal: The marks between cells, and within numbers.
        header: The line of the names, or 0 for none.
        index, trial: The column of times (False for none), and the one that tells trials apart.
        sort: True sorts the rows by time, and False keeps the file's order.
        missing: Codes for missing values, such as -999.
    Returns: Floats, oldest first, NaN where missing. `attrs["notes"]` says what was worked out.

    >>> mx.simulate(mx.LDIM(links={"a -> b": "1/z"}), 50, seed=0).to_csv("series.csv", index=False)
    >>> mx.read_data("series.csv").shape
    (50, 2)
    """
    file, notes, codes = user_path(path), list[str](), list(map(str, listed(missing)))
    try:
        header = None if header is None else whole_number("header, a line or 0,", header, 0)
        table, mark = load(file, separator, decimal, header, notes)
        trial, headings = trial or table.attrs.get("trial"), list(map(str, table.columns))
        # Without a header, series are numbered once the time is known, unless an option does so.
        headless = set(headings) <= {"", trial}
        numbered = {f"y{k + 1}" for k in range(len(headings))}
        number_later = headless and not {index, trial} & numbered
        prefix = "y" if headless and not number_later else "#"
        table.columns = names = [name or f"{prefix}{k}" for k, name in enumerate(headings, 1)]
        chosen, extra = (
            list(map(str, listed(c(names) if callable(c) else c))) for c in (columns, covariates)
        )
        kept = table.notna().any().to_numpy() | np.array(headings, bool)
        for name in set(table.columns[table.columns.duplicated()]):
            if columns is None or name in (*chosen, *extra, index, trial):
                raise InputError(f"Two columns are named {name!r}. Rename one, or check --header.")
        table = table.loc[:, kept & ~table.columns.duplicated()]
        faults = {name: _parse(table, name, mark, codes) for name in table if name != trial}
        asked = None if number_later else chosen + extra or None
        frame = with_time_index(table, index=index, trial=trial, sort=sort, columns=asked)
        notes += frame.attrs.get("notes", [])
        text_columns = [
            n for n, c in frame.items() if c.dtype.kind == "O" and not c.str.contains(r"\d").any()
        ]
        series = {n: n for n in frame if n not in text_columns or n in chosen + extra}
        series = {f"y{k}": n for k, n in enumerate(series, 1)} if number_later else series
        used = list(dict.fromkeys((list(series) if columns is None else chosen) + extra))
        if not used:
            raise InputError("There is no column of numbers to read beside the time index.")
        for name in used:
            require_known("column", name, series)
            if fault := faults[series[name]]:
                raise InputError(f"Column {name!r}{fault} --columns leaves a column out.")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for name in text_columns if columns is None else ():
        notes.append(f"Column {name!r} holds only text, and is left out.")
        warnings.warn(f"{path}: {notes[-1]}", stacklevel=2)
    frame = frame[[series[name] for name in used]].set_axis(used, axis=1)
    for code in {number(code, ".") for code in codes} - {None}:
        frame = frame.mask(frame == code)
    frame = frame.astype(float)
    frame.attrs = {"notes": notes}
    return frame


def _parse(table: pd.DataFrame, name: str, mark: str, codes: list[str]) -> str:
    """Turn a column into numbers if it is mostly so, and say what keeps it from being a series."""
    row = ", row at line" if table.index.name else ", row"
    if (column := table[name]).dtype.kind not in "iuf":
        cells = column.astype(str).str.strip().mask(lambda c: c.isin([*MISSING, *codes]))
        values = cells.map(lambda cell: number(cell, mark), na_action="ignore").astype(float)
        wrong = cells[cells.notna() & values.isna()]
        if column.dtype.kind not in "mM":
            table[name] = column = cells if len(wrong) > values.count() else values
        for line, cell in wrong.items():
            if marks(cell):
                return f"{row} {line}: {cell} does not have the file's decimal mark, {mark!r}."
            return (
                f"{row} {line}: {excerpt(cell)} is not a number. Write one such as -1.5, "
                "or empty the cell. --missing declares a code, and --index names a column of times."
            )
    for line in column.index[column.abs() == np.inf]:
        return f"{row} {line}: the value is infinite. Correct or empty the cell."
    return " has no values." if column.isna().all() else ""
