"""From frames, arrays and lists of them, to named columns of numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.balls import Floats
from mdexact.errors import InputError, unknown

_SHAPE = "Data are a DataFrame, an array of shape (samples, nodes), or a list of such trials"
_CHUNK = 2**16


class Named:
    nodes: tuple[str, ...]

    def index(self, name: str) -> int:
        if name not in self.nodes:
            raise InputError(unknown("column", name, self.nodes))
        return self.nodes.index(name)


class Trial(NamedTuple):
    table: Any
    """A DataFrame or an array."""
    chosen: dict[str, int]
    """The position of each node's column."""
    place: str

    def copy_into(self, values: Floats) -> None:
        """In pieces, so that no second copy arises. Refuses cells that are not finite or empty."""
        framed, step = hasattr(self.table, "iloc"), max(_CHUNK // len(self.chosen), 256)
        positions = list(self.chosen.values())
        whole = positions == list(range(self.table.shape[1]))
        for start in range(0, len(values), step):
            piece, rows = self.table, slice(start, start + step)
            if not whole or len(values) > step:
                piece = (piece.iloc if framed else piece)[rows, slice(None) if whole else positions]
            cells = piece.to_numpy() if framed else piece
            values[rows] = cells if cells.dtype.kind in "fiub" else self._numbers(cells, start)
            if (infinite := np.isinf(values[rows])).any():
                row, column = np.argwhere(infinite)[0]
                raise InputError(
                    f"Column {list(self.chosen)[column]!r} is infinite in {self._row(start + row)}."
                    " Correct the value, or leave the cell empty."
                )

    def _numbers(self, cells: NDArray[Any], start: int) -> Floats:
        import pandas as pd

        values = np.empty(cells.shape)
        for column, name in enumerate(self.chosen):
            objects = pd.Series(cells[:, column]).astype(object)
            for row, cell in enumerate(objects.where(objects.notna(), np.nan)):
                try:
                    values[row, column] = np.nan if cell == "" else float(cell)
                except (TypeError, ValueError, OverflowError):
                    raise InputError(
                        f"Column {name!r} holds {cell!r} in {self._row(start + row)}, which is not "
                        "a real number. Correct the cell, or leave the column out."
                    ) from None
        return values

    def _row(self, position: int) -> str:
        label = self.table.index[position] if hasattr(self.table, "iloc") else position
        return f"row {label}{self.place}"


def read_trials(data: Any, columns: Sequence[str] | None) -> tuple[tuple[str, ...], list[Trial]]:
    """The nodes and the trials. Only `columns` are read, if given. Trials are matched by name."""
    if isinstance(data, str | PathLike):
        raise InputError(f"{_SHAPE}. Read a file with mdexact.read_data.")
    several = getattr(data, "ndim", 0) == 3 or (
        isinstance(data, list | tuple) and len(data) > 0 and _is_table(data[0])
    )
    nodes, trials = tuple(columns or ()), []
    for number, table in enumerate(data if several else [data], 1):
        place = f" of trial {number}" if several else ""
        table, names = _named(table, place)
        nodes = nodes or tuple(names)
        if columns is None and set(names) != set(nodes):
            odd = min(set(names) ^ set(nodes))
            raise InputError(f"Column {odd!r} is in only one of trials 1 and {number}.")
        counts = Counter(names)
        for name in nodes:
            if counts[name] != 1:
                twice = f"Two columns{place} are named {name!r}. Rename or drop one."
                raise InputError(twice if counts[name] else unknown("column", name, names))
        positions = {name: position for position, name in enumerate(names)}
        trials.append(Trial(table, {name: positions[name] for name in nodes}, place))
    if not nodes:
        raise InputError(f"The data have no columns. {_SHAPE}.")
    return nodes, trials


def _is_table(entry: Any) -> bool:
    if isinstance(entry, list | tuple):
        return len(entry) > 0 and np.iterable(entry[0]) and not isinstance(entry[0], str)
    return getattr(entry, "ndim", 0) == 2


def _named(table: Any, place: str) -> tuple[Any, list[str]]:
    try:
        if isinstance(table, Mapping):
            import pandas as pd

            table = pd.DataFrame(table)
        if hasattr(table, "iloc") and table.ndim == 2:
            return table, [str(name) for name in table.columns.tolist()]
        masked = np.ma.isMaskedArray(table)
        table = table.astype(float).filled(np.nan) if masked else np.asarray(table)
    except ValueError as error:
        raise InputError(f"{_SHAPE}, and these{place} form no table: {error}") from None
    if table.ndim != 2:
        raise InputError(f"{_SHAPE}, and these{place} have shape {table.shape}.")
    if not place and table.shape[1] > 20 > table.shape[0] > 0:
        raise InputError(
            f"Too few rows: there are {len(table)}, and at least 20 are needed. "
            f"If the {table.shape[1]} columns are the samples, transpose the array."
        )
    return table, [f"y{number + 1}" for number in range(table.shape[1])]
