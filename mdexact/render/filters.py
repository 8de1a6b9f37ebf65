"""The impulse and the frequency response of each component of a Wiener filter."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mdexact.arrays import Floats
from mdexact.errors import InputError, listed, unknown
from mdexact.oracle.queries import separated
from mdexact.render import style
from mdexact.spectral.forms import filter_size
from mdexact.spectral.wiener import WienerFilter

MOST_SIGNALS = 20
"""Rows of one figure. Of more signals, those with the largest weights are drawn."""
_TAIL = 1e-6
"""The share of its peak below which a response counts as over."""
_STEMS = 60
MOST_TAPS = 2**16
"""The weights from which a frequency response is summed."""


def plot_filter(
    estimate: WienerFilter, signals: Iterable[str] | None = None, taps: int | None = None
) -> Figure:
    """A row for each of `signals`. By default, `taps` covers the weights that can be seen."""
    responses, settled = _whole_responses(estimate)
    chosen = _chosen(responses, signals)
    zero = {signal: _is_zero(estimate, signal) for signal in chosen}
    if taps is None:
        taps = max([8, *(_visible(responses[s]) + 2 for s in chosen if not zero[s])])
    elif not taps:
        raise InputError("The number of taps to draw must be at least 1.")
    first = estimate.impulse_response(taps)
    figure, axes = style.panels(len(chosen), 3, 3.1, 1.45 if len(chosen) < 7 else 0.95, 1)
    for row, signal in enumerate(chosen):
        impulse, gain, phase = panels = axes[3 * row : 3 * row + 3]
        _impulse(impulse, np.array(first[signal]) * (not zero[signal]))
        _frequency(gain, phase, responses[signal] * (not zero[signal]))
        if zero[signal]:
            style.remark(impulse, "proved zero")
            impulse.set(ylim=(-1, 1), yticks=[0])
            gain.set(ylim=(-0.05, 1), yticks=[0])
        impulse.set_ylabel(style.wrapped(signal), rotation=0, ha="right", va="center")
        impulse.yaxis.label.set(**style.LITERAL)
        for panel in panels:
            panel.tick_params(labelbottom=signal == chosen[-1])
    headings = "Impulse response", "Gain", "Phase"
    units = "Further delay, in steps", *["Frequency, in radians a step"] * 2
    for top, bottom, heading, unit in zip(axes, axes[-3:], headings, units, strict=False):
        top.set_title(heading, size="medium")
        bottom.set_xlabel(unit)
    title = f"Wiener filter for {style.shortened(estimate.target, 40)}"
    if len(chosen) < len(responses):
        title += f": {len(chosen)} of {len(responses)} signals"
    if not settled:
        title += f"\nGain and phase are those of the first {MOST_TAPS:,} weights"
    figure.align_ylabels()
    figure.suptitle(title, **style.LITERAL)
    return figure


def _whole_responses(estimate: WienerFilter) -> tuple[dict[str, Floats], bool]:
    """The impulse responses until they die out, and whether they do within the limit on taps."""
    taps = 256 + 2 * filter_size(estimate)
    while True:
        taps = min(taps, MOST_TAPS)
        responses = {s: np.array(row) for s, row in estimate.impulse_response(taps).items()}
        settled = all(abs(r[taps // 2 :]).max() <= _TAIL * abs(r).max() for r in responses.values())
        if settled or taps == MOST_TAPS:
            return responses, settled
        taps *= 4


def _chosen(responses: dict[str, Floats], signals: Iterable[str] | None) -> list[str]:
    if signals is None:
        largest = sorted(responses, key=lambda s: -abs(responses[s]).max())[:MOST_SIGNALS]
        signals = [signal for signal in responses if signal in largest]
    chosen = list(dict.fromkeys(listed(signals)))
    for signal in chosen:
        if signal not in responses:
            raise InputError(unknown("signal", signal, responses))
    if not 0 < len(chosen) <= MOST_SIGNALS:
        raise InputError(
            f"A picture of a filter shows 1 to {MOST_SIGNALS} given signals, not {len(chosen)}."
        )
    return chosen


def _is_zero(estimate: WienerFilter, signal: str) -> bool:
    """Left to itself, rounding noise would fill the panel."""
    others = [other for other in estimate.signals if other != signal]
    return separated(estimate.net, estimate.target, signal, others).value is True


def _visible(response: Floats) -> int:
    return int(np.flatnonzero(abs(response) >= 0.01 * abs(response).max())[-1]) + 1


def _impulse(panel: Axes, weights: Floats) -> None:
    panel.axhline(0, color=style.GUIDE, linewidth=0.8)
    panel.vlines(range(len(weights)), 0, weights, color=style.BLUE, linewidth=1.2)
    panel.plot(weights, "o" if len(weights) <= _STEMS else ",", color=style.BLUE, markersize=3.5)
    panel.margins(y=0.15)
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def _frequency(gain: Axes, phase: Axes, response: Floats) -> None:
    values = np.fft.rfft(response, 2 * max(len(response), 512))
    angles, sizes = np.linspace(0, np.pi, len(values)), abs(values)
    gain.plot(angles, sizes, color=style.BLUE)
    gain.set_ylim(0, 1.1 * sizes.max() or 1)
    # The turn keeps a negative gain at +π, whatever the sign of its rounding error.
    turns = np.angle(values * np.exp(-1e-6j))
    turns[(sizes <= _TAIL * sizes.max()) | (abs(np.diff(turns, prepend=turns[0])) > np.pi)] = np.nan
    phase.plot(angles, turns, color=style.BLUE)
    phase.set_yticks([-np.pi, 0, np.pi], ["−π", "0", "π"])
    phase.set_ylim(-3.6, 3.6)
    for panel in gain, phase:
        panel.set_xticks([0, np.pi / 2, np.pi], ["0", "π/2", "π"])
        panel.set_xlim(0, np.pi)
