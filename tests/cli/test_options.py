import json

import pytest

from mdexact.cli.options import comma_separated
from mdexact.discovery.methods import METHODS
from mdexact.discovery.searches import NAMES


@pytest.mark.parametrize(
    ("value", "items"),
    [
        ('GDP, real,"q"', ["GDP, real", '"q"']),
        ("x, GDP, real/z^2", ["x", "GDP, real/z^2"]),
        ("GDP, real->x,x -> GDP, real", ["GDP, real->x", "x -> GDP, real"]),
        ("GDP, realised,,", ["GDP", "realised"]),
    ],
)
def test_a_comma_in_a_name_separates_nothing(value, items):
    assert comma_separated([value], ["GDP, real", "x", '"q"']) == items


def test_such_a_name_works_in_every_option(run, model_file, tmp_path):
    model, data = model_file('[links]\n"a, b -> c" = 1'), tmp_path / "data.csv"
    run("simulate", model, "--samples", "2e2", "--seed", 0, "--out", data)

    def result(*words):
        return json.loads(run(*words, "--json").stdout)

    assert result("wiener", model, "--target", "c", "--given", "a, b")["error"] == pytest.approx(1)
    assert result("factor", model, "--nodes", "a, b")["nodes"] == ["a, b"]
    for words in ["reconstruct", model], ["infer", data]:
        assert result(*words, "--orient", "--order", "c,a, b")["oriented"] == [["c", "a, b"]]
        assert result(*words, "--orient", "--forbidden", "c->a, b")["oriented"] == [["a, b", "c"]]


def test_help_lists_every_method_and_search(run):
    text = "".join(run("reconstruct", "--help").stdout.split())
    assert [name for name in (*METHODS, *NAMES) if name not in text] == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("wiener benchmark y3 --engine steam", "'steam'"),
        ("wiener benchmark", "one TARGET"),
        ("wiener benchmark y3 --target y2", "one TARGET"),
        ("reconstruct data.csv", "mdexact infer"),
        ("infer benchmark", "mdexact reconstruct"),
        ("infer a.csv ./a.csv", "given twice"),
        ("reconstruct benchmark --certificate a.png --plot a.png", "Two outputs"),
        ("grade cases answers.json --junit a.json --out a.json", "Two outputs"),
        ("sweep benchmark --parameter a14 --low 0 --high 1 --set a14=1", "swept"),
        ("simulate benchmark --samples 10,000", "thousands"),
    ],
)
def test_a_mix_up_is_refused(run, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    result = run(*words.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert not list(tmp_path.iterdir())
