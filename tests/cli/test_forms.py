import json

MODEL = '[links]\n"x -> y" = "1 + 1/z"\n'


def test_a_rounded_filter(run, model_file):
    words = "wiener", model_file(MODEL), "y", "--given", "y/z", "--digits", 3
    assert "Rounded: 2.62\nFilter on y/z: 0.382/(1 + 0.382*z^-1)\n" in run(*words).stdout
    document = json.loads(run(*words, "--latex", "--json").stdout)
    assert document["rounded"]["filter"] == {"y/z": r"\frac{0.382}{1 + 0.382 z^{-1}}"}
    assert document["exact"] is None


def test_a_rounded_factor(run):
    words = "factor", "--spectrum", "z + 3 + 1/z", "--digits", 4
    assert run(*words).stdout == "factor[0, 0] = 1 + 0.3820*z^-1\ncovariance[0, 0] = 2.618\n"
    assert r"\Sigma = \left[\begin{matrix}2.618\end{matrix}\right]" in run(*words, "--latex").stdout
