"""Each planted mistake is written from the textbook formulas, and not as the kit makes it."""

import json

import numpy as np
import pandas as pd
import pytest

import mdexact as mx
from mdexact.measures.measure import NAMES
from mdexact.testing import check_measure, export_cases, grade
from tests.measures import reference


def right(name, conditional=True):
    return lambda A, V, f: reference.measure(reference.of_var(A, V), name, f, conditional)


def polynomial(A, f):
    return np.eye(A.shape[1]) - sum(
        a * np.exp(-2j * np.pi * k * f)[:, None, None] for k, a in enumerate(A, 1)
    )


def spectra(A, V, f):
    H = np.linalg.inv(polynomial(A, f))
    return H, H @ V @ H.conj().mT


def yule_walker(R, nodes, order):
    R = R[:, nodes][:, :, nodes]
    row = np.hstack(R[1 : order + 1])
    lags = np.arange(order)
    B = np.linalg.solve(R[lags - lags[:, None]].swapaxes(1, 2).reshape(row.shape[1], -1), row.T).T
    return np.array(np.hsplit(B, order)), R[0] - B @ row.T


def geweke(order=150, partial=True, subtract=True):
    """Conditional, by a reduced regression of the given order, or else of the VAR's own."""

    def function(A, V, f):
        n = len(V)
        R = np.fft.ifft(spectra(A, V, np.arange(1024) / 1024)[1], axis=0).real
        values = np.zeros((n, n, *np.shape(f)))
        for s in range(n):
            rest = [k for k in range(n) if k != s]
            B, W = yule_walker(R, rest, min(order or len(A), 150 if n == 2 else 40))
            for k, t in enumerate(rest):
                if f is None:
                    values[s, t] = np.log(W[k, k] / V[t, t])
                    continue
                G = (polynomial(B, f) @ spectra(A, V, f)[0][:, rest])[:, k]
                own = abs(G @ V[t] / V[t, t] if partial else G[:, t]) ** 2 * V[t, t]
                total = ((G @ V) * G.conj()).sum(axis=1).real if subtract else W[k, k]
                values[s, t] = np.log(total / own)
        return values

    return function


def bivariate_formula(A, V, f):
    H, S = spectra(A, V, f)
    power, partial = (
        np.einsum("ftt->ft", S).real[..., None],
        np.diag(V) - V**2 / np.diag(V)[:, None],
    )
    with np.errstate(all="ignore"):
        return np.log(power / (power - partial * abs(H) ** 2)).T


def coherence(A, V, f):
    S = spectra(A, V, f)[1]
    power = np.einsum("ftt->ft", S).real
    return (abs(S) ** 2 / power[:, None] / power[..., None]).T


def pdc(A, V, f, axis=1):
    sizes = abs(polynomial(A, f))
    return (sizes / np.sqrt((sizes**2).sum(axis, keepdims=True))).T


def then(function, change):
    return lambda *var: change(function(*var))


def swapped(values):
    return np.swapaxes(values, 0, 1)


GC, CORRELATION = geweke(), "noise-correlation-ignored"
PLANTED = [
    ("granger", then(GC, swapped), "transposed"),
    ("granger", lambda A, V, f: right("granger")(A.mT, V, f), "transposed"),
    ("granger", then(GC, lambda x: np.log2(np.exp(x))), "bits"),
    ("transfer-entropy", then(GC, lambda x: x * np.log2(np.e) / 2), "bits"),
    ("transfer-entropy", GC, "factor-of-two"),
    ("granger", lambda A, V, f: GC(A, V * np.eye(len(V)), f), CORRELATION),
    ("granger", geweke(partial=False), CORRELATION),
    ("granger", right("granger", False), "not-conditional"),
    ("granger", bivariate_formula, "not-conditional"),
    ("granger", geweke(None), "finite-order"),
    ("granger", geweke(1), "finite-order"),
    ("granger", geweke(40, subtract=False), "finite-order"),
    ("granger", then(geweke(5), swapped), "transposed finite-order"),
    ("granger", geweke(5, partial=False), f"{CORRELATION} finite-order"),
    ("granger", then(bivariate_formula, lambda x: x / np.log(2)), "bits not-conditional"),
    ("granger", then(geweke(5), lambda x: x + 0.01), "unnamed"),
    ("granger", lambda A, V, f: GC(A, V, f) * (1 + (len(V) > 3)), "unnamed"),
    ("granger", lambda A, V, f: np.zeros((*V.shape, len(f))), "unnamed"),
    ("instantaneous", right("instantaneous", False), "not-conditional"),
    ("coherence", then(coherence, np.sqrt), "unsquared"),
    ("coherence", lambda A, V, f: coherence(A, V, f / 2), "frequency-units"),
    ("coherence", lambda A, V, f: coherence(-A, V, f), "coefficient-sign"),
    (
        "coherence",
        lambda A, V, f: coherence(A, np.eye(len(V)), f),
        f"{CORRELATION} noise-variance-ignored",
    ),
    ("partial-coherence", coherence, "not-conditional"),
    ("pdc", then(pdc, lambda x: swapped(x * x)), "transposed squared"),
    ("pdc", lambda *var: pdc(*var, axis=2), "normalization"),
    ("pdc", lambda A, V, f: pdc(A[:1], V, f), "lags"),
    ("pdc", then(pdc, lambda x: x * np.nan), "unnamed"),
    ("gpdc", pdc, "noise-variance-ignored"),
    ("dtf", pdc, "other-measure"),
    ("spectrum", lambda A, V, f: spectra(A, V, -f)[1].T, "transposed"),
    ("spectrum", lambda A, V, f: spectra(A, V, f)[1].T / 2 / np.pi, "density-scale"),
]


