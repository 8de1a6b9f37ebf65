import json
from fractions import Fraction

import numpy as np
import pytest

import mdexact as mx
from mdexact.testing import export_cases

Z = 1.3 * np.exp(0.7j)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    export_cases(folder)
    return {it["name"]: it for it in json.loads((folder / "cases.json").read_text())["cases"]}


def value(entry):
    return np.polyval(entry["b"][::-1], 1 / Z) / np.polyval(entry["a"][::-1], 1 / Z)


def test_arrays_and_matrices_describe_the_model_in_the_text(cases):
    for case in cases.values():
        nodes, system = case["nodes"], case["state_space"]
        n, m = len(nodes), system["states"]
        H = np.zeros((n, n), complex)
        for link in case["links"]:
            H[nodes.index(link["target"]), nodes.index(link["source"])] = value(link)
            assert [float(Fraction(text)) for text in link["exact_b"]] == pytest.approx(link["b"])
        closed = np.linalg.solve(np.eye(n) - H, np.diag(list(map(value, case["noise"]))))
        shapes = {"A": (m, m), "B": (m, n), "C": (n, m), "D": (n, n)}
        A, B, C, D = (np.reshape(system[name], shape) for name, shape in shapes.items())
        assert D + C @ np.linalg.solve(Z * np.eye(m) - A, B) == pytest.approx(closed)
        assert system["variances"] == pytest.approx([it["variance"] for it in case["noise"]])
        assert len(mx.LDIM(**case["model"]).links) == len(case["links"])


def test_reference_filters_match_a_closed_form(cases):
    (link,) = cases["delay"]["links"]
    filters = [it for it in cases["delay"]["filters"] if it["target"] == link["target"]]
    assert [it["error_variance"] for it in filters] == pytest.approx([1.64, 1.64, 1, 1])
    assert filters[2]["given"] == [f"{link['target']}/z", f"{link['source']}/z"]
    assert filters[2]["impulse_responses"][1][:3] == pytest.approx([0.8, 0, 0])
    assert filters[3]["impulse_responses"][1][:3] == pytest.approx([0, 0.8, 0])


def test_an_earlier_export_is_replaced_and_nothing_else(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "mine.csv").write_text("1")
    export_cases(tmp_path, "data")
    assert len(list(tmp_path.glob("data/*"))) > 100
    export_cases(tmp_path)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["cases.json", "data", "mine.csv"]


@pytest.mark.parametrize("name", ["cases.json", "data/case02_01.csv"])
def test_a_users_file_is_in_the_way(tmp_path, name):
    (tmp_path / "data").mkdir()
    (tmp_path / name).write_text("{}")
    with pytest.raises(mx.InputError, match="no part of an export"):
        export_cases(tmp_path, "data")
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["{}"]
    with pytest.raises(mx.InputError, match="is a file"):
        export_cases(tmp_path / name)
