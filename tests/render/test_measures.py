from io import BytesIO

import numpy as np
import pytest

import mdexact as mx


def texts(figure):
    figure.savefig(BytesIO())
    return [text.get_text() for text in figure.findobj(lambda each: hasattr(each, "get_text"))]


def test_a_heat_map_has_a_row_for_each_target_and_literal_names():
    figure = mx.measure(mx.LDIM(links={"$^a^$ -> b": "1/z"}), "granger").plot()
    cells = figure.axes[0].images[0].get_array()
    assert cells[1, 0] == pytest.approx(np.log(2)) and cells[0, 1] == 0
    assert {"$^a^$", "0.693"} <= set(texts(figure))


def test_a_spectrum_lies_in_its_cell_in_order_of_frequency():
    figure = mx.measure("barnett2011", "granger", [100, 0, 50], fs=200).plot()
    absent, link = figure.axes[0].collections[-1].get_segments()
    assert (absent // 1 == [0, 1]).all() and not np.ptp(absent[:, 1])
    assert (link // 1 == [1, 0]).all() and (np.diff(link, axis=0) > 0).all()  # It falls.
    assert "Frequency, 0 to 100 Hz" in texts(figure)


def test_nodes_are_picked_and_checked():
    result = mx.measure("ding2006", "pdc", [0.1])
    cells = result.plot(nodes=["y3", "y2"]).axes[0].images[0].get_array()
    assert cells[0, 1] == result.values[1, 2, 0] > 0
    with pytest.raises(mx.InputError, match="y9"):
        result.plot(nodes=["y9"])


def test_many_spectra_are_drawn_as_their_peaks():
    values = np.random.default_rng(0).random((60, 60, 3))
    result = mx.Measure("dtf", tuple(map(str, range(60))), values, 0 * values, np.arange(3) / 4)
    assert np.array_equal(result.plot().axes[0].images[0].get_array(), values.max(axis=2).T)


def test_one_question_gets_a_grid_of_its_own():
    frequencies, values = (
        mx.granger("barnett2011", "y", "x", fs=200).plot().axes[0].lines[0].get_data()
    )
    assert frequencies[-1] == 100 and values[0] == pytest.approx(np.log(2))
    assert "proved zero" in texts(mx.granger("barnett2011", "x", "y").plot())
