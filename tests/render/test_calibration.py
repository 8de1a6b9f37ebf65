import pytest

import mdexact as mx

NET = mx.LDIM(links={"a -> b": "0.5/z", "b -> b": "0.6/z"})


@pytest.mark.parametrize("fault", [None, "own-past"])
def test_the_panels_hold_the_p_values_the_mismatches_and_the_power(fault):
    result = mx.calibrate(NET, 200, 100, fault=fault, jobs=1)
    uniform, rates, power = result.plot().axes
    least = sorted(c[0, 1] for lines in uniform.collections[1:] for c in lines.get_segments())
    separations = result.p_values[:, [test.separated for test in result.tests]]
    assert least == pytest.approx(sorted(separations.min(axis=0).clip(0.01 / 101)))
    labels = [text.get_text() for text in rates.get_legend().get_texts()]
    assert ("a mismatch" in labels) == bool(fault)
    assert power.lines[0].get_ydata() == pytest.approx(result.power_curves[0])
    assert power.lines[1].get_xydata().tolist() == [[200, result.links[0].observed]]
