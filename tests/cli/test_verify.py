import json
from dataclasses import replace

import pytest

from mdexact.studies.theorems.report import Tally
from mdexact.studies.theorems.verify import CLAIMS

MISPRINT = '[links]\n"a -> a" = "0.5/z"\n[noise]\na = { filter = "1/(1 - 0.5/z)" }'


def plant(monkeypatch, tally):
    monkeypatch.setitem(CLAIMS, "III.1", replace(CLAIMS["III.1"], check=lambda study: [tally]))


def test_a_failed_printed_form_has_a_witness_and_status_0(run, model_file):
    result = run("verify", model_file(MISPRINT), "--claim", "III.2")
    assert result.exit_code == 0
    assert "III.2  printed    fails" in result.stdout
    assert "Witness:" in result.stdout


def test_json_stands_alone(run):
    result = run("verify", "benchmark", "--set", "a32=0", "--claim", "MD,III.1", "--json")
    claims = json.loads(result.stdout)["claims"]
    assert [it["claim"] for it in claims if it["form"] == "corrected"] == ["III.1", "MD"]


@pytest.mark.parametrize("subject", [["fig3"], ["--random", 1]])
@pytest.mark.parametrize("tally", [Tally(1, {"detail": "Planted."}), Tally(1, doubt="Planted.")])
def test_a_failed_or_undecided_corrected_form_is_status_1(
    run, monkeypatch, tmp_path, subject, tally
):
    monkeypatch.chdir(tmp_path)
    plant(monkeypatch, tally)
    result = run("verify", *subject, "--claim", "III.1")
    assert result.exit_code == 1
    assert "Planted." in result.stdout
    assert len(list(tmp_path.glob("*.toml"))) == bool(tally.witness and "--random" in subject)


def test_a_clean_campaign_leaves_nothing_behind(run, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    words = "verify", "--random", 8, "--seed", 3, "--claim", "MD", "--max-nodes", 3, "--jobs", 1
    assert "8 distinct, 2 troublesome" in run(*words).stdout
    result = run(*words, "--json")
    assert result.exit_code == 0
    assert json.loads(result.stdout)["sizes"] == {"2": 4, "3": 4}
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "either a MODEL"),
        ("fig3 --random 3", "either a MODEL"),
        ("fig3 --seed 3", "--seed needs --random"),
        ("fig3 --claim III.9", "Unknown claim 'III.9'"),
        ("--random 3 --claim III.9", "Unknown claim 'III.9'"),
        ("--random 0", "number of networks"),
        ("--random 3 --set a=1", "--set needs a MODEL"),
        ("--random 3 --min-nodes 5 --max-nodes 3", "above max_nodes"),
        ("--random 3 --max-nodes 40", "max_nodes is 40"),
        ("--random 3 --jobs 0", "jobs must be"),
        ("--random 3 --out model.toml/x", "not a folder"),
    ],
)
def test_refusals(run, model_file, monkeypatch, words, cause):
    monkeypatch.chdir(model_file(MISPRINT).parent)
    result = run("verify", *words.split())
    assert result.exit_code == 2
    assert cause in result.stderr
