import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import mdexact as mx
from mdexact.discovery.searches import NAMES
from mdexact.testing import check_implementation
from mdexact.testing.judging import with_mistakes_named
from tests.testing.implementations import faulty, on_data, on_model

FAULTS = [(takes, name) for takes in ("model", "data") for name in faulty(takes)]
SMALLEST = {"one-direction": (2, 2), "prose-reading": (3, 2), "no-own-past": (2, 2)}
SMALLEST |= dict.fromkeys(["transposed", "granger", "empty", "threshold"], (2, 1))
SMALLEST |= dict.fromkeys(["complete", "crash"], (2, 0))


@pytest.mark.parametrize("search", NAMES)
def test_mdexact_passes_on_models(search):
    assert check_implementation(partial(mx.reconstruct, search=search), search=search).passed


@pytest.mark.parametrize("search", [None, "exhaustive", "local"])
def test_mdexact_passes_on_data(search):
    infer = partial(mx.infer, search=search or "local")
    assert check_implementation(infer, "data", search=search).passed


def test_a_search_written_afresh_passes():
    assert check_implementation(on_model).passed


@pytest.mark.parametrize("lags", [2, 4])
def test_the_papers_procedure_passes_with_fixed_lags(lags):
    assert check_implementation(partial(on_data, lags=lags), "data").passed


@pytest.mark.parametrize(("takes", "mistake"), FAULTS)
def test_a_fault_is_named_and_shrunk(takes, mistake):
    report = check_implementation(faulty(takes)[mistake], takes)
    assert not report.passed and not report
    assert report.mistakes[0] == mistake
    assert (len(report.counterexample.nodes), len(report.counterexample.links)) == SMALLEST[mistake]


def test_another_search_is_told_apart():
    report = check_implementation(partial(mx.reconstruct, search="local"), shrink=False)
    assert report.mistakes == ["other-search"]
    assert "cancelling-delays" in [outcome.name for outcome in report.failures]


@pytest.mark.parametrize("skeleton_only", [False, True])
def test_a_true_link_that_md_omits_is_not_called_false(skeleton_only):
    def knowing(net):
        graph = mx.Representation.perfect(net)
        delayed = [(a, b) for a, b in graph.double if a != b and (b, a) not in graph.single]
        return {"feedthrough": list(graph.single), "delayed": delayed}

    report = check_implementation(knowing, skeleton_only=skeleton_only)
    # On most of these cases the model's graph is also the answer of the local search.
    assert set(report.mistakes) <= {"true-links", "other-search"}
    alone = [with_mistakes_named([outcome])[0].mistake for outcome in report.failures]
    assert set(alone) <= {"true-links", "other-search", "granger"}
    assert "true-links" in alone or skeleton_only
    assert "cancelling-paths" in [outcome.name for outcome in report.failures]
    assert "In the model, but not in MD's answer: " in repr(report)
    assert "False" not in repr(report) and "Section IV" not in repr(report)


def test_a_pair_is_listed_once():
    def implementation(net):
        result = mx.reconstruct(net)
        return {"feedthrough": result.feedthrough, "delayed": result.delayed + result.feedthrough}

    assert check_implementation(implementation, shrink=False).mistakes == ["listed-twice"]


def test_a_false_claim_of_alpha_fails():
    lax = partial(on_data, lags=1, level=0.05)
    assert "alpha" in check_implementation(lax, "data", 0.01, shrink=False).mistakes
    assert check_implementation(lax, "data", 0.15).passed


def test_the_skeleton_ignores_directions_and_no_more():
    assert check_implementation(faulty("model")["transposed"], skeleton_only=True).passed
    report = check_implementation(faulty("model")["granger"], skeleton_only=True, shrink=False)
    assert report.mistakes == ["granger"]


