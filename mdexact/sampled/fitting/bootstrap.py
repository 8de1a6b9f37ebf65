"""Confidence intervals of a measure, by a block bootstrap with random weights.

The windows, each a row with its lags, are cut into consecutive blocks. A run gives each block an
exponential weight (Rubin, Ann. Statist. 9, 1981), and fits the same structure to the weighted Gram
matrix. A window stays whole, so none crosses a gap, and each residual keeps its own variance
(Gonçalves and Kilian, J. Econometrics 123, 2004). Blocks are for the noise covariance, on which the
measures also depend: flipping signs would leave it fixed, and single rows would miss that loud ones
come together (Brüggemann, Jentsch and Trenkler, J. Econometrics 191, 2016).
"""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri, stdtrit

from mdexact import limits, progress
from mdexact.arrays import Floats
from mdexact.errors import InputError, LimitError, ModelError, probability, whole_number
from mdexact.measures.result import Measure, MeasureIntervals
from mdexact.model.autoregression import autoregression
from mdexact.model.ldim import LDIM
from mdexact.parallel import parallel_map
from mdexact.sampled.fitting.estimates import least_squares
from mdexact.sampled.fitting.model import instability
from mdexact.sampled.fitting.structure import Structure
from mdexact.sampled.moments import Moments
from mdexact.sampled.series import Series

Question = Callable[[LDIM], Measure]

_MOST_BLOCKS, _FEWEST_BLOCKS = 200, 50
"""There are rows^(2/3) blocks up to the first number, and memory may lower that to the second."""
_AMPLITUDES = ("pdc", "gpdc", "dtf", "spectrum")
"""Square roots of quantities that are smooth in the coefficients."""
_SHARES = ("coherence", "partial-coherence", "pdc", "gpdc", "dtf")
"""The measures that cannot exceed 1."""


def intervals(
    series: Series,
    structure: Structure,
    model: LDIM,
    question: Question,
    level: float,
    runs: int,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
) -> MeasureIntervals:
    """The answer to `question` for the fitted `model`, with an interval round each value."""
    level, seed = probability("level", level), whole_number("seed", seed, 0)
    runs, needed = whole_number("runs", runs), math.ceil(round(2 / (1 - level), 6)) - 1
    if runs < needed:
        raise InputError(f"Intervals at level {level:g} need {needed:,} runs or more, not {runs}.")
    estimate = question(model)
    estimate = replace(estimate, values=np.abs(estimate.values))
    if (count := runs * estimate.values.size) > limits.BOOTSTRAP_VALUES:
        raise LimitError(
            f"All runs together have {count:,} values, beyond the limit of "
            f"{limits.BOOTSTRAP_VALUES:,}. Ask for fewer frequencies at a time, or fewer runs."
        )
    moments, blocks = series.moments(structure.lags), _blocks(series, structure.lags)
    draws = _reweighted(moments, blocks, runs, seed)
    job = partial(_run, structure, series.scales, question)
    found, stable = np.empty((runs, *estimate.values.shape)), 0
    results = parallel_map(job, draws, runs, "Bootstrapping", jobs=jobs, scheduler=scheduler)
    with closing(results):
        for values in results:
            if values is not None:
                found[stable], stable = values, stable + 1
    if stable < needed:
        raise InputError(
            f"{runs - stable} of {runs} runs were unstable, and intervals at level {level:g} need "
            f"{needed:,} stable ones. The data are close to drifting: difference them, name the "
            "trend in covariates, or ask for more runs."
        )
    low, high = _ends(estimate, found[:stable], level, _widening(moments, blocks[0], level))
    return MeasureIntervals(estimate, low, high, level, runs, seed, runs - stable)


