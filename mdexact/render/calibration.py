"""A calibration: the p-values of separations, and the power of links."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.stats import beta

from mdexact.render import style
from mdexact.studies.calibration.report import Calibration

_BAND = 0.99
_CURVES: list[tuple[bool, str, dict[str, Any]]] = [
    (False, "an F-test", {"color": style.BLUE, "linewidth": 0.6, "alpha": 0.6}),
    (True, "a mismatch", {"color": style.ALERT, "linewidth": 1.5, "linestyle": "--"}),
]


def plot_calibration(result: Calibration) -> Figure:
    figure, (uniform, rates, power) = style.panels(1, 3, 3.7, 3.5, 1.5)
    for panel, draw in (uniform, _p_values), (rates, _rates), (power, _power):
        keys = draw(panel, result)
        columns = 1 + all(len(label) < 14 for _, label in keys)
        style.legend(panel, keys, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=columns)
    sizes = "{runs:,} runs of {samples:,} samples".format(**result.settings)
    figure.suptitle(f"Calibration {result.status}: {sizes}")
    return figure


def _p_values(panel: Axes, result: Calibration) -> list[tuple[Artist, str]]:
    """Quantiles against those of the uniform law, on scales that open up the small ones."""
    runs = len(result.p_values)
    ranks = np.unique(np.geomspace(1, runs, 60).round()).astype(int)
    expected, floor = ranks / (runs + 1), 0.01 / (runs + 1)
    low, high = (beta.ppf((1 + side * _BAND) / 2, ranks, runs + 1 - ranks) for side in (-1, 1))
    band = panel.fill_between(expected, low, high, color="0.88", linewidth=0)
    keys: list[tuple[Artist, str]] = [(band, f"uniform, pointwise {_BAND:.0%}")]
    quantiles = np.sort(result.p_values, axis=0)[ranks - 1].clip(floor).T
    for wrong, label, look in _CURVES:
        curves = [
            np.c_[expected, row]
            for row, test in zip(quantiles, result.tests, strict=True)
            if test.separated and bool(test.mismatch or test.slip) == wrong
        ]
        if curves:
            keys.append((panel.add_collection(LineCollection(curves, **look)), label))
    if len(keys) == 1:
        style.remark(panel, "no separations")
    panel.plot([floor, 1], [floor, 1], color="black", linewidth=0.8)
    panel.set(xscale="log", yscale="log", xlim=(0.7 * expected[0], 1), ylim=(floor, 1))
    panel.set(xlabel="Uniform quantile", ylabel="Observed p-value")
    panel.set_title("(a) p-values of separations", loc="left", size="medium")
    return keys


def _rates(panel: Axes, result: Calibration) -> list[tuple[Artist, str]]:
    keys: list[tuple[Artist, str]] = []
    panel.plot([0, 1], [0, 1], color="black", linewidth=0.8)
    for wrong, label, marker, colour in (
        (False, "an F-test", "o", style.BLUE),
        (True, "a mismatch", "x", style.ALERT),
    ):
        tests = [test for test in result.tests if bool(test.mismatch or test.slip) == wrong]
        if tests:
            points = [test.predicted for test in tests], [test.observed for test in tests]
            keys.append((panel.plot(*points, marker, color=colour, mfc="none", ms=5)[0], label))
    if rates := [pair.observed for pair in result.false_pairs]:
        alphas = [result.settings["alpha"]] * len(rates)
        keys.append((panel.plot(alphas, rates, "s", color=style.ALERT, ms=5)[0], "a false pair"))
    panel.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), xlabel="Predicted", ylabel="Observed")
    panel.set_title("(b) Rates of rejection", loc="left", size="medium")
    return keys


def _power(panel: Axes, result: Calibration) -> list[tuple[Artist, str]]:
    """The links of the graph, of which the weakest are named."""
    keys: list[tuple[Artist, str]] = []
    samples, sizes = result.settings["samples"], result.sample_sizes
    pairs = zip(result.links, result.power_curves, strict=True)
    weakest = sorted((pair for pair in pairs if pair[0].in_graph), key=lambda pair: pair[1].sum())
    for index, (link, curve) in enumerate(weakest):
        if index >= style.NAMED_CURVES - 2:
            panel.plot(result.sample_sizes, curve, color="0.75", linewidth=0.7, zorder=1)
            continue
        look = style.marked_line(index)
        (line,) = panel.plot(result.sample_sizes, curve, **look)
        spot = {"marker": look["marker"], "mec": look["color"], "mfc": "white", "ms": 8, "mew": 1.3}
        panel.plot(samples, link.observed, **spot, zorder=4)
        keys.append((line, style.link_label(link.test, link.source, link.target)))
    if len(weakest) > len(keys):
        keys.append((Line2D([], [], color="0.75"), f"{len(weakest) - len(keys)} more"))
    if weakest:
        keys.append((Line2D([], [], ls="", marker="o", mec="0.3", mfc="white", ms=8), "observed"))
        rising = sizes[np.min([curve for _, curve in weakest], axis=0) < 0.999]
        sizes = sizes[sizes <= 4 * max([samples, *rising])]
    else:
        style.remark(panel, "no links")
    panel.axhline(result.settings["power"], color="0.5", linestyle=":", linewidth=1)
    panel.set(xscale="log", xlim=(sizes[0], max(sizes[-1], 1.5 * samples)), ylim=(-0.04, 1.04))
    panel.set(xlabel="Samples", ylabel="Power, at least")
    panel.set_title("(c) Power of each link", loc="left", size="medium")
    return keys
