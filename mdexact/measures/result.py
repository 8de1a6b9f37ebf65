"""One measure between all pairs of nodes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mdexact.arrays import Floats
from mdexact.display import ROWS, Description, Drawn, Table, nodes_text

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Measure(Drawn):
    """What `mx.measure` returns.

    Args:
        name, conditional, engine: The measure, and how it was asked for.
        nodes, frequencies, fs: What the axes stand for.
        values, radius: The numbers, and a bound on the error of each.
        notes: What a reader of the numbers should know.

    >>> mx.measure("fig4", "coherence", [0.1, 0.2]).to_frame().columns.tolist()
    ['source', 'target', 'frequency', 'value', 'radius']
    """

    name: str
    nodes: tuple[str, ...]
    values: NDArray[Any]
    """[source, target], or [source, target, frequency]. A diagonal without meaning is NaN."""
    radius: Floats
    """A bound on the error of each value. From the grid engine, only an estimate."""
    frequencies: Floats | None = None
    """In the units of `fs`, or in cycles a sample. None for a measure in time."""
    fs: float | None = None
    conditional: bool | None = None
    """Whether the other nodes are given. None if the measure offers no such choice."""
    notes: tuple[str, ...] = ()
    engine: str = "exact"

    def to_frame(self) -> "pd.DataFrame":
        """A row for each value with a meaning. A complex one has `real` and `imag` for `value`."""
        import pandas as pd

        at = np.nonzero(~np.isnan(self.values))
        names = np.array(self.nodes, object)
        columns: dict[str, Any] = {"source": names[at[0]], "target": names[at[1]]}
        if self.frequencies is not None:
            columns["frequency"] = self.frequencies[at[2]]
        columns |= {key: part[at] for key, part in self._parts("value").items()}
        return pd.DataFrame(columns | {"radius": self.radius[at]}, copy=False)

    def to_dict(self) -> dict[str, Any]:
        """Fit for JSON: what is not finite is None, and complex values are `real` and `imag`."""
        arrays = self._parts("values") | {"radius": self.radius}
        return {
            "name": self.name,
            "nodes": list(self.nodes),
            "conditional": self.conditional,
            "engine": self.engine,
            "fs": self.fs,
            "frequencies": None if self.frequencies is None else self.frequencies.tolist(),
            **{key: _nested(array) for key, array in arrays.items()},
            "notes": list(self.notes),
        }

    def describe(self) -> Description:
        kind = {True: "Conditional ", False: "Pairwise ", None: ""}[self.conditional]
        title = f"{kind}{self.name} of {nodes_text(self.nodes)}"
        error = "Error at most" if self.engine == "exact" else "Estimated error"
        largest = np.nanmax(self.radius, initial=0)
        entries = [("Frequencies", self._range()), (error, f"{1.05 * largest:.2g}")]
        return Description(title, [self._table()], entries, self.notes)

    def _table(self) -> Table:
        """A row for each pair: its value, or its peak. If there are many, the largest first."""
        values = np.atleast_3d(self.values)
        sizes = np.abs(values) if np.iscomplexobj(values) else values
        peaks, where = sizes.max(axis=2), sizes.argmax(axis=2)
        pairs = np.argwhere(~np.isnan(peaks))
        caption = ""
        if len(pairs) > ROWS:
            pairs = pairs[np.argsort(-peaks[tuple(pairs.T)], kind="stable")]
            caption = "The largest first. to_frame() has all."
        several = values.shape[2] > 1
        peak = "peak modulus" if np.iscomplexobj(values) else "peak"

        def row(k: int) -> list[object]:
            source, target = pair = tuple(pairs[k])
            cells: list[object] = [self.nodes[source], self.nodes[target]]
            if self.frequencies is None or not several:
                value = values[source, target, 0].item()
                return [*cells, f"{value:.6g}" if isinstance(value, complex) else value]
            flat = np.ptp(sizes[pair]) <= 2 * self.radius[pair].max()
            return [*cells, peaks[pair], "all" if flat else self.frequencies[where[pair]]]

        columns = ["source", "target", *([peak, "at frequency"] if several else ["value"])]
        return Table(columns, range(len(pairs)), row, caption, ROWS)

    def _range(self) -> str | None:
        if (given := self.frequencies) is None:
            return None
        units = "cycles a sample" if self.fs is None else "Hz"
        many = f"{len(given):,} from {given.min():g} to " * (len(given) > 1)
        return f"{many}{given.max():g} {units}"

    def _parts(self, name: str) -> dict[str, Floats]:
        if np.iscomplexobj(self.values):
            return {"real": self.values.real, "imag": self.values.imag}
        return {name: self.values}


def _nested(array: Floats) -> Any:
    cells = array.astype(object)
    cells[~np.isfinite(array)] = None
    return cells.tolist()
