import numpy as np
import pytest

from mdexact.errors import InputError, LimitError, require_known, unknown, whole_number


def test_known_names_can_be_told_apart_and_a_long_list_is_cut():
    assert unknown("node", "q", ["a, b", "c"]).endswith("Known: 'a, b', c.")
    assert unknown("node", "?", [f"y{k}" for k in range(50)]).endswith("y10, y11 and 38 more.")


@pytest.mark.parametrize("name", ["grd", None, ["grid"]])
def test_only_a_known_name_passes(name):
    require_known("engine", "grid", {"grid"})
    with pytest.raises(InputError, match="Unknown engine"):
        require_known("engine", name, {"grid"})


@pytest.mark.parametrize("value", [0, True, 2.0, "2", None, np.array([2, 3])])
def test_what_is_no_whole_number_is_refused(value):
    with pytest.raises(InputError, match="runs must be a whole number, 1 or more"):
        whole_number("runs", value)


def test_numpy_integers_become_plain_ones():
    assert type(whole_number("runs", np.int8(3))) is int
    with pytest.raises(InputError, match=r"not -1\."):
        whole_number("runs", np.int64(-1))
    with pytest.raises(LimitError, match="limit of 2"):
        whole_number("runs", np.int64(3), most=2)
