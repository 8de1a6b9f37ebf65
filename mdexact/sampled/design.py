"""The windows of a series, each a row with its lags, as a design matrix and as its Gram matrix."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdexact.arrays import Floats, Indices
from mdexact.sampled import regression
from mdexact.sampled.chunks import by_column, chunks, column_squares
from mdexact.sampled.moments import Moments

DITHER = 1e-8
"""The variance of a noise that every input is taken to be recorded with. The lags of a designed
input are collinear, which is no fault. With this they are not, and no estimate changes."""
KEPT = 2**21
"""A design keeps its pieces, and a series its designs, up to so many numbers."""


class Runs(NamedTuple):
    """The stretches of rows between gaps."""

    starts: Indices
    stops: Indices

    def count(self, lags: int) -> int:
        return int(np.maximum(self.stops - self.starts - lags, 0).sum())

    def ends(self, lags: int) -> Indices:
        """The rows at which the windows end."""
        counts = np.maximum(self.stops - self.starts - lags, 0)
        return np.arange(counts.sum()) + np.repeat(self.stops - counts.cumsum(), counts)


class Design:
    """The nodes' terms, less their fit on an intercept and on the covariates' terms.

    Args:
        values, runs: The nodes and then the covariates, with zeros between the runs.
        inputs: For each node, whether it is an input.
        spent: The degrees of freedom that the intercept and any cleaning use.
        weights: One for each row of `values`, or None if all count alike.
    """

    def __init__(
        self,
        values: Floats,
        runs: Runs,
        nodes: tuple[str, ...],
        inputs: NDArray[np.bool_],
        lags: int,
        spent: int,
        weights: Floats | None,
    ) -> None:
        self._values, self._runs, self._size, self.lags = values, runs, len(nodes), lags
        self.inputs, self.weights, self.rows = inputs, weights, runs.count(lags)
        gram, self._means = self._steady_sums() if weights is None else self._weighted_sums()
        for terms in chunks(len(gram), len(gram)):
            gram[terms] -= self._means[terms, None] * self._means
        self._given, self._slopes = np.zeros(0, np.intp), np.zeros((0, 0))
        self._own = np.flatnonzero(np.arange(len(gram)) % values.shape[1] < self._size)
        if len(self._own) < len(gram):
            given = np.setdiff1d(np.arange(len(gram)), self._own)
            self._given = given[regression.independent(regression.block(gram, given))]
            across = regression.block(gram, self._given, self._own)
            self._slopes = regression.slopes(regression.block(gram, self._given), across)
            gram = regression.block(gram, self._own) - across.T @ self._slopes
        self.dither = DITHER * np.tile(inputs, lags + 1)
        gram.flat[:: len(gram) + 1] += self.dither
        self.moments = Moments(nodes, lags, self.rows, gram, spent + len(self._given))

    def pieces(self) -> Iterator[tuple[Indices, Floats]]:
        """Some rows of `values`, and the design [term, row] of the windows that end there."""
        return iter(self._kept) if self.rows * len(self._own) <= KEPT else self._pieces()

    def scaled(self) -> Iterator[Floats]:
        """The pieces, so weighted that the mean of their products is the Gram matrix."""
        for rows, piece in self.pieces():
            yield piece if self.weights is None else piece * self._roots(rows)

    @cached_property
    def distances(self) -> list[Floats]:
        """For each piece, h / (1 - h), where h is a row's leverage among all the terms."""
        whitening = regression.whitening(self.moments.gram)
        leverages = (column_squares(whitening @ piece) / self.rows for piece in self.scaled())
        return [each / np.maximum(1 - each, regression.COLLINEAR) for each in leverages]

    @cached_property
    def _kept(self) -> list[tuple[Indices, Floats]]:
        return list(self._pieces())

    def _pieces(self) -> Iterator[tuple[Indices, Floats]]:
        for rows, piece in self._windows():
            piece -= self._means[:, None]
            if len(self._own) < len(piece):
                piece = piece[self._own] - self._slopes.T @ piece[self._given]
            yield rows, piece

    def _windows(self) -> Iterator[tuple[Indices, Floats]]:
        lags, width, ends = self.lags, self._values.shape[1], self._runs.ends(self.lags)
        for chunk in chunks(len(ends), width * (lags + 1), least=256):
            rows = ends[chunk]
            piece = np.empty((lags + 1, width, len(rows)))
            if rows[-1] - rows[0] < len(rows):
                stretch = np.ascontiguousarray(self._values[rows[0] - lags : rows[-1] + 1].T)
                for lag in range(lags + 1):
                    piece[lag] = stretch[:, lags - lag : lags - lag + len(rows)]
            else:
                for lag in range(lags + 1):
                    piece[lag] = self._values.take(rows - lag, axis=0).T
            yield rows, piece.reshape(-1, len(rows))

    def _roots(self, rows: Indices) -> Floats:
        assert self.weights is not None
        return np.sqrt(self.weights[rows] / self._mean_weight)

    def _weighted_sums(self) -> tuple[Floats, Floats]:
        """The weighted means of the windows' products, and of the windows."""
        assert self.weights is not None
        self._mean_weight = self.weights[self._runs.ends(self.lags)].mean(dtype=float)
        side = self._values.shape[1] * (self.lags + 1)
        gram, sums = np.zeros((side, side)), np.zeros(side)
        for rows, piece in self._windows():
            piece *= (roots := self._roots(rows))
            gram += piece @ piece.T
            sums += piece @ roots
        gram /= self.rows
        return gram, sums / self.rows

    def _steady_sums(self) -> tuple[Floats, Floats]:
        """The same without weights, where only the first row of blocks takes a pass over the data.

        Block [a, b] is block [a - 1, b - 1], plus the window before each run, less the last in it.
        """
        x, lags, (starts, stops) = self._values, self.lags, self._runs
        size = x.shape[1]
        width = size * lags
        gram, sums = np.zeros((width + size,) * 2), np.zeros(width + size)
        for rows in chunks(len(x), size, least=1024):
            for lag in range(lags + 1):
                now = x[lag:][rows]
                gram[:size, lag * size : (lag + 1) * size] += now.T @ x[rows][: len(now)]
        sums[:size] = by_column(np.add, x)
        early = starts[:, None] + np.arange(lags)
        for block in self._edges(early[early < stops[:, None]], lags):
            gram[:size] -= block[:, :size].T @ block
            sums[:size] -= block[:, :size].sum(axis=0)
        gram[size:, :size] = gram[:size, size:].T
        long = stops - starts > lags
        ends = np.concatenate([starts[long] + lags, stops[long]]) - 1
        signs = np.repeat([1.0, -1.0], len(ends) // 2)
        for block in self._edges(ends, lags - 1):
            signed, signs = block.T * signs[: len(block)], signs[len(block) :]
            sums[size:] += signed.sum(axis=1)
            for terms in chunks(width, width):
                gram[size:, size:][terms] += signed[terms] @ block
        for start in range(0, width, size):
            gram[start + size : start + 2 * size, size:] += gram[start : start + size, :width]
        gram /= self.rows
        return gram, sums.reshape(-1, size).cumsum(axis=0).ravel() / self.rows

    def _edges(self, times: Indices, lags: int) -> Iterator[Floats]:
        """The windows [row, term] that end at some rows. Before the first row lie zeros."""
        width = self._values.shape[1] * max(lags, 1)
        for chunk in chunks(len(times), width, least=64) if lags >= 0 else ():
            rows = times[chunk, None] - np.arange(lags + 1)
            block = self._values[np.maximum(rows, 0)]
            block[rows < 0] = 0
            yield block.reshape(len(rows), -1)
