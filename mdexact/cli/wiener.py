"""`mdexact wiener`: one causal Wiener filter, with the verdicts on each of its components."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.endings import FAILED
from mdexact.cli.render import print_json, print_text
from mdexact.display import Description, Table, answer, noted
from mdexact.errors import InputError, require_known
from mdexact.progress import track
from mdexact.spectral.forms import closed_forms, filter_text, response_table, short_forms

if TYPE_CHECKING:
    from mdexact.oracle.verdict import Verdict

Target = Annotated[str | None, typer.Argument(metavar="[TARGET]", help="The signal to estimate.")]
NamedTarget = Annotated[
    str | None, typer.Option("--target", metavar="SIGNAL", help="Another way to give TARGET.")
]
Given = Annotated[
    list[str] | None,
    typer.Option(metavar="SIGNALS", help="What to estimate it from. Repeat it, or use commas."),
]
Taps = Annotated[int, typer.Option(min=1, metavar="N", help="Entries of each impulse response.")]
Exact = Annotated[
    bool | None,
    typer.Option("--exact/--no-exact", help="Give closed forms. By default, only short ones."),
]


def wiener(
    model: options.Model,
    target: Target = None,
    named_target: NamedTarget = None,
    given: Given = None,
    taps: Taps = 8,
    exact: Exact = None,
    latex: options.Latex = False,
    digits: options.Digits = None,
    engine: options.Engine = "exact",
    settings: options.Settings = None,
    as_json: options.AsJson = False,
    plot: options.Plot = None,
) -> None:
    """Estimate one signal from others, causally.

    A signal is y1 (the present and past of y1), y1/z (its past) or y1/z^2 (its past from two
    steps back). Nothing is added to those given, not even the target's own past.
    """
    from mdexact.spectral.engines import ENGINES

    if (target is None) == (named_target is None):
        raise InputError("Give one TARGET, as in `mdexact wiener benchmark y3 --given y1,y2/z`.")
    target = target or named_target or ""
    require_known("engine", engine, ENGINES)
    with progress_bar(), options.picture(plot, model) as draw:
        net = options.load_model(model, settings)
        estimate = mx.wiener(net, target, options.comma_separated(given, net.observed))
        draw(estimate)
        rounded = estimate.rounded(digits, latex) if digits else None
        symbolic = bool(net.free_parameters) and exact is not False
        responses = {} if symbolic else estimate.impulse_response(taps)
        signals = list(estimate.signals)
        verdicts = {}
        for signal in track(signals, "Deciding each component"):
            others = [other for other in signals if other != signal]
            verdicts[signal] = {
                "separated": mx.separated(net, target, signal, others, engine=engine),
                "strictly_causal": mx.strictly_causal(net, target, signal, others, engine=engine),
            }
        error = None if symbolic else estimate.error
        forms: dict[str, Any] | None
        if exact or symbolic or (latex and not rounded):
            forms = closed_forms(estimate, latex)
        else:
            forms = short_forms(estimate) if exact is None and not rounded else None
    responses = {signal: _taps(responses[signal], **verdicts[signal]) for signal in responses}
    components = [
        {"signal": signal, "impulse_response": responses.get(signal)}
        | {question: verdict.to_dict() for question, verdict in verdicts[signal].items()}
        for signal in signals
    ]
    if as_json:
        document = {"target": target, "error": error, "components": components, "exact": forms}
        print_json(document | ({"rounded": rounded} if rounded else {}) | noted(estimate.notes))
    else:
        rows = [[signal, *map(_with_evidence, pair.values())] for signal, pair in verdicts.items()]
        body: list[Table | str] = [
            "" if error is None else f"Error variance: {estimate.error_text}",
            filter_text("Error variance" if symbolic else "Exactly", forms),
            filter_text("Rounded", rounded),
            Table(["signal", "separated", "strictly causal"], rows),
            response_table(responses),
        ]
        print_text(Description(estimate.title, body, notes=() if forms else estimate.notes).text())
    if any(verdict.value is None for pair in verdicts.values() for verdict in pair.values()):
        raise typer.Exit(FAILED)


def _taps(
    response: Iterable[float], separated: "Verdict", strictly_causal: "Verdict"
) -> list[float]:
    """The response, without rounding noise in the entries that the verdicts show to be zero."""
    taps = [0.0 if separated.value else float(tap) for tap in response]
    return [0.0, *taps[1:]] if strictly_causal.value else taps


def _with_evidence(verdict: "Verdict") -> str:
    word = answer(verdict.value)
    if verdict.generic:
        known = verdict.condition is not None and str(verdict.condition) != "False"
        return f"{word} (generic{f'; may change if {verdict.condition}' * known})"
    return word if verdict.value is None else f"{word} ({verdict.evidence.kind})"
