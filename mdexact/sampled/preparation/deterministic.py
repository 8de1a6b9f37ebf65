"""The deterministic part of the data: an evoked response, trials' levels, a trend and cycles.

Each is a set of covariates whose lags add nothing to their span. Regressing them out of every
column once therefore does, up to the first rows, what giving them in every regression would do
(Frisch, Waugh and Lovell). Their degrees of freedom are counted as spent.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, sparse
from scipy.special import chdtrc

from mdexact.arrays import Floats, Indices
from mdexact.sampled.chunks import CHUNK, chunks, column_squares
from mdexact.sampled.preparation import cycles
from mdexact.sampled.preparation.ownpast import critical_ratio, log_errors, whitened
from mdexact.sampled.series import Series

FALSE_RESPONSE = 1e-3
"""The chance of taking out an evoked response where there is none."""
OWN_LAGS, ROWS_FOR_A_LAG = 13, 60
"""The own past that a deterministic part must improve on. It spans a year of months, but a long
one would mimic that part in a short trial."""
RESONANT_LAGS = 4
"""The least own past against a cycle: enough for two resonances."""
LEAST_TRIAL = 15
"""Rows that a trial needs for a level of its own. A cycle needs four times as many."""
SPARSEST = 8
"""Cycles are sought if at least one step in so many has a row, which bounds the memory."""
MOST_SPENT = 0.25
"""The share of the rows that cycles may use up as degrees of freedom."""
LOOK_AHEAD = 4
"""Lines tried together. The own past is too short to mimic many more."""
NEWTON_STEPS = 4
"""From a quarter of a Fourier frequency, so many steps reach the frequency of a noiseless line."""
WEAK_GAIN = 1.2
"""A weak line, which the past cannot mimic, gains a likelihood ratio of twice its height in the
periodogram. A resonance gains far less than this multiple."""


def without_evoked_response(series: Series) -> Series:
    """Less the mean over trials at each step, if trials agree more than independent ones do."""
    return less_evoked_response(series) if has_evoked_response(series) else series


def has_evoked_response(series: Series) -> bool:
    if len(series.trial_starts) < 2:
        return False
    (steps, members), size = _steps_and_members(series), len(series.nodes)
    parts = (series.values[:, k] for k in chunks(size, len(steps), entries=2 * CHUNK))
    return any(_trials_agree(part, members, size) for part in parts)


def _steps_and_members(series: Series) -> tuple[Indices, sparse.csc_array]:
    steps = np.unique(series.step_numbers(), return_inverse=True)[1]
    return steps, _group_indicators(steps, series.present())


def less_evoked_response(series: Series) -> Series:
    """Less the mean over trials at each step, without a test."""
    steps, members = _steps_and_members(series)
    counts = members.sum(axis=1)
    # A step that only one trial reaches is all response, and leaves nothing to test.
    return series.revised(
        _less_means(series.values, members),
        f"An evoked response was taken out: the mean of the {len(series.trial_starts)} trials at "
        "each step.",
        groups=steps,
        gaps=np.flatnonzero(counts[steps] == 1),
    )


def _trials_agree(values: Floats, members: sparse.csc_array, size: int) -> bool:
    """A one-way analysis of variance by step, with Satterthwaite's degrees of freedom, which allow
    for unequal variances and for autocorrelation."""
    white, counts = whitened(values).astype(float), np.maximum(members.sum(axis=1), 1)[:, None]
    squared = white**2
    squares = members @ squared
    between, mean = ((members @ white) ** 2 / counts).sum(axis=0), (squares / counts).sum(axis=0)
    variance = 2 * ((squares**2 - members @ squared**2) / counts**2).sum(axis=0) + 1e-12

    def significant(variance: Floats) -> bool:
        scale = 2 * mean / variance
        return bool((chdtrc(scale * mean, scale * between) < FALSE_RESPONSE / size).any())

    if not significant(variance):
        return False
    power = abs(fft.rfft(_less_means(white, members), axis=0)) ** 2
    products = fft.irfft(power, axis=0)[: len(counts) // 4 + 1]
    return significant(variance * (1 + 2 * ((products[1:] / (products[0] + 1e-12)) ** 2).sum(0)))


def without_trial_levels(series: Series) -> Series:
    """Less each trial's own mean, if the means differ by more than persistence explains."""
    count = len(series.trial_starts)
    rows = series.windows(0) // count
    if count < 2 or rows < LEAST_TRIAL:
        return series
    trials = series.trial_numbers()
    members = _group_indicators(trials, series.present())
    sums = members @ series.values
    between = (sums**2 / np.maximum(members.sum(axis=1), 1)[:, None]).sum(axis=0)
    if between.max() < critical_ratio(count - 1) / 2:
        return series
    lags = _own_lags(series)
    ends, values = series.usable(lags), _less_means(series.values, members)
    gains = log_errors(series.values, ends, lags) - log_errors(values, ends, lags)
    if gains.max() < critical_ratio(count - 1):
        return series
    note = "The trials differ in level, so each trial's own mean was taken out."
    if count > rows:
        note += (
            " With more trials than rows in each, that biases the tests (Nickell's bias): "
            "a link may also show in reverse."
        )
    return series.revised(values, note, groups=trials)


def _group_indicators(labels: Indices, present: NDArray[np.bool_]) -> sparse.csc_array:
    """[group, row]: 1 where a row that is no gap belongs to a group."""
    shape = labels.max() + 1, len(labels)
    return sparse.csc_array((present * 1.0, labels, np.arange(len(labels) + 1)), shape)


def _less_means(values: Floats, members: sparse.csc_array) -> Floats:
    means = members @ values / np.maximum(members.sum(axis=1), 1)[:, None]
    return np.asarray(values - members.T @ means)