@pytest.mark.parametrize("name", NAMES)
def test_an_independent_measure_passes(name):
    report = check_measure(right(name), name, seed=1)
    assert report.passed and report.mistakes == [] and len(report.checks) == 14


@pytest.mark.parametrize(("name", "function", "mistakes"), PLANTED)
def test_a_planted_mistake_fails_under_its_name(name, function, mistakes):
    report = check_measure(function, name, shrink=False)
    assert not report.passed and report.mistakes == mistakes.split()
    assert ("cannot name" in str(report)) == (mistakes == "unnamed")


def test_in_time_and_pairwise():
    assert check_measure(right("granger", False), "granger", conditional=False, in_time=True)
    report = check_measure(geweke(10), "granger", in_time=True)
    assert report.mistakes == ["finite-order"] and len(report.counterexample.nodes) == 2
    assert check_measure(GC, "granger", conditional=False, shrink=False).mistakes == [
        "not-pairwise"
    ]


def test_a_diagonal_without_meaning_and_spoiled_arguments_do_not_count():
    def function(A, V, f):
        values = coherence(A, V, f)
        values[np.diag_indices(len(V))] = np.inf
        A[:], V[:], f[:] = 0, 0, 0
        return values

    assert check_measure(function, "coherence").passed


@pytest.mark.parametrize(
    ("function", "mistake", "words"),
    [
        (lambda *var: 1 / 0, "crash", "ZeroDivisionError"),
        (lambda *var: None, "malformed", "not None"),
        (lambda *var: [[1], [2, 3]], "malformed", "array of numbers"),
        (then(pdc, np.transpose), "malformed", "(17, 2, 2)"),
    ],
)
def test_no_array_fails_each_check(function, mistake, words):
    report = check_measure(function, "pdc")
    assert report.mistakes == [mistake] and len(report.failures) == 14 and words in str(report)


def test_a_failure_shrinks_to_arrays_that_can_be_pasted(tmp_path):
    def function(A, V, f):
        return pdc(A, V, f) ** (2 if len(V) > 3 else 1)

    report, pasted = check_measure(function, "pdc", out=tmp_path / "small.toml"), {"np": np}
    exec(str(report).split("The smallest failing network:")[1], pasted)
    var = pasted["coefs"], pasted["covariance"], pasted["frequencies"]
    assert var[0].shape[1] == 4 and np.count_nonzero(var[0]) == 1
    assert not np.allclose(function(*var), pdc(*var))
    assert mx.load(tmp_path / "small.toml") == report.counterexample


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: check_measure("pdc", pdc), "must be a function"),
        (lambda _: check_measure(pdc, "pcd"), "Unknown measure"),
        (lambda _: check_measure(pdc, "pdc", in_time=True), "only by frequency"),
        (lambda _: check_measure(pdc, "pdc", conditional=False), "no pairwise form"),
        (lambda _: check_measure(pdc, "pdc", tolerance=np.nan), "tolerance"),
        (lambda folder: export_cases(folder, "data", measure="pdc"), "Leave out"),
        (lambda folder: export_cases(folder, in_time=True), "Name the measure"),
    ],
)
def test_bad_input_is_refused(call, cause, tmp_path):
    with pytest.raises(mx.InputError, match=cause):
        call(tmp_path)


@pytest.mark.parametrize("name", ["granger", "spectrum", "instantaneous"])
def test_an_export_holds_the_truth_and_is_graded(name, tmp_path):
    export_cases(tmp_path, measure="dtf")
    export_cases(tmp_path, measure=name)
    suite = json.loads((tmp_path / "cases.json").read_text())
    f, answers = suite["options"]["frequencies"], {}
    for case in suite["cases"]:
        values = np.nan_to_num(right(name)(np.array(case["coefs"]), case["covariance"], f))
        assert np.allclose(values, case["values"] + 1j * np.array(case.get("imag", 0)))
        answers[case["inputs"][0]["id"]] = values
    last = pd.read_csv(tmp_path / case["table"]).query("source == 'y1' and target == 'y2'")
    assert np.allclose(last["real" if name == "spectrum" else "value"], values[0, 1].real)

    def graded(factor, count=14):
        given = [
            {"id": id, "values": (factor * x.real).tolist(), "imag": (factor * x.imag).tolist()}
            for id, x in list(answers.items())[:count]
        ]
        (tmp_path / "a.json").write_text(json.dumps({"suite": suite["suite"], "answers": given}))
        return grade(tmp_path, tmp_path / "a.json")

    assert suite["version"] == 2 and graded(1).passed
    doubled = "density-scale" if name == "spectrum" else "factor-of-two"
    assert graded(2, 13).mistakes == [doubled, "unanswered"]
