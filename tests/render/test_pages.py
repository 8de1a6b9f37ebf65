from xml.etree import ElementTree

import pytest

import mdexact as mx
from mdexact.model.representations import Representation
from mdexact.spectral.wiener import WienerFilter
from mdexact.studies.theorems.campaign import campaign

A, B = "<i>$a$&", '\\b"'
NET = mx.LDIM(parameters={"g": "1/2"}, links={f"{A} -> {B}": "g/z"})


def text_of(result):
    """Parsing fails if a name was left as markup."""
    root = ElementTree.fromstring(result._repr_html_())
    assert "mathjax_ignore" in root.get("class")
    return "|".join(root.itertext())


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: NET, f"{A} -> {B}|g/z"),
        (lambda: NET.hypotheses, "recursive|yes"),
        (lambda: Representation.perfect(NET), f"{A}|{B}|double-headed"),
        (lambda: mx.separated(NET, B, f"{A}/z", []), f"because the filter for {B} is not zero"),
        (lambda: mx.separated(NET, B, f"{A}/z", [], engine="grid"), "grid, not a proof"),
        (lambda: mx.wiener(NET, B, A), f"{A}|1/(2*z)|Error variance: 1"),
        (lambda: mx.reconstruct(NET), f"{A} ->> {B}|delayed|0.2|"),
        (lambda: mx.infer(mx.simulate(NET, 300, seed=0)), f"p-value|{A} ->> {B}"),
        (lambda: mx.compare("benchmark"), "y4 -> y1|hidden"),
        (lambda: mx.sweep(NET, "g", -1, 1, samples=3), f"0|{A} ->> {B}"),
        (lambda: mx.calibrate(NET, 100, 100, jobs=1), f"delayed|{A}|{B}|0.2|"),
        (lambda: mx.roc("fig3", 2, 50, "granger", jobs=1), "AUC|50 samples|granger"),
        (lambda: mx.verify(NET), "III.2|corrected|holds"),
        (lambda: campaign(2, claims="III.2", jobs=1, max_nodes=3), "III.2|corrected|2|0"),
        (lambda: mx.recheck(mx.certify(NET)), f"delayed|({A}, {B})"),
        (lambda: mx.recheck(mx.certify(NET), "fig4"), "rejected|the certificate is about another"),
    ],
)
def test_pages_give_the_result_with_names_as_text(make, expected):
    assert expected in text_of(make())


def test_a_failed_conformance_run_shows_its_smallest_network():
    text = text_of(mx.testing.check_implementation(lambda net: {"feedthrough": [], "delayed": []}))
    assert text.startswith("Failed") and "[links]" in text


def test_a_large_model_is_cut_short_and_its_filters_are_not_solved(monkeypatch):
    net = mx.LDIM(links={f"n{k} -> n{k + 1}": "0.5/z" for k in range(300)})
    assert "and 260 more" in text_of(net)
    monkeypatch.delattr(WienerFilter, "_predictor")
    monkeypatch.delattr(WienerFilter, "exact")
    assert "From n1/z" in text_of(mx.wiener(net, "n2", "n1/z"))


def test_a_factor_is_typeset_only_if_it_is_short():
    short = mx.factor("z + 4 + 1/z")
    assert (short._repr_html_(), short._repr_mimebundle_()) == (None, {})
    long = mx.factor("z^3 + z + 9 + 1/z + 1/z^3")
    assert set(long._repr_mimebundle_()) == {"text/plain", "text/latex"}
    assert "|1|8.7" in text_of(long)
    assert "factor" not in vars(long)