def _own_lags(series: Series, least: int = 1) -> int:
    rows = series.windows(0) // len(series.trial_starts)
    lags = min(max(rows // ROWS_FOR_A_LAG, least), OWN_LAGS)
    while lags and 2 * series.windows(lags) < series.windows(0):
        lags -= 1
    return lags


def without_cycles(series: Series) -> Series:
    """Less a linear trend and cycles. Each trial has its own amplitudes and phases."""
    count, rows = len(series.trial_starts), series.windows(0)
    longest = len(series.values) if series.steps is None else int(series.steps.max()) + 1
    if rows < 4 * LEAST_TRIAL * count or count * longest > SPARSEST * rows:
        return series
    search = _CycleSearch(series, longest)
    search.try_trend()
    while search.try_line():
        pass
    lines = search.frequencies
    if len(lines):
        search.try_harmonics()
        search.try_trend()
    if search.fit is None:
        return series
    parts = ["a linear trend"] * search.trend
    if len(lines):
        periods = ", ".join(f"{1 / line:.4g}" for line in np.sort(lines)[:6])
        more = len(search.frequencies) - min(len(lines), 6)
        kind = "cycles with periods" if len(lines) > 1 else "a cycle with a period"
        parts.append(f"{kind} of {periods} steps" + f", and {more} more frequencies" * (more > 0))
    note = f"A deterministic part was taken out: {'; '.join(parts)}."
    return series.revised(search.as_rows(search.fit.residuals), note, removed=search.fit.rank - 1)


class _CycleSearch:
    """Forward selection: the periodogram proposes a line, which is kept if it improves the
    prediction from each column's own past."""

    def __init__(self, series: Series, longest: int) -> None:
        self.series, self.size = series, len(series.nodes)
        self.count = len(series.trial_starts)
        self.places: Indices | None = None
        self.trials, self.present = series.values[None], series.present()[None]
        if series.steps is not None:
            self.places = series.trial_numbers() * longest + series.steps
            rows = series.usable(0)
            self.trials = np.zeros((self.count, longest, series.values.shape[1]))
            self.present = np.zeros((self.count, longest), bool)
            self.trials.reshape(self.present.size, -1)[self.places[rows]] = series.values[rows]
            self.present.flat[self.places[rows]] = True
        self.frequencies, self.trend = np.zeros(0), False
        self.fit: cycles.HarmonicFit | None = None
        share = MOST_SPENT * series.windows(0) / self.count / cycles.TERMS_OF_A_LINE
        self.most = min(cycles.MOST_LINES, int(share))

    def as_rows(self, trials: Floats) -> Floats:
        rows = trials.reshape(self.present.size, -1)
        return rows if self.places is None else rows[self.places]

    def residuals(self) -> Floats:
        """[trial, step, node], after the fit so far."""
        return (self.trials if self.fit is None else self.fit.residuals)[:, :, : self.size]

    def gains(self, fit: cycles.HarmonicFit, least_lags: int = 1) -> Floats:
        """Each node's likelihood ratio for a new fit against the one so far."""
        lags = _own_lags(self.series, least_lags)
        ends = self.series.usable(lags)
        old = self.fit or cycles.harmonic_fit(self.trials, self.present, np.zeros(0), False)
        before, after = (self.as_rows(one.residuals)[:, : self.size] for one in (old, fit))
        # Of a column that is all deterministic, only rounding is left.
        random = column_squares(before) > 1e-14 * len(before)
        return random * (log_errors(before, ends, lags) - log_errors(after, ends, lags))

    def try_trend(self) -> None:
        left = self.residuals()
        times = np.arange(left.shape[1]) - (left.shape[1] - 1) / 2
        explained = ((times @ left) ** 2).sum(axis=0) / (times @ times)
        variances = np.einsum("kij,kij->j", left, left) / self.series.windows(0)
        critical = critical_ratio(self.count)
        if self.trend or (explained <= critical * variances).all():
            return
        fit = cycles.harmonic_fit(self.trials, self.present, self.frequencies, True)
        if self.gains(fit).max() > critical:
            self.fit, self.trend = fit, True

    def try_line(self) -> bool:
        """Add the tallest line, or the next few if they only help together: the own past mimics
        several strong lines about as well as it mimics one."""
        frequencies, left, steps = self.frequencies, self.residuals(), self.trials.shape[1]
        for added in range(1, min(LOOK_AHEAD, self.most - len(frequencies)) + 1):
            spectrum = cycles.Periodogram.of(left, frequencies)
            peaks = np.array(spectrum.lines(self.count), int)
            peaks = peaks[cycles.is_new(spectrum.frequencies[peaks], frequencies, 1 / steps)]
            if not len(peaks):
                break
            frequencies = np.append(frequencies, spectrum.frequencies[peaks[0]])
            for _ in range(NEWTON_STEPS):
                fit = cycles.harmonic_fit(self.trials, self.present, frequencies, self.trend)
                frequencies, left = fit.frequencies, fit.residuals[:, :, : self.size]
            gains = self.gains(fit, RESONANT_LAGS)
            terms = cycles.TERMS_OF_A_LINE * self.count * added
            height = self.count * spectrum.pooled[peaks[0]]
            weak = added == 1 and (gains - terms).sum() > WEAK_GAIN * height
            if weak or gains.max() > critical_ratio(terms):
                self.fit, self.frequencies = fit, frequencies
                return True
        return False

    def try_harmonics(self) -> None:
        spectrum = cycles.Periodogram.of(self.residuals(), self.frequencies)
        for line in self.frequencies[:3]:
            more = spectrum.harmonics(line, self.frequencies)
            self.frequencies = np.append(self.frequencies, more)[: self.most]
        self.fit = cycles.harmonic_fit(self.trials, self.present, self.frequencies, self.trend)
