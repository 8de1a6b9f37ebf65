import json

import pytest


def test_a_spectrum_as_text_and_latex(run):
    words = "factor", "--spectrum", "5 - 2*z - 2/z"
    assert run(*words).stdout == "factor[0, 0] = 1 - 1/(2*z)\ncovariance[0, 0] = 4\n"
    assert r"1 - \frac{1}{2 z}" in run(*words, "--latex").stdout


def test_a_model_and_its_spectrum_agree(run, model_file):
    expected = {"factor": [["1", "1/z"], ["0", "1"]], "covariance": [["1", "0"], ["0", "1"]]}
    result = run("factor", model_file('[links]\n"a -> b" = "1/z"'), "--nodes", "b,a", "--json")
    assert json.loads(result.stdout) == {"nodes": ["b", "a"], **expected}
    result = run("factor", "--spectrum", "2, 1/z; z, 1", "--json")
    assert json.loads(result.stdout) == {"nodes": [], **expected}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "either a MODEL"),
        (["benchmark", "--nodes", "y9"], "'y9'"),
        (["--spectrum", "z + 2 + 1/z"], "singular at z = -1"),
    ],
)
def test_a_refusal_names_its_cause(run, words, cause):
    result = run("factor", *words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_large_factor_is_listed_without_its_zeros(run, model_file):
    model = model_file('nodes = ["a", "b", "c", "d", "e"]\n[links]\n"a -> b" = "1/z"')
    lines = run("factor", model).stdout.splitlines()
    assert "factor[b, a] = 1/z" in lines
    assert (len(lines), lines[-1]) == (12, "All other entries are 0.")
