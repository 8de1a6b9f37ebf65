import json

import pytest

from mdexact import limits


@pytest.fixture
def proof(run, tmp_path):
    path = tmp_path / "proof.json"
    written = run("reconstruct", "benchmark", "--json", "--certificate", path)
    assert written.exit_code == 0
    assert written.stdout == run("reconstruct", "benchmark", "--json").stdout
    return path


def test_a_true_certificate(run, proof):
    result = run("recheck", proof, "--model", "benchmark")
    assert result.exit_code == 0
    assert "Confirmed" in result.stdout and "y2 -> y3" in result.stdout
    assert json.loads(run("recheck", proof, "--json").stdout)["delayed"] == [["y2", "y3"]]


def test_a_false_certificate(run, proof):
    assert run("recheck", proof, "--model", "benchmark", "--set", "a32=0.1").exit_code == 1
    proof.write_text(json.dumps(json.loads(proof.read_text()) | {"delayed": []}))
    result = run("recheck", proof)
    assert result.exit_code == 1 and "y2, y3" in result.stdout


def test_a_damaged_or_missing_certificate(run, proof):
    proof.write_text(proof.read_text()[:-9])
    for path in proof, proof.with_name("absent"), proof.parent:
        result = run("recheck", path)
        assert result.exit_code == 2 and result.stderr.startswith("Error: ")


def test_undecided(run, model_file, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FIELD_DEGREE", 0)
    model = model_file('[links]\n"a -> b" = 1\n"b -> c" = 1\n"a -> c" = 1')
    assert run("reconstruct", model, "--certificate", tmp_path / "c.json").exit_code == 1
    result = run("recheck", tmp_path / "c.json")
    assert result.exit_code == 1 and "Undecided:   a -- b" in result.stdout


@pytest.mark.parametrize("option", [["--engine", "grid"], ["--orient"], ["--search", "best"]])
def test_a_refusal_leaves_the_old_file(run, proof, option):
    before = proof.read_bytes()
    assert run("reconstruct", "fig4", "--certificate", proof, *option).exit_code == 2
    assert proof.read_bytes() == before


def test_the_model_is_not_overwritten(run, model_file):
    model = model_file('nodes = ["a"]')
    assert run("reconstruct", model, "--certificate", model).exit_code == 2
    assert model.read_text() == 'nodes = ["a"]'
