"""Time series as users pass them, checked, and the sums of products of their lags."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import wraps
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mdexact.arrays import Floats, Indices
from mdexact.errors import InputError, LimitError, listed
from mdexact.sampled.chunks import by_column, chunks, column_squares
from mdexact.sampled.moments import AS_COVARIATE, PREDICTABLE, Moments
from mdexact.sampled.table import Named, read_table

LEAST_ROWS = 20
"""Fewer rows are refused, whatever the lags."""
SPARE_ROWS = 5
"""Degrees of freedom that the largest regression must keep."""
MOST_TERMS = 8000
"""Nodes times (lags + 1): the side of the Gram matrix, which then takes 512 MB."""
COLLINEAR = 1e-11
"""A combination of covariates with less than this share of the largest variance is rounding."""

T = TypeVar("T")


class _Regression(NamedTuple):
    moments: Moments
    means: Floats
    """[lag, column], of the windows."""
    basis: Floats
    """Takes the covariates' terms to uncorrelated combinations of unit variance."""
    loadings: Floats
    """The covariance of those combinations with the nodes' terms."""


class Series(Named):
    """One standardized copy of the data. Any number of methods and lags may share it.

    Trials lie end to end, with a gap between them. A gap is a row of zeros, and so is a row with
    an empty cell. A window is a row with its lags, and counts only if it holds no gap.

    Args:
        data, columns: What `infer` takes, and the names of its columns.
        covariates: Names of columns, or a table with the same rows. Their presents and lags are
            given in every regression. They may be deterministic or collinear.
        inputs: Names of nodes that nothing in the network drives.

    >>> mx.infer(mx.Series(mx.simulate(mx.LDIM(links={"a -> b": "1/z"}), 500, seed=0))).delayed
    [('a', 'b')]
    """

    def __init__(
        self,
        data: Any,
        columns: Sequence[str] | None = None,
        covariates: Any = None,
        inputs: str | Iterable[str] | None = None,
    ) -> None:
        table = read_table(data, columns, covariates)
        self.nodes, self.covariates, self.values = table.nodes, table.covariates, table.values
        self.inputs = np.isin(range(len(self.nodes)), [self.index(u) for u in listed(inputs)])
        """For each node, whether nothing in the network drives it."""
        self.steps, self.trial_starts = table.steps, table.trial_starts
        self.length = table.length
        """The rows given, whether usable or not."""
        self.notes = table.notes
        """Remarks on the data, for the result."""
        self.scales = np.ones(self.values.shape[1])
        """For each column, one unit of `values` in the data's own units."""
        self._removed = 0
        self._groups: tuple[Indices, ...] = ()
        self._reset(self._find_gaps())
        if self.covariates:
            self._subtract_covariates()

    def _subtract_covariates(self) -> None:
        """Take the nodes' fit on the covariates' presents out of `values`. That changes no test,
        and lets the checks of the data see only what the covariates leave."""
        size, products = len(self.nodes), self._lagged_products(0)[0]
        weights, _, rank, _ = np.linalg.lstsq(
            products[size:, size:], products[size:, :size], COLLINEAR
        )
        self.require(0, int(rank), f"The covariates use up {rank} of them.")
        for rows in chunks(len(self.values), len(products)):
            piece = self.values[rows]
            piece[:, :size] -= piece[:, size:] @ weights
        nodes = self.values[:, :size]
        self._refuse_explained(column_squares(nodes) / self.windows(0))
        self._reset(self.gaps)

    def _refuse_explained(self, variances: Floats) -> None:
        for node in np.flatnonzero(variances < PREDICTABLE):
            raise InputError(
                f"Column {self.nodes[node]!r} is exactly predictable from the covariates, so no "
                "test can be made. Leave it out."
            )

    def _reset(self, gaps: Indices) -> None:
        """After `values` change: standardize them, and forget all that was found."""
        self.gaps = gaps
        self._starts, self._stops = np.append(0, gaps + 1), np.append(gaps, len(self.values))
        self.require(0, 0)
        self._standardize(gaps)
        self._products: list[Floats] = []
        self._regression: _Regression | None = None
        self._found: dict[str, Any] = {}

    def revised(
        self,
        values: Floats,
        note: str,
        removed: int = 0,
        groups: Indices | None = None,
        gaps: Indices | None = None,
    ) -> "Series":
        """A series with the residuals of a fit as its values, which it takes over, and more gaps.

        The fit used `removed` degrees of freedom, and one for each distinct label in `groups`.
        """
        gaps = self.gaps if gaps is None else np.union1d(self.gaps, gaps)
        values[gaps] = 0
        left = column_squares(values) / self.windows(0)
        for node in np.flatnonzero(left[: len(self.nodes)] < PREDICTABLE):
            name = repr(self.nodes[node])
            raise InputError(
                f"Column {name} is exactly predictable from the past of {name}, or the same in "
                f"each trial, so no test can be made. {AS_COVARIATE}"
            )
        values[:, left < PREDICTABLE] = 0
        other = copy(self)
        other.values, other.notes = values, [*self.notes, note]
        other._removed += removed
        other._groups += () if groups is None else (groups,)
        other._reset(gaps)
        return other

    def present(self) -> NDArray[np.bool_]:
        """Whether each row of `values` is no gap."""
        present = np.ones(len(self.values), bool)
        present[self.gaps] = False
        return present

    def step_numbers(self) -> Indices:
        """For each row of `values`, the sampling steps since the start of its trial."""
        return np.arange(len(self.values)) if self.steps is None else self.steps

    def trial_numbers(self) -> Indices:
        lengths = np.diff(self.trial_starts, append=len(self.values))
        return np.repeat(np.arange(len(lengths)), lengths)

    def usable(self, lags: int) -> Indices:
        """The rows of `values` at which the windows end."""
        counts = np.maximum(self._stops - self._starts - lags, 0)
        return np.arange(counts.sum()) + np.repeat(self._stops - counts.cumsum(), counts)

    def row_pass(self, name: str, lags: int, pieces: Callable[[], Iterable[T]]) -> Iterable[T]:
        """The pieces of a pass over the windows. A subclass with memory to spare may keep them."""
        return pieces()

    def designs(self, lags: int) -> Iterator[Floats]:
        """The windows in pieces [term, row], less their mean and their fit on the covariates."""
        return iter(self.row_pass("designs", lags, lambda: self._designs(lags)))

    def _designs(self, lags: int) -> Iterator[Floats]:
        _, means, basis, loadings = self._regress(lags)
        size, ends = len(self.nodes), self.usable(lags)
        for chunk in chunks(len(ends), means.size, least=256):
            rows = ends[chunk]
            block = np.empty((*means.shape, len(rows)))
            if rows[-1] - rows[0] < len(rows):
                stretch = np.ascontiguousarray(self.values[rows[0] - lags : rows[-1] + 1].T)
                for lag in range(lags + 1):
                    block[lag] = stretch[:, lags - lag : lags - lag + len(rows)]
            else:
                for lag in range(lags + 1):
                    block[lag] = self.values.take(rows - lag, axis=0).T
            block -= means[:, :, None]
            piece = np.ascontiguousarray(block[:, :size]).reshape(-1, len(rows))
            if len(basis):
                piece -= loadings.T @ (basis @ block[:, size:].reshape(-1, len(rows)))
            yield piece

    def spent(self, lags: int) -> int:
        """The degrees of freedom used by the intercept and by what was taken out of the values."""
        if not self._groups:
            return 1 + self._removed
        ends = self.usable(lags)
        means = sum(max(len(np.unique(labels[ends])) - 1, 0) for labels in self._groups)
        return 1 + self._removed + means

    def windows(self, lags: int) -> int:
        """The rows that a regression on so many lags can use."""
        if len(self._starts) == 1:
            return max(len(self.values) - lags, 0)
        return int(np.maximum(self._stops - self._starts - lags, 0).sum())

    def require(self, lags: int, regressors: int, remedy: str = "") -> None:
        """Refuse data too short for a regression of this size."""
        usable, spent = self.windows(lags), self.spent(lags)
        if self.covariates and lags and usable:
            spent = self.moments(lags).spent
        needed = regressors + spent + SPARE_ROWS
        short = max(needed - usable, LEAST_ROWS - self.windows(0))
        if short <= 0:
            return
        if len(self._starts) == 1:
            needed = max(needed + lags, LEAST_ROWS)
            cause = f"there are {self.length}, and at least {needed} are needed"
        else:
            cause = (
                f"{usable} of {self.length} are usable, after empty cells and the start of each "
                f"trial, and at least {max(usable + short, LEAST_ROWS)} are needed"
            )
        size = f" for {regressors} regressors at lags={lags}" if lags else ""
        if spent > 1:
            size += f", and {spent - 1} for covariates and what was taken out"
        raise InputError(f"Too few rows: {cause}{size}. {remedy}".strip())

    def moments(self, lags: int) -> Moments:
        """The Gram matrix of all windows, less their mean and their fit on the covariates."""
        return self._regress(lags).moments

    def _regress(self, lags: int) -> _Regression:
        """The Schur complement of the covariates' block, on the directions in which they vary."""
        if self._regression is not None and self._regression.moments.lags == lags:
            return self._regression
        self._regression = None
        gram, means = self._gram(lags)
        basis = loadings = np.zeros((0, 0))
        if self.covariates:
            given = np.arange(len(gram)) % self.values.shape[1] >= len(self.nodes)
            variances, directions = np.linalg.eigh(gram[np.ix_(given, given)])
            varies = variances > COLLINEAR * max(variances[-1], 1)
            basis = (directions[:, varies] / np.sqrt(variances[varies])).T
            loadings = basis @ gram[np.ix_(given, ~given)]
            gram = gram[np.ix_(~given, ~given)]
            gram -= loadings.T @ loadings
            # With too few rows everything is explained, and `require` names that cause.
            if self.windows(lags) > len(basis) + SPARE_ROWS:
                self._refuse_explained(gram.diagonal()[: len(self.nodes)])
        moments = Moments(self.nodes, lags, self.windows(lags), gram, self.spent(lags) + len(basis))
        self._regression = _Regression(moments, means.reshape(lags + 1, -1), basis, loadings)
        return self._regression

    def drift(self, parts: int) -> Floats:
        """The share of each node's variance that lies between so many stretches of the rows."""
        length = len(self.values) // parts
        sums = np.ones(length) @ self.values[: parts * length].reshape(parts, length, -1)
        return np.asarray((sums[:, : len(self.nodes)] ** 2).sum(axis=0) / length / self.windows(0))

    def _gram(self, lags: int) -> tuple[Floats, Floats]:
        """The covariance and the means of the windows.

        Only the first row of blocks takes a pass over the data. Block [a, b] is then block
        [a - 1, b - 1], plus the window before each unbroken run, less the last window in it.
        """
        size, rows = self.values.shape[1], self.windows(lags)
        if size * (lags + 1) > MOST_TERMS:
            raise LimitError(
                f"{size} columns at lags={lags} make {size * (lags + 1):,} terms, and the limit is "
                f"{MOST_TERMS:,}. Use fewer lags or columns."
            )
        width = size * lags
        gram, sums = np.zeros((width + size,) * 2), np.zeros(width + size)
        gram[:size], sums[:size] = np.concatenate(self._lagged_products(lags), 1), self._column_sums
        early = self._starts[:, None] + np.arange(lags)
        for block in self._windows(early[early < self._stops[:, None]], lags):
            gram[:size] -= block[:, :size].T @ block
            sums[:size] -= block[:, :size].sum(axis=0)
        gram[size:, :size] = gram[:size, size:].T
        long = self._stops - self._starts > lags
        ends = np.concatenate([self._starts[long] + lags, self._stops[long]]) - 1
        signs = np.repeat([1.0, -1.0], len(ends) // 2)
        for block in self._windows(ends, lags - 1):
            signed, signs = block.T * signs[: len(block)], signs[len(block) :]
            sums[size:] += signed.sum(axis=1)
            for terms in chunks(width, width):
                gram[size:, size:][terms] += signed[terms] @ block
        for start in range(0, width, size):
            gram[start + size : start + 2 * size, size:] += gram[start : start + size, :width]
        means = sums.reshape(-1, size).cumsum(axis=0).ravel() / rows
        gram /= rows
        for terms in chunks(len(gram), len(gram)):
            gram[terms] -= means[terms, None] * means
        return gram, means

    def _lagged_products(self, lags: int) -> list[Floats]:
        """For each k, the sum over all t of y(t) y(t - k)ᵀ. No sum is taken twice."""
        x, size = self.values, self.values.shape[1]
        missing = range(len(self._products), lags + 1)
        products = np.zeros((len(missing), size, size))
        for rows in chunks(len(x), size, least=1024) if missing else ():
            for product, lag in zip(products, missing, strict=True):
                now = x[lag:][rows]
                product += now.T @ x[rows][: len(now)]
        self._products.extend(products)
        return self._products[: lags + 1]

    def _windows(self, times: Indices, lags: int) -> Iterator[Floats]:
        """The windows that end at some rows, in pieces. Before the first row lie zeros."""
        width = self.values.shape[1] * max(lags, 1)
        for chunk in chunks(len(times), width, least=64) if lags >= 0 else ():
            rows = times[chunk, None] - np.arange(lags + 1)
            block = self.values[np.maximum(rows, 0)]
            block[rows < 0] = 0
            yield block.reshape(len(rows), -1)

    def _find_gaps(self) -> NDArray[np.intp]:
        finite = np.isfinite(self.values)
        if finite.all():
            return np.zeros(0, np.intp)
        for column in np.flatnonzero(~finite.any(axis=0)) if self.length else ():
            name = (self.nodes + self.covariates)[column]
            raise InputError(f"Column {name!r} is empty. Leave it out.")
        return np.flatnonzero(~finite.all(axis=1))

    def _standardize(self, gaps: Indices) -> None:
        """Give each column mean 0 and variance 1, in place. It is first divided by a power of two,
        which is exact and keeps its squares from overflowing."""
        x, count = self.values, self.windows(0)
        first = x[self._starts[self._stops > self._starts][0]].copy()
        x[gaps] = first
        x -= first
        extent = np.maximum(by_column(np.maximum, x), -by_column(np.minimum, x))
        constant = extent <= 4 * np.spacing(abs(first))
        for column in np.flatnonzero(constant[: len(self.nodes)]):
            raise InputError(f"Column {self.nodes[column]!r} is constant. Leave it out.")
        x[:, constant] = 0  # A constant covariate only repeats the intercept.
        x /= (power := np.ldexp(0.5, np.frexp(extent)[1]))
        x -= by_column(np.add, x) / count
        x[gaps] = 0
        x /= (spread := np.sqrt(column_squares(x) / count) + constant)
        self.scales = self.scales * power * spread
        self._column_sums = by_column(np.add, x)


def found_once(find: Callable[[Series], T]) -> Callable[[Series], T]:
    """Keep a function's result with its series, so that all methods on those data share it."""

    @wraps(find)
    def kept(series: Series) -> T:
        name = f"{find.__module__}.{find.__name__}"
        if name not in series._found:
            series._found[name] = find(series)
        found: T = series._found[name]
        return found

    return kept


def whole_lags(lags: object) -> int:
    if isinstance(lags, bool) or not isinstance(lags, Integral) or int(lags) < 1:
        raise InputError(
            f"lags must be a whole number, 1 or more, not {lags!r}. "
            "Leave it out to choose it from the data."
        )
    return int(lags)
