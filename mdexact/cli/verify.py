"""`mdexact verify`: the paper's claims, on one model or on many drawn ones."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.endings import FAILED
from mdexact.cli.render import print_json, print_table, print_text
from mdexact.errors import InputError

if TYPE_CHECKING:
    from mdexact.studies.theorems.campaign import Campaign
    from mdexact.studies.theorems.report import Report

_LISTED = 10
"""Counterexamples, and undecided networks, that are printed in full."""


def _number(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def verify(
    model: options.OptionalModel = None,
    claims: Annotated[
        list[str] | None,
        typer.Option(
            "--claim", "--claims", metavar="NAME", help="Such as III.2, MD or arrows. Repeatable."
        ),
    ] = None,
    settings: options.Settings = None,
    random: Annotated[int | None, _number("N", "Check N drawn networks, not a MODEL.")] = None,
    seed: Annotated[
        int | None, _number("K", "The same seed gives the same draws. Default: 0.")
    ] = None,
    min_nodes: Annotated[
        int | None, _number("N", "The fewest nodes of a draw. Default: 2.")
    ] = None,
    max_nodes: Annotated[int | None, _number("N", "The most nodes of a draw. Default: 6.")] = None,
    jobs: options.Jobs = None,
    out: Annotated[
        str | None,
        typer.Option("--out", "-o", metavar="DIR", help="Save counterexamples there, not here."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Check the paper's claims, as printed and as corrected.

    The exit status is 1 only if a corrected form fails or is undecided.
    """
    drawing: dict[str, Any] = {"min_nodes": min_nodes, "max_nodes": max_nodes, "jobs": jobs}
    if (model is None) == (random is None):
        raise InputError(
            "Give either a MODEL, as in `mdexact verify benchmark`, or a number of networks to "
            "draw, as in `mdexact verify --random 100`."
        )
    if model is not None:
        for name, value in (drawing | {"seed": seed, "out": out}).items():
            if value is not None:
                raise InputError(f"--{name.replace('_', '-')} needs --random. Leave it out.")
        with progress_bar():
            report = mx.verify(options.load_model(model, settings), claims or None)
        if as_json:
            print_json(report.to_dict())
        else:
            _print_report(report)
        clean = report.passed and all(each.form == "printed" for each in report.undecided)
    else:
        from mdexact.studies.theorems.campaign import campaign

        if settings:
            raise InputError("--set needs a MODEL: drawn networks have no parameters.")
        with progress_bar():
            run = campaign(random or 0, seed or 0, claims or None, out=out or ".", **drawing)
        if as_json:
            print_json(run.to_dict())
        else:
            _print_campaign(run)
        clean = run.passed and not any(it.undecided for it in run.claims if it.form == "corrected")
    if not clean:
        raise typer.Exit(FAILED)


def _print_report(report: "Report") -> None:
    print_table(
        ["claim", "form", "result", "instances", "statement"],
        ([it.claim, it.label, it.status, it.instances, it.statement] for it in report),
    )
    remarks: dict[str, list[str]] = {}
    for each in report:
        if remark := _witness(each.witness) if each.witness else each.reason:
            remarks.setdefault(remark, []).append(f"{each.claim} ({each.label})")
    for remark, forms in remarks.items():
        print_text(f"\n{', '.join(dict.fromkeys(forms))}:\n  {remark}")
    print_text()
    for form in "corrected", "printed":
        statuses = [each.status for each in report if each.form == form]
        counts = [f"{status} {statuses.count(status)}" for status in dict.fromkeys(statuses)]
        if counts:
            print_text(f"{form.capitalize() + ' forms:':17}{', '.join(counts)}")


def _witness(witness: dict[str, Any]) -> str:
    """Its sentence, and under it the instance."""
    place = "; ".join(
        f"{key} " + (f"{{{', '.join(map(str, part))}}}" if isinstance(part, list) else str(part))
        for key, part in witness.items()
        if key != "detail"
    )
    return witness["detail"] + (f"\n  Witness: {place}" if place else "")


def _print_campaign(run: "Campaign") -> None:
    print_table(
        ["claim", "form", "holds", "fails", "undecided", "n/a", "instances", "statement"],
        (
            [
                *(it.claim, it.label, it.holds, it.fails, it.undecided, it.does_not_apply),
                *(it.instances, it.statement),
            ]
            for it in run.claims
        ),
    )
    for example in run.counterexamples[:_LISTED]:
        print_text(f"\n{example.claim} (corrected) fails on draw {example.draw}, shrunk to")
        print_text(f"  {mx.LDIM(**example.model)!r}\n  {_witness(example.witness)}")
        print_text(f"  Saved as {example.file}" if example.file else "  Not saved")
    for doubt in run.undecided[:_LISTED]:
        print_text(f"\nDraw {doubt['draw']} is undecided: LDIM(**{doubt['model']!r})")
        print_text(f"  {doubt['reasons'][0]}")
    if max(len(run.counterexamples), len(run.undecided)) > _LISTED:
        print_text(f"\nThose are the first {_LISTED}. --json lists all.")
    printed = dict.fromkeys(it.claim for it in run.claims if it.form == "printed" and it.fails)
    summary = {
        "Networks": f"{run.networks} from seed {run.seed}: {run.distinct} distinct, "
        f"{run.troublesome} troublesome",
        "By nodes": ", ".join(f"{size}: {count}" for size, count in run.sizes.items()),
        "Rate": f"{run.rate:.1f} networks a second, {run.rate / run.jobs:.1f} a worker",
        "Fail as printed": ", ".join(printed) or "none",
        "Undecided": f"{len(run.undecided)} ({run.undecided_share:.2%})",
        "Counterexamples": len(run.counterexamples) or "none to a corrected form",
    }
    print_text()
    for name, text in summary.items():
        print_text(f"{name + ':':17}{text}")
