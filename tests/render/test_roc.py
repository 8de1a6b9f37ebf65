import numpy as np
import pytest

import mdexact as mx
from mdexact.render.style import save


def test_six_panels_hold_the_curves_in_styles_that_differ_without_colour(tmp_path):
    result = mx.roc(runs=3, samples=[50, 100, 200, 400], jobs=1)
    figure = result.plot()
    titles = [panel.get_title("left")[4:] for panel in figure.axes]
    assert titles == [method for method in result.methods if method != "paper"]
    _, *curves = figure.axes[1].lines
    areas = [np.trapezoid(curve.get_ydata(), curve.get_xdata()) for curve in curves]
    assert areas == pytest.approx([result.auc("granger", size) for size in result.samples])
    assert len({curve.get_linewidth() for curve in curves}) == 4
    assert figure.canvas.manager is None
    with pytest.raises(mx.InputError, match="format"):
        save(figure, tmp_path / "figure.docx")
