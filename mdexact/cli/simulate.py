"""`mdexact simulate`: from a model to a CSV file."""

import sys
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from mdexact.cli import options
from mdexact.cli.bar import progress_bar
from mdexact.cli.render import print_text, spreadsheet_text
from mdexact.output import replacing, require_distinct
from mdexact.progress import report


def simulate(
    model: options.Model,
    samples: Annotated[
        int, typer.Option(parser=options.sample_count, metavar="N", help="Rows to draw.")
    ] = 1000,
    seed: Annotated[
        int | None, typer.Option(metavar="K", help="Without a seed, every run differs.")
    ] = None,
    distribution: options.Distribution = "gaussian",
    df: Annotated[float, typer.Option(metavar="NU", help="Degrees of freedom of student-t.")] = 5,
    out: Annotated[
        str, typer.Option("--out", "-o", metavar="FILE", help="A file, or - for standard output.")
    ] = "-",
    settings: options.Settings = None,
) -> None:
    """Draw stationary samples of a model, as CSV."""
    from mdexact.sampled.simulation.simulator import Simulator

    def pieces() -> Iterator[str]:
        """Whole lines, without the last line end."""
        net = options.load_model(model, settings)
        chunks = Simulator(net, distribution, df=df).chunks(samples, seed)
        yield _header_line(net.observed)
        row, done = ",".join(["%r"] * len(net.observed)), 0
        for chunk in filter(len, chunks):
            yield "\n".join([row] * len(chunk)) % tuple(chunk.ravel().tolist())
            report("Writing samples", done := done + len(chunk), samples)

    if out == "-":
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        for piece in pieces():
            print_text(piece)
        return
    require_distinct([out], [model])
    with progress_bar(), replacing(out) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(f"{piece}\n" for piece in pieces())


def _header_line(names: Sequence[str]) -> str:
    """A CSV header that spreadsheets show as text, and that reads back as these names."""
    from mdexact.sampled.reading.text import MISSING, marks

    guarded = list(map(spreadsheet_text, names))
    if all(name.isidentifier() and name not in MISSING and not marks(name) for name in guarded):
        return ",".join(guarded)
    return ",".join('"' + name.replace('"', '""') + '"' for name in guarded)
