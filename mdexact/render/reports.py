"""Notebook pages for the reports of checks and experiments. Failures come first."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdexact.render.markup import code, document, paragraphs, table

if TYPE_CHECKING:
    from mdexact.certificates.checker.recheck import Report as Recheck
    from mdexact.studies.calibration.report import Calibration, LinkPower
    from mdexact.studies.roc.experiment import Experiment
    from mdexact.studies.theorems.campaign import Campaign
    from mdexact.studies.theorems.report import Report, Result
    from mdexact.testing.report import Report as Conformance


def claims(report: Report) -> str:
    def row(each: Result) -> list[object]:
        remark = each.witness["detail"] if each.witness else each.reason
        return [each.claim, each.label, each.status, f"{each.instances:,}", remark]

    title = f"Corrected claims that fail: {len(report.failed) or 'none'}"
    title += f"; undecided: {len(report.undecided)}" * bool(report.undecided)
    rows = sorted(report.claims, key=lambda each: each not in report.failed)
    return document(title, table(["claim", "form", "status", "instances", "remark"], rows, row))


def campaign(result: Campaign) -> str:
    counts = ("holds", "fails", "undecided", "does_not_apply", "instances")
    return document(
        f"Counterexamples to corrected claims in {result.networks:,} networks: "
        f"{len(result.counterexamples) or 'none'}",
        table(
            ["claim", "draw", "shrunk model"],
            result.counterexamples,
            lambda each: [each.claim, each.draw, each.file or each.model],
        ),
        table(
            ["claim", "form", *(name.replace("_", " ") for name in counts)],
            result.claims,
            lambda each: [each.claim, each.label, *(f"{getattr(each, n):,}" for n in counts)],
        ),
    )


def calibration(result: Calibration) -> str:
    def row(link: LinkPower) -> list[object]:
        needed = f"{link.samples_needed:,}" if link.samples_needed else "out of reach"
        rates = f"{link.predicted:.1%}", f"{link.observed:.1%}"
        return [link.test, link.source, link.target, link.margin, *rates, needed]

    needed = f"samples for power {result.settings['power']:g}"
    return document(
        repr(result)[1:-1],
        paragraphs(
            [
                "{runs:,} runs of {samples:,} samples, lags={lags}.".format(**result.settings),
                result.default_summary,
            ]
        ),
        table(
            ["unlinked pair", "linked by infer in"],
            result.false_pairs,
            lambda pair: [f"{pair.first}, {pair.second}", f"{pair.observed:.1%}"],
        ),
        table(["F-test", "mismatch"], result.mismatches, lambda t: [t, t.mismatch or t.slip]),
        table(
            ["test", "source", "target", "margin", "predicted power", "observed", needed],
            [link for link in result.links if link.in_graph],
            row,
        ),
    )


def experiment(result: Experiment) -> str:
    header, _, *rows = (
        [c.strip() for c in line[1:-1].split("|")] for line in repr(result).split("\n")
    )
    return document("Areas under the ROC curves", table(header, rows), paragraphs(result.notes))


def recheck(report: Recheck) -> str:
    if not report:
        return document("The certificate is rejected", paragraphs([f"{report.problem}."]))
    entries = [
        (key, _listed(value)) for key, value in report.confirmed.items() if value is not None
    ]
    return document("The certificate is valid", table(["entry", "confirmed"], entries))


def conformance(report: Conformance) -> str:
    return document(
        repr(report).partition("\n")[0],
        table(["check", "mistake"], report.failures, lambda each: [each.name, each.message]),
        paragraphs(["The smallest failing network:"]) + code(report.smallest.model_text)
        if report.smallest
        else "",
    )


def _listed(value: object) -> str:
    if not isinstance(value, list):
        return str(value)
    return ", ".join(v if isinstance(v, str) else f"({', '.join(v)})" for v in value) or "none"
