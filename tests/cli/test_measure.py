import io
import json
from math import log

import numpy as np
import pandas as pd
import pytest

MINIMAL = log((3 + 5**0.5) / 4)
QUESTION = ["measure", "barnett2011", "granger", "--source", "y", "--target", "x"]


def test_the_table_has_a_row_for_each_pair(run):
    rows = [line.split() for line in run("measure", "barnett2011", "granger").stdout.splitlines()]
    assert ["y", "x", f"{MINIMAL:.6g}"] in rows and ["x", "y", "0"] in rows


@pytest.mark.parametrize("engine", ["exact", "grid"])
def test_json_in_hertz(run, engine):
    words = ["--points", 2, "--fs", 200, "--json", "--engine", engine]
    found = json.loads(run("measure", "barnett2011", "granger", *words).stdout)
    assert (found["frequencies"], found["engine"]) == ([0, 100], engine)
    assert found["values"][1][0] == pytest.approx([log(2), log(10 / 9)])


def test_conditioning_removes_an_indirect_link(run):
    def printed(*words):
        return json.loads(run("measure", "ding2006", "granger", "--json", *words).stdout)

    pair = ["--source", "y2", "--target", "y1"]
    assert printed()["values"][1][0] == printed(*pair, "--given", "y3")["value"] == 0
    pairwise = printed("--unconditional")["values"][1][0]
    assert printed(*pair, "--unconditional")["value"] == pytest.approx(pairwise) and pairwise > 0.1


def test_csv_keeps_names_as_text(run, model_file, tmp_path):
    model, out = model_file("[links]\n'=a,\"b -> é' = '1/z'"), tmp_path / "out.csv"
    printed = run("measure", model, "granger", "--frequencies", "0.1", "--csv", "-o", out).stdout
    assert printed == out.read_text(encoding="utf-8")
    first = pd.read_csv(out).iloc[0]
    assert list(first[:4]) == ["'=a,\"b", "é", 0.1, pytest.approx(log(2))]


def test_one_question_with_a_band_and_a_closed_form(run):
    words = [*QUESTION, "--band", 0, 100, "--fs", 200, "--frequencies", 0, "--exact"]
    found = json.loads(run(*words, "--json").stdout)
    assert found["band"]["value"] == pytest.approx(MINIMAL) and "sqrt(5)" in found["exact"]
    table = pd.read_csv(io.StringIO(run(*words, "--csv").stdout))
    assert list(table.over) == ["time", "band", "frequency"] and table.radius.max() < 1e-9
    assert np.allclose(table.value, [MINIMAL, MINIMAL, log(2)])
    assert f"Band mean: {MINIMAL:.6g}" in run(*words).stdout


def test_free_parameters_give_the_closed_form(run):
    assert "c**2" in run(*QUESTION, "--set", "c=free").stdout


@pytest.mark.parametrize("words", [QUESTION, QUESTION[:3], ["measure", "fig4", "spectrum"]])
def test_each_result_is_drawn(run, tmp_path, words):
    assert run(*words, "--plot", tmp_path / "a.png").exit_code == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("grangr", "Did you mean 'granger'"),
        ("pdc --frequencies 40", "Nyquist"),
        ("pdc --frequencies 0:0.5", "--points"),
        ("pdc --frequencies 0.1 --points 3", "once"),
        ("pdc --fs 0", "sampling rate"),
        ("pdc --source y --target x", "needs the measure granger"),
        ("granger --band 0 0.1", "a source and a target"),
        ("granger --source y --target y", "overlap"),
        ("granger --source , --target y", "empty"),
        ("granger --source y --target x --band 0.2 0.2", "empty"),
        ("granger --source y --target x --given x --unconditional", "Keep one"),
        ("granger --json --csv", "--out FILE"),
    ],
)
def test_a_refusal_names_the_cause_and_leaves_the_file(run, tmp_path, words, cause):
    (out := tmp_path / "old.csv").write_text("old")
    result = run("measure", "barnett2011", *words.split(), "--out", out)
    assert (result.exit_code, result.stdout, out.read_text()) == (2, "", "old")
    assert cause in result.stderr
