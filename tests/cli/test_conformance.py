import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import mdexact as mx

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests" / "testing" / "format-1"


@pytest.fixture
def answers(tmp_path):
    """Write the stored answers, after a change to them."""

    def write(change=lambda document: None, encoding="utf-8"):
        document = json.loads((STORED / "answers.json").read_text())
        change(document)
        (tmp_path / "answers.json").write_text(json.dumps(document), encoding)
        return tmp_path / "answers.json"

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_format_1_is_still_graded(run, answers, encoding):
    result = run("grade", STORED, answers(encoding=encoding))
    assert (result.exit_code, result.stdout.split(" (")[0]) == (0, "Passed all 3 checks on models")


def test_exported_models_are_graded(run, tmp_path):
    folder = tmp_path / "new" / "suite"
    assert run("cases", folder, "--search", "local", "--seed", 3).exit_code == 0
    suite = json.loads((folder / "cases.json").read_text())
    for search, status in ("local", 0), ("exhaustive", 1):
        given = [
            case["inputs"][0] | mx.reconstruct(mx.LDIM(**case["model"]), search=search).to_dict()
            for case in suite["cases"]
        ]
        (tmp_path / "a.json").write_text(json.dumps({"suite": suite["suite"], "answers": given}))
        assert run("grade", folder, tmp_path / "a.json").exit_code == status


def test_a_failure_is_reported_in_every_form(run, answers, tmp_path):
    def spoil(document):
        document["answers"][0]["delayed"][0].reverse()
        document["answers"][1]["error"] = "<no> \x00 luck"
        del document["answers"][2]

    junit, model = tmp_path / "junit.xml", tmp_path / "small.toml"
    result = run("grade", STORED, answers(spoil), "--json", "--junit", junit, "--out", model)
    report = json.loads(result.stdout)
    assert (result.exit_code, report["passed"]) == (1, False)
    assert report["mistakes"] == ["transposed", "crash", "unanswered"]
    failures = ElementTree.parse(junit).findall("testsuite/testcase/failure")
    assert [failure.get("type") for failure in failures] == report["mistakes"]
    assert mx.load(model) == mx.LDIM(**report["counterexample"]["model"])
    assert "Source and target look swapped" in run("grade", STORED, answers(spoil)).stdout


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda it: it.update(suite="0123"), "answers another suite"),
        (lambda it: it.pop("suite"), "has no 'suite'"),
        (lambda it: it.update(answers={}), "must be a list"),
        (lambda it: it["answers"].append(it["answers"][0]), "case01 twice"),
        (lambda it: it["answers"].append({"id": ["case99"]}), "Unknown id"),
        (lambda it: it["answers"].append([]), "Answer 4"),
    ],
)
def test_unusable_answers_are_refused(run, answers, change, cause):
    result = run("grade", STORED, answers(change))
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.8/z", "0.9/z", "has been changed"),
        ('"version": 1', '"version": 3', "Upgrade mdexact"),
        ("mdexact-cases", "mine", "was not written by"),
        ("{", "", "not valid JSON"),
    ],
)
def test_unusable_cases_are_refused(run, answers, tmp_path, old, new, cause):
    (tmp_path / "cases.json").write_text((STORED / "cases.json").read_text().replace(old, new))
    result = run("grade", tmp_path, answers())
    assert result.exit_code == 2
    assert cause in result.stderr


def test_no_output_replaces_an_input(run, answers):
    path = answers()
    before = path.read_text()
    for option in "--junit", "--out":
        assert "input itself" in run("grade", STORED, path, option, path).stderr
    assert path.read_text() == before


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_javascript_example_passes(run, tmp_path):
    assert run("cases", tmp_path, "--data").exit_code == 0
    output = subprocess.check_output(["node", ROOT / "examples" / "mixed_delay.mjs", tmp_path])
    (tmp_path / "answers.json").write_bytes(output)
    result = run("grade", tmp_path, tmp_path / "answers.json")
    assert (result.exit_code, result.stdout.split(" (")[0]) == (0, "Passed all 22 checks on data")


def test_an_exported_measure_is_graded(run, tmp_path):
    assert run("cases", tmp_path, "--measure", "granger", "--in-time").exit_code == 0
    suite = json.loads((tmp_path / "cases.json").read_text())
    given = [case["inputs"][0] | {"values": case["values"]} for case in suite["cases"]]
    for status in 0, 1:
        (tmp_path / "a.json").write_text(json.dumps({"suite": suite["suite"], "answers": given}))
        result = run("grade", tmp_path, tmp_path / "a.json", "--junit", tmp_path / "junit.xml")
        assert result.exit_code == status
        given[0]["values"][0][1] += 1e-4
    assert "Failed 1 of 14 checks on granger (in time" in result.stdout


def test_format_2_is_still_graded(run):
    folder = STORED.with_name("format-2")
    result = run("grade", folder, folder / "answers.json")
    assert (result.exit_code, result.stdout.split(" (")[0]) == (0, "Passed all 2 checks on granger")
