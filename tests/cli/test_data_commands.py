import json

import pytest
from typer.testing import CliRunner

import mdexact as mx
from mdexact.cli.app import app


@pytest.fixture
def data(run, tmp_path):
    def simulate(name="data.csv", seed=1):
        run("simulate", "benchmark", "--samples", 3000, "--seed", seed, "--out", tmp_path / name)
        return tmp_path / name

    return simulate


def test_simulated_files_hold_every_digit(run, data):
    assert mx.read_data(data()).equals(mx.simulate(mx.load("benchmark"), 3000, seed=1))
    printed = run("simulate", "benchmark", "--samples", 3000, "--seed", 1).stdout
    assert printed == data().read_text()


@pytest.mark.parametrize(
    "nodes",
    [
        ["=cmd", "+a", "-b", "@c", "'=d", "'e"],
        ["1.5", "7"],
        ["NA", "nan"],
        ['a, "b"', "c;d", "# é", "x²"],
        ["time", "year"],
        ["t"],
    ],
)
def test_names_stay_text_and_read_back(run, model_file, tmp_path, nodes):
    model = model_file(json.dumps({"nodes": nodes}), "model.json")
    run("simulate", model, "--samples", 50, "--seed", 0, "--out", tmp_path / "out.csv")
    header = (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()[0]
    assert not any(cell.lstrip('"').startswith(tuple("=+-@")) for cell in header.split(","))
    frame = mx.read_data(tmp_path / "out.csv")
    assert (list(frame), len(frame)) == (nodes, 50)


def test_a_refused_simulation_leaves_files_whole(run, model_file):
    model, old = model_file('nodes = ["a"]'), model_file("old", "old.csv")
    assert run("simulate", model, "--samples", 0, "--out", old).exit_code == 2
    assert run("simulate", model, "--out", model).exit_code == 2
    assert (old.read_text(), model.read_text()) == ("old", 'nodes = ["a"]')


def test_infer_finds_the_benchmark_from_two_trials(run, data):
    found = json.loads(run("infer", data(), data("more.csv", 2), "--lags", 2, "--json").stdout)
    assert found["feedthrough"] == [["y1", "y3"], ["y1", "y4"], ["y2", "y4"], ["y3", "y4"]]
    assert (found["delayed"], found["lags"], found["rows"]) == ([["y2", "y3"]], 2, 5996)


def test_infer_reports_the_index_the_p_values_and_the_rows(run, tmp_path):
    frame = mx.simulate(mx.load("benchmark"), 500, seed=0)
    frame.loc[100, "y1"] = frame.loc[200, "y4"] = None
    frame.to_csv(tmp_path / "data.csv", index_label="step")
    result = run("infer", tmp_path / "data.csv", "--columns", "y1,y2", "--lags", 2)
    assert result.exit_code == 0
    for expected in "'step' is the time index", "p-value", "Rows used:   495 of 500":
        assert expected in result.stdout


def test_infer_refuses_an_unknown_column(run, data):
    result = run("infer", data(), "--columns", "y1,Y2")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Did you mean 'y2'" in result.stderr


@pytest.mark.parametrize(
    ("words", "status", "verdict"),
    [([], 0, "Passed"), (["--fault", "own-past"], 1, "Failed"), (["--lags", 1], 1, "Undecided")],
)
def test_calibrate(run, words, status, verdict):
    result = run("calibrate", "benchmark", "--runs", 100, *words)
    assert result.exit_code == status
    assert result.stdout.splitlines()[-1].startswith(verdict)


def test_infer_reads_standard_input(data):
    words = ["infer", "-", "--lags", "2", "--json"]
    result = CliRunner().invoke(app, words, input=data().read_text().encode("utf-16"))
    assert json.loads(result.stdout)["delayed"] == [["y2", "y3"]]


def test_a_panel_with_codes_a_covariate_and_a_comma_in_a_name(run, tmp_path):
    frame = mx.simulate(mx.load("benchmark"), 600, seed=0).rename(columns={"y1": "flow, upper"})
    frame = frame.assign(subject=frame.index // 200, trend=frame.index)
    frame.loc[100, "y2"] = -999
    frame.to_csv(tmp_path / "data.csv", index=False)
    words = "--trial subject --missing -999 --covariates trend --lags 2 --fdr 0.05 --json"
    for columns in "flow, upper,y2", '"flow, upper",y2':
        result = run("infer", tmp_path / "data.csv", "--columns", columns, *words.split())
        found = json.loads(result.stdout)
        assert (found["nodes"], found["rows"]) == (["flow, upper", "y2"], 3 * 198 - 3)


def test_each_remark_is_printed_once(run, tmp_path):
    frame = mx.simulate(mx.load("benchmark"), 300, seed=0).assign(site="north").drop(index=100)
    frame.to_csv(tmp_path / "data.csv")
    result = run("infer", tmp_path / "data.csv", "--no-robust")
    for remark in "holds only text", "Time jumps", "is the time index":
        assert (result.stdout + result.stderr).count(remark) == 1
