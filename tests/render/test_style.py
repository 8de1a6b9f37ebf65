from matplotlib import pyplot

import mdexact as mx


def test_pyplot_learns_of_a_figure_only_when_it_is_shown(monkeypatch):
    pyplot.switch_backend("agg")
    shown = []
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(pyplot.gcf()))
    figure = mx.load("fig4").plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert not pyplot.get_fignums()
    figure.show()
    figure.show()
    assert (shown, len(pyplot.get_fignums())) == ([figure, figure], 1)
    pyplot.close(figure)
