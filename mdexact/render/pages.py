"""What a notebook shows for each kind of result. No page starts long work."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from mdexact.display import entry_for
from mdexact.render import formulas, reports
from mdexact.render.markup import document, paragraphs, table

if TYPE_CHECKING:
    from mdexact.discovery.comparison import Comparison
    from mdexact.discovery.result import Reconstruction
    from mdexact.discovery.sweeps.changes import Change, Sweep, Test
    from mdexact.model.ldim import LDIM
    from mdexact.model.proofs.hypotheses import Hypotheses
    from mdexact.model.representations import Representation
    from mdexact.oracle.verdict import Verdict

_WORDS = {True: "yes", False: "no", None: "undecided"}


def page(result: object) -> str | None:
    """HTML, or None where the result's LaTeX shows it better."""
    return entry_for(result, _PAGES)(result)


def _model(net: LDIM) -> str:
    written = net.to_dict()
    noise = [
        (node, ", ".join(f"{key} {text}" for key, text in entry.items()))
        for node, entry in written.get("noise", {}).items()
    ]
    return document(
        f"Model y = H(z) y + e on {_nodes(net.nodes)}",
        table(["link", "transfer function"], list(written["links"].items())),
        table(["parameter", "value"], list(written.get("parameters", {}).items())),
        table(["node", "noise"], noise),
        paragraphs(
            [f"All {'other ' * bool(noise)}noise is white, of variance 1."]
            * (len(noise) < len(net.nodes))
        ),
    )


def _representation(graph: Representation) -> str:
    return document(
        f"Representation on {_nodes(graph.nodes)}",
        table(
            ["source", "target", "edge"],
            sorted(graph.edges),
            lambda edge: [*edge, "single-headed" if edge in graph.single else "double-headed"],
        ),
    )


def _hypotheses(hypotheses: Hypotheses) -> str:
    rows = [(name, _WORDS[each.holds], each.reason) for name, each in hypotheses.items()]
    title = f"The paper's hypotheses {'hold' if hypotheses.hold else 'are not all met'}"
    if {each.holds for each in hypotheses.values()} == {True, None}:
        title = "The paper's hypotheses are undecided"
    return document(title, table(["hypothesis", "holds", "reason"], rows))


def _verdict(verdict: Verdict) -> str:
    evidence, entries = verdict.evidence, verdict.to_dict()
    condition = entries.get("condition")
    facts = {
        "evidence": f"{evidence.kind}, {'a proof' if verdict.proved else 'not a proof'}",
        "detail": evidence.detail,
        "margin": entries["margin"],
        "enclosure": evidence.enclosure and list(evidence.enclosure),
        "can change only if": None if condition == "False" else condition,
    }
    known = {name: fact for name, fact in facts.items() if fact is not None}
    return document(verdict.summary, table(list(known), [known.values()]))


def _reconstruction(result: Reconstruction) -> str:
    arrows = {frozenset(pair): pair for pair in result.oriented}
    links = [(f"undecided {test}", test, (a, b)) for test, a, b in result.undecided]
    links += [("feedthrough", "feedthrough", pair) for pair in result.feedthrough]
    links += [("delayed", "delayed", pair) for pair in result.delayed]
    links += [("hidden", "delayed", pair) for pair in result.hidden]
    sampled = "lags" in result.settings

    def row(link: tuple[str, str, tuple[str, str]]) -> list[object]:
        kind, name, pair = link
        arrow = arrows.get(frozenset(pair)) if name == "feedthrough" else None
        # A hidden link comes from the orientation, and a required one from no test at all.
        test = None if kind == "hidden" else result.test(name, *pair)
        figures = []
        if test and test.link is not False:
            figures = [test.margin, test.p_value if sampled else test.evidence.kind]
        return [" -> ".join(arrow) if arrow else _link((name, *pair)), kind, *figures]

    settings = ", ".join(f"{k} {v}" for k, v in result.settings.items() if v is not None)
    return document(
        f"Reconstruction on {_nodes(result.nodes)}",
        table(["link", "kind", "least margin", "p-value" if sampled else "evidence"], links, row),
        paragraphs(["No links."] * (not links) + [f"Settings: {settings}.", *result.notes]),
    )


def _comparison(comparison: Comparison) -> str:
    count = len(comparison.differences)
    return document(
        f"Differences from the model's graph: {count or 'none'}",
        table(
            ["link", "difference", "explanation"],
            comparison.differences,
            lambda each: [f"{each.source} -> {each.target}", each.kind, each.explanation],
        ),
        paragraphs(
            ["Pairs with an undecided test were not compared."] * bool(comparison.result.undecided)
        ),
    )


def _sweep(sweep: Sweep) -> str:
    def change_row(change: Change) -> list[object]:
        lost, gained = (", ".join(map(_link, each or ())) for each in (change.lost, change.gained))
        return [f"{change.value:.12g}", lost, gained, _WORDS[change.proved], change.detail]

    def stretch_row(stretch: Any) -> list[object]:
        low, high, links, refusal = astuple(stretch)
        return [low, high, refusal if links is None else ", ".join(map(_link, links)) or "no links"]

    return document(
        f"Sweep of {sweep.parameter}, {'not ' * (not sweep.complete)}proved complete",
        table(["from", "to", "graph"], sweep.stretches, stretch_row),
        table([sweep.parameter, "loses", "gains", "proved", "detail"], sweep.changes, change_row),
        paragraphs(sweep.notes),
    )


def _link(test: Test) -> str:
    return (" — " if test[0] == "feedthrough" else " ->> ").join(test[1:])


def _nodes(nodes: tuple[str, ...]) -> str:
    return ", ".join(nodes) if len(nodes) <= 8 else f"{len(nodes):,} nodes"


_PAGES: dict[str, Callable[[Any], str | None]] = {
    "model.ldim.LDIM": _model,
    "model.representations.Representation": _representation,
    "model.proofs.hypotheses.Hypotheses": _hypotheses,
    "oracle.verdict.Verdict": _verdict,
    "discovery.result.Reconstruction": _reconstruction,
    "discovery.comparison.Comparison": _comparison,
    "discovery.sweeps.changes.Sweep": _sweep,
    "spectral.wiener.WienerFilter": formulas.filter_page,
    "spectral.factor.Factorization": formulas.factor_page,
    "studies.calibration.report.Calibration": reports.calibration,
    "studies.roc.experiment.Experiment": reports.experiment,
    "studies.theorems.report.Report": reports.claims,
    "studies.theorems.campaign.Campaign": reports.campaign,
    "certificates.checker.recheck.Report": reports.recheck,
    "testing.report.Report": reports.conformance,
}
