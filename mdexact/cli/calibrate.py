"""`mdexact calibrate`: the F-tests and the default procedure against the oracle."""

from typing import TYPE_CHECKING, Annotated

import typer

import mdexact as mx
from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.endings import FAILED
from mdexact.cli.render import answer, link_text, print_json, print_table, print_text

if TYPE_CHECKING:
    from mdexact.studies.calibration.report import Calibration, LinkPower

_MISMATCHES_SHOWN = 10


def calibrate(
    model: options.Model,
    samples: Annotated[
        int | None,
        typer.Option(
            parser=options.sample_count, metavar="N", help="Rows of each series. Default: enough."
        ),
    ] = None,
    runs: Annotated[int, typer.Option(metavar="R", help="Series to simulate.")] = 1000,
    lags: options.Lags = None,
    search: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Default: exhaustive up to 5 nodes, and then local."),
    ] = None,
    alpha: options.Alpha = 0.01,
    power: Annotated[
        float, typer.Option(metavar="P", help="Report the samples for this power.")
    ] = 0.9,
    seed: options.Seed = 0,
    distribution: options.Distribution = "gaussian",
    fault: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Plant a fault: degrees-of-freedom, own-past or no-presents."
        ),
    ] = None,
    jobs: options.Jobs = None,
    settings: options.Settings = None,
    as_json: options.AsJson = False,
    plot: options.Plot = None,
) -> None:
    """Check the F-tests and infer on simulated data against the oracle.

    Separations must give uniform p-values, and links their predicted power. With its defaults,
    infer must keep each unlinked pair within alpha. Also reports what too few lags do, and the
    samples that each link needs.
    """
    with progress_bar(), options.picture(plot, model) as draw:
        result = mx.calibrate(
            options.load_model(model, settings),
            samples,
            runs,
            lags,
            search=search,
            alpha=alpha,
            power=power,
            seed=seed,
            distribution=distribution,
            fault=fault,
            jobs=jobs,
        )
        draw(result)
    if as_json:
        print_json(result.to_dict())
    else:
        _print_calibration(result)
    if not result.passed:
        raise typer.Exit(FAILED)


def _print_calibration(result: "Calibration") -> None:
    settings, mismatches = result.settings, result.mismatches
    print_text(
        "{runs:,} runs of {samples:,} samples, lags={lags}, {search} search. "
        "Each F-test rejects at level {level:.3g}.".format(**settings)
    )
    if result.links:
        print_text("\nPower, where the oracle proves a link")
        needed = f"samples for power {settings['power']:g}"
        columns = ["test", "pair", "in graph", "margin", "predicted", "observed"]
        print_table([*columns, needed], map(_link_row, result.links))
    print_text("\nWhat fewer lags do: rejections by the worst separation, and the worst links")
    print_table(
        ["lags", "enough", "predicted", "observed", "false link", "missed link"],
        [
            [
                e.lags,
                answer(e.enough),
                *_rates(e.predicted, e.observed, e.false_links, e.missed_links),
            ]
            for e in result.lag_effects
        ],
    )
    print_text(f"\nThe default procedure. {result.default_summary}")
    unlinked = sorted((p for p in result.pairs if p.unlinked), key=lambda pair: -pair.observed)
    if unlinked:
        print_table(
            ["unlinked pair, worst first", "linked in", "beyond alpha"],
            [
                [f"{pair.first}, {pair.second}", *_rates(pair.observed), answer(pair.mismatch)]
                for pair in unlinked[:_MISMATCHES_SHOWN]
            ],
        )
    print_text()
    for test in mismatches[:_MISMATCHES_SHOWN]:
        print_text(f"Mismatch: {test}: {test.mismatch or test.slip}.")
    separations = sum(test.separated is True for test in result.tests)
    if mismatches:
        print_text(f"Failed: {len(mismatches)} of {len(result.tests)} F-tests do not match.")
    if false := len(result.false_pairs):
        print_text(f"Failed: infer exceeds alpha on {false} of {len(unlinked)} unlinked pairs.")
    if result.status == "undecided":
        print_text(f"Undecided: {' '.join(result.doubts)}")
    elif result.passed:
        print_text(
            f"Passed: {separations} F-tests of separations give uniform p-values, and "
            f"{len(result.tests) - separations} of links have their predicted power."
            + " No unlinked pair exceeds alpha."
            * bool(unlinked)
        )


def _link_row(link: "LinkPower") -> list[str]:
    needed = f"{link.samples_needed:,}" if link.samples_needed else "out of reach"
    figures = f"{link.margin:.3g}", *_rates(link.predicted, link.observed), needed
    return [
        link.test,
        link_text(link.test, link.source, link.target),
        answer(link.in_graph),
        *figures,
    ]


def _rates(*rates: float) -> list[str]:
    return [f"{rate:.1%}" for rate in rates]