@pytest.mark.parametrize("pair", [tuple, np.array])
def test_pairs_come_in_any_container_and_feedthroughs_in_any_order(pair):
    def implementation(net):
        result = mx.reconstruct(net)
        return {
            "feedthrough": [pair(ends[::-1]) for ends in result.feedthrough] + result.feedthrough,
            "delayed": map(pair, result.delayed),
        }

    assert check_implementation(implementation).passed


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, "must be a dict"),
        ({"delayed": []}, "no 'feedthrough'"),
        ({"feedthrough": None, "delayed": []}, "list of pairs"),
        ({"feedthrough": ["y1", "y2"], "delayed": []}, "pair of names"),
        ({"feedthrough": [], "delayed": [(0, 1)]}, "names y1, y2"),
        ({"feedthrough": np.eye(2), "delayed": []}, "names y1, y2"),
        ({"feedthrough": [], "delayed": [("y1", "y1")]}, "to itself"),
        ({"feedthrough": [], "delayed": [{"y1", "y2"}]}, "no order"),
    ],
)
def test_a_malformed_answer_is_a_failed_check(answer, cause):
    report = check_implementation(lambda net: answer, shrink=False)
    assert report.mistakes == ["malformed"]
    assert cause in report.checks[0].message


def test_the_run_goes_on_after_a_crash_but_not_after_an_interrupt():
    def implementation(net):
        return sys.exit("a\x1b[2J\nloop") if len(net.nodes) == 4 else mx.reconstruct(net)

    report = check_implementation(implementation)
    assert 0 < len(report.failures) < len(report.checks) / 2
    assert report.smallest.detail == "SystemExit: a [2J loop"
    assert (len(report.counterexample.nodes), len(report.counterexample.links)) == (4, 0)

    def interrupted(net):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        check_implementation(interrupted)


def test_data_may_be_overwritten():
    def destructive(data):
        answer = on_data(data, lags=1)
        data.iloc[:] = 0.0
        data.columns = range(data.shape[1])
        return answer

    assert check_implementation(destructive, "data").passed


def test_a_model_is_saved_only_on_request(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    granger = faulty("model")["granger"]
    report = check_implementation(granger)
    assert not list(tmp_path.iterdir())
    check_implementation(granger, out="small.toml")
    Path("printed.toml").write_text(str(report).split("network:")[-1])
    assert mx.load("small.toml") == mx.load("printed.toml") == report.counterexample
    assert mx.reconstruct(report.counterexample).feedthrough


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"function": "md"}, "must be a function"),
        ({"takes": "models"}, "Did you mean 'model'"),
        ({"search": "full_past"}, "Did you mean 'full-past'"),
        ({"alpha": 5}, "alpha must be"),
        ({"alpha": float("nan")}, "alpha must be"),
        ({"seed": -1}, "seed must be"),
        ({"skeleton_only": "no"}, "True or False"),
        ({"distribution": "cauchy"}, "Unknown distribution"),
        ({"out": "small.txt"}, "ends in .toml"),
        ({"out": "nowhere/small.toml"}, "folder does not exist"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(mx.InputError, match=cause):
        check_implementation(**{"function": mx.reconstruct} | options)


def test_pytest_gets_one_named_test_of_each_check(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import mdexact as mx\n"
        "@mx.testing.parametrize_with_checks(lambda net: mx.reconstruct(net, 'granger'))\n"
        "def test_mine(check):\n"
        "    check()\n"
    )
    chosen = [f"{tmp_path}/test_mine.py::test_mine[{name}]" for name in ("delay", "diamond")]
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *chosen]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert "1 failed, 1 passed" in output
    assert "diamond: This looks like plain Granger" in output
    assert "[links]" in output


def test_a_skeleton_may_be_a_matrix_as_in_a_benchmark():
    def adjacency(net):
        linked = mx.reconstruct(net).skeleton
        return [[{a, b} in linked for a in net.nodes] for b in net.nodes]

    assert mx.testing.check_implementation(adjacency, skeleton_only=True, shrink=False).passed
