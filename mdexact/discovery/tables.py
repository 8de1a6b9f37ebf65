"""Tables over all pairs of nodes, in which most pairs share a few values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class Shared:
    """A square array of objects that keeps each once, and the shortest code for each place."""

    dtype = np.dtype(object)

    def __init__(self, size: int, blank: object) -> None:
        self._codes: NDArray[Any] = np.zeros((size, size), np.uint8)
        self._values = np.full(256, blank, object)
        self._code_of = {blank: 0}

    def __getitem__(self, at: Any) -> Any:
        return self._values[self._codes[at]]

    def __setitem__(self, at: Any, values: Any) -> None:
        codes = self._encoded(values)
        self._codes[at] = codes

    def fill(self, values: Any, where: NDArray[np.bool_]) -> None:
        """Broadcast the values to the places chosen."""
        codes = self._encoded(values)
        np.copyto(self._codes, codes, where=where)

    def _encoded(self, values: Any) -> NDArray[Any]:
        objects = np.asarray(values, object)
        known = self._code_of
        codes = [known.setdefault(value, len(known)) for value in objects.flat]
        if len(known) > len(self._values):
            self._values = np.resize(self._values, 2 * len(known))
        self._values[codes] = objects.ravel()
        self._codes = self._codes.astype(np.min_scalar_type(len(known) - 1), copy=False)
        return np.array(codes, self._codes.dtype).reshape(objects.shape)


Table = NDArray[Any] | Shared


def fill(table: Table, values: Any, where: NDArray[np.bool_]) -> None:
    """`np.copyto` for either kind of table."""
    if isinstance(table, Shared):
        table.fill(values, where)
    else:
        np.copyto(table, values, where=where)