def _blocks(series: Series, lags: int) -> tuple[Floats, Floats]:
    """For each block the upper triangle of its sums of products, and its number of rows."""
    rows, terms = series.windows(lags), len(series.nodes) * (lags + 1)
    affordable = limits.BOOTSTRAP_VALUES // math.comb(terms + 1, 2)
    if affordable < _FEWEST_BLOCKS:
        most = math.isqrt(2 * limits.BOOTSTRAP_VALUES // _FEWEST_BLOCKS) - 1
        raise LimitError(
            f"{len(series.nodes)} nodes at lags={lags} make {terms:,} terms, and the bootstrap's "
            f"limit is {most:,}. Use fewer lags or nodes."
        )
    count = min(math.ceil(rows ** (2 / 3)), _MOST_BLOCKS, affordable)
    edges, upper = np.arange(count + 1) * rows // count, np.triu_indices(terms)
    sums, done = np.zeros((count, len(upper[0]))), 0
    for piece in series.designs(lags):
        for block, part in enumerate(np.split(piece, np.maximum(edges[1:-1] - done, 0), axis=1)):
            if part.size:
                sums[block] += (part @ part.T)[upper]
        done += piece.shape[1]
        progress.report("Summing blocks of rows", done, rows)
    return sums, np.diff(edges).astype(float)


def _reweighted(
    moments: Moments, blocks: tuple[Floats, Floats], runs: int, seed: int
) -> Iterator[Moments]:
    """The moments of each run. They are drawn here, so the workers cannot change them."""
    (sums, rows), random = blocks, np.random.default_rng(seed)
    upper = np.triu_indices(len(moments.gram))
    for _ in range(runs):
        weights, gram = random.exponential(size=len(rows)), np.empty_like(moments.gram)
        gram[upper] = gram.T[upper] = np.einsum("b,bk->k", weights / (weights @ rows), sums)
        yield replace(moments, gram=gram)


def _run(
    structure: Structure, scales: Floats, question: Question, moments: Moments
) -> Floats | None:
    """The measure of one refit, or None if that is unstable."""
    found = least_squares(moments, structure, scales)
    if instability(found):
        return None
    try:
        model = autoregression(moments.nodes, *found.reduced())
    except ModelError:  # A pole that only rounding had put inside the circle.
        return None
    return np.asarray(np.abs(question(model).values))


def _widening(moments: Moments, sums: Floats, level: float) -> Floats:
    """[source, target]: how much the runs understate the error, when a few loud blocks dominate.

    The fit follows those blocks, by their leverage, and the spread of the runs has only
    Satterthwaite's degrees of freedom (after Bell and McCaffrey, Survey Methodology 28, 2002).
    A block's share of a node's power stands for its leverage. A pair takes its worse node.
    """
    rows, columns = np.triu_indices(len(moments.gram))
    power = sums[:, (rows == columns) & (rows < len(moments.nodes))]
    shares = power / power.sum(axis=0)
    second, third, fourth = ((shares**k).sum(axis=0) for k in (2, 3, 4))
    leverage, freedom, tail = third / second, second**2 / fourth, (1 + level) / 2
    each = stdtrit(freedom, tail) / ndtri(tail) / (1 - leverage)
    return np.asarray(np.maximum.outer(each, each))


def _ends(
    estimate: Measure, found: Floats, level: float, widening: Floats
) -> tuple[Floats, Floats]:
    """Percentiles of the runs, widened and less twice their bias, within the measure's range.

    Noise in the coefficients raises a measure, as it does a sum of squares. The estimate has that
    bias once and the runs have it twice, so plain percentiles would lie above a weak link.
    """
    shares = [(1 - level) / 2, 0.5, (1 + level) / 2]
    values, power = estimate.values, 2 if estimate.name in _AMPLITUDES else 1
    with np.errstate(invalid="ignore"):
        points = np.quantile(found, shares, axis=0, method="weibull", overwrite_input=True)
        unit = np.where(points[2] > 0, points[2], 1)  # Squares in the data's units may underflow.
        lower, middle, upper = (points / unit) ** power
        bias = middle - (values / unit) ** power
        spread = ([lower, upper] - middle) * widening.reshape(
            *widening.shape, *[1] * (values.ndim - 2)
        )
        low, high = unit * np.maximum(middle - 2 * bias + spread, 0) ** (1 / power)
    high = np.minimum(high, 1 if estimate.name in _SHARES else np.inf)
    # A zero of the structure is only nearly zero in a run, whose feedthroughs are multiplied out.
    high[(values == 0) & (estimate.radius == 0)] = 0
    return np.minimum(low, values), np.maximum(high, values)
