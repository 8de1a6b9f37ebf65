import json
from dataclasses import replace

import pytest

import mdexact as mx

LOOP = '[links]\n"a -> b" = 0.5\n"b -> a" = 0.3\n'


def test_the_benchmark_as_json(run):
    result = run("reconstruct", "benchmark", "--json")
    assert (result.exit_code, result.stderr) == (0, "")
    document = json.loads(result.stdout)
    assert document["feedthrough"] == [["y1", "y3"], ["y1", "y4"], ["y2", "y4"], ["y3", "y4"]]
    assert document["delayed"] == [["y2", "y3"]]
    assert len(document["tests"]) == 18


def test_the_benchmark_as_a_table(run):
    lines = [" ".join(line.split()) for line in run("reconstruct", "benchmark").stdout.splitlines()]
    assert "Feedthrough: y1 -- y3, y1 -- y4, y2 -- y4, y3 -- y4" in lines
    assert "Delayed: y2 -> y3" in lines
    assert "delayed y2 -> y3 yes 0.0299548 enclosure" in lines


def test_the_table_names_the_separating_set(run, model_file):
    chain = model_file('[links]\n"a -> b" = 1\n"b -> c" = 1\n')
    rows = [line.split() for line in run("reconstruct", chain).stdout.splitlines()]
    assert ["feedthrough", "a", "--", "c", "no", "0", "structure", "{b}"] in rows


def test_a_parameter_is_set(run, model_file):
    path = model_file(
        '[parameters]\na = 1\nv = 1\n[links]\n"x -> y" = "a"\n[noise.y]\nvariance = "v"'
    )
    result = run("reconstruct", path, "--json", "--set", "a = 1/2", "--set", "v=0.75")
    (test,) = [test for test in json.loads(result.stdout)["tests"] if test["link"]]
    assert test["margin"] == pytest.approx(0.25)  # a² / (a² + v)


def test_the_note_on_hypotheses_is_shown_and_stays_out_of_the_json(run, model_file):
    path = model_file(LOOP)
    assert "guarantee" in run("reconstruct", path).stdout
    result = run("reconstruct", path, "--json")
    assert json.loads(result.stdout)["feedthrough"] == [["a", "b"]]
    assert "guarantee" in result.stderr


def test_an_undecided_test_is_shown_and_gives_status_1(run, monkeypatch):
    result = replace(mx.reconstruct("fig4"))  # A copy has no cached lists.
    findings = result.findings["feedthrough"]
    findings.verdict[0, 1] = findings.UNDECIDED
    monkeypatch.setattr(mx, "reconstruct", lambda *_, **__: result)
    shown = run("reconstruct", "fig4")
    assert shown.exit_code == 1
    assert "undecided" in shown.stdout
    assert shown.stdout.splitlines()[-1].startswith("Undecided:")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing[/red].toml"], "missing[/red].toml"),
        (["benchmark", "--search", "exhaustiv"], "'exhaustive'"),
        (["benchmark", "--method", "magic"], "'magic'"),
        (["benchmark", "--engine", "steam"], "'steam'"),
        (["benchmark", "--set", "a15=1"], "'a15'"),
        (["benchmark", "--set", "a14"], "NAME=VALUE"),
        (["benchmark", "--set", "a14=0,3"], "NAME=VALUE"),
        (["benchmark", "--set", "a14=0,a14=1"], "twice"),
        (["benchmark", "--set", "a14=50"], "stable"),
    ],
)
def test_a_refusal_is_one_message_with_its_cause(run, words, cause):
    result = run("reconstruct", "--json", *words)
    assert (result.exit_code, result.stdout) == (2, "")
    (message,) = result.stderr.splitlines()
    assert cause in message


def test_orientation_prior_knowledge_and_explanations(run, model_file):
    assert "Hidden:      y4 -> y1" in run("reconstruct", "benchmark", "--orient").stdout
    chain = model_file('[links]\n"a -> b" = 1\n"b -> c" = 1\n')
    assert "Unoriented:  a -- b: both directions" in run("reconstruct", chain, "--orient").stdout
    document = json.loads(
        run("reconstruct", chain, "--orient", "--order", "c,b", "--explain", "--json").stdout
    )
    assert document["oriented"] == [["b", "a"], ["c", "b"]]
    assert [difference["kind"] for difference in document["differences"]] == ["reversed"] * 2
    refused = run("reconstruct", chain, "--forbid", "a->b", "--require", "a -> b")
    assert refused.exit_code == 2 and "both forbidden and required" in refused.stderr
