"""The suite as files, for an implementation in any language."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.errors import InputError
from mdexact.model.ldim import LDIM
from mdexact.model.realization import realize
from mdexact.output import output_folder
from mdexact.progress import track
from mdexact.spectral.wiener import wiener
from mdexact.testing.measures.stored import entry_of
from mdexact.testing.measures.suite import MeasureOptions, build_cases
from mdexact.testing.stored import CASES_FILE, FORMAT, GRAPHS, MEASURES, identity, read_cases
from mdexact.testing.suite import Case, Options, Suite, build_suite

TAPS = 12
"""Entries of each reference impulse response."""
_DATA = "data"
_OF_MEASURES = ("conditional", "in_time", "tolerance", "seed")


def export_cases(
    folder: str | os.PathLike[str],
    takes: str = "model",
    alpha: float = 0.01,
    *,
    measure: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Write the suite of `checks` or `check_measure` as files, for use in any language.

    Args:
        folder: Gets cases.json and any CSV files. Only an earlier export there is replaced.
        takes, alpha, options: As for `checks`.
        measure: The name of a measure, for VARs and its exact values on them. The options are
            then `conditional`, `in_time`, `tolerance` and `seed`, as for `check_measure`.
    Returns: The contents of cases.json.

    >>> mx.testing.export_cases("suite")["format"]
    'mdexact-cases'
    """
    if measure is not None:
        if (takes, alpha) != ("model", 0.01) or options.keys() - _OF_MEASURES:
            raise InputError(
                f"The cases of a measure are VARs, with the options {', '.join(_OF_MEASURES)}. "
                "Leave out the others."
            )
        return _export_measure(folder, MeasureOptions.of(measure, **options))
    for key in options.keys() & set(_OF_MEASURES) - {"seed"}:
        raise InputError(f"{key} is an option of a measure. Name the measure too.")
    suite = build_suite(Options.of(takes, alpha, **options))
    inputs = _inputs(suite)

    def write(scratch: Path) -> list[dict[str, Any]]:
        work = track(list(zip(suite.cases, inputs, strict=True)), "Writing cases")
        return [_written(case, listed, scratch) for case, listed in work]

    files = [it["file"] for listed in inputs for it in listed if "file" in it]
    return _export(folder, GRAPHS, asdict(suite.options), files, write)


def _export_measure(folder: str | os.PathLike[str], options: MeasureOptions) -> dict[str, Any]:
    cases = {f"case{k:02}": case for k, case in enumerate(build_cases(options), 1)}
    tables = {id: f"{_DATA}/{id}_exact.csv" for id in cases}

    def write(scratch: Path) -> list[dict[str, Any]]:
        for id, case in cases.items():
            case.exact.to_frame().to_csv(scratch / Path(tables[id]).name, index=False)
        return [entry_of(case, id, tables[id]) for id, case in cases.items()]

    return _export(folder, MEASURES, asdict(options), list(tables.values()), write)


def _export(
    folder: str | os.PathLike[str],
    version: int,
    options: dict[str, Any],
    files: list[str],
    write: Callable[[Path], list[dict[str, Any]]],
) -> dict[str, Any]:
    """Replace an earlier export. `write` puts the files in a scratch folder, and gives cases."""
    names = [*files, CASES_FILE]
    with output_folder(folder) as root, TemporaryDirectory(prefix=".mdexact-", dir=root) as scratch:
        old = _earlier_export(root)
        for name in names:
            if name not in old and os.path.lexists(root / name):
                raise InputError(
                    f"{root / name} exists, and is no part of an export that can be read. "
                    "Choose another folder, or move the file."
                )
        document: dict[str, Any] = {"options": options, "cases": write(Path(scratch))}
        document = {"format": FORMAT, "version": version, "suite": identity(document)} | document
        Path(scratch, CASES_FILE).write_text(json.dumps(document, indent=1) + "\n", "utf-8")
        for name in names:
            (root / name).parent.mkdir(exist_ok=True)
            Path(scratch, Path(name).name).replace(root / name)
        for name in old.difference(names):
            (root / name).unlink()
    return document


def _earlier_export(root: Path) -> set[str]:
    """The files of an earlier export. A listed name counts only if it is in the data folder."""
    try:
        cases = read_cases(root)["cases"]
    except InputError:
        return set()
    present = {f"{_DATA}/{path.name}" for path in root.glob(f"{_DATA}/*.csv")}
    listed = {it.get("file") for case in cases for it in case["inputs"]}
    return {CASES_FILE} | present & (listed | {case.get("table") for case in cases})


def _inputs(suite: Suite) -> list[list[dict[str, str]]]:
    """For each case, what must be answered. An id says nothing about its network."""
    numbers = [f"{k + 1:02}" for k in range(len(suite.cases))]
    if suite.options.takes == "model":
        return [[{"id": f"case{number}"}] for number in numbers]
    runs = range(1, suite.tolerance.data_sets + 1)
    ids = [[f"case{number}_{run:02}" for run in runs] for number in numbers]
    return [[{"id": id, "file": f"{_DATA}/{id}.csv"} for id in listed] for listed in ids]


def _written(case: Case, inputs: list[dict[str, str]], scratch: Path) -> dict[str, Any]:
    """The entry of a case, once its data are written."""
    net = case.net
    if case.samples:
        rows = ("\n" + ",".join(["%.7g"] * len(net.nodes))) * case.samples
        for entry, values in zip(inputs, case.data_sets(len(inputs)), strict=True):
            text = ",".join(net.nodes) + rows % tuple(values.ravel().tolist()) + "\n"
            (scratch / Path(entry["file"]).name).write_text(text, "utf-8")
    system = realize(net).close(DOUBLES)
    return {
        "name": case.name,
        "nodes": list(net.nodes),
        "samples": case.samples,
        "inputs": inputs,
        "model": net.to_dict(),
        "links": [
            {"source": net.nodes[source], "target": net.nodes[target], **_coefficients(link)}
            for (source, target), link in net.links.items()
        ],
        "noise": [
            {"node": node, "variance": float(it.variance), "exact_variance": str(it.variance)}
            | _coefficients(it.filter)
            for node, it in zip(net.nodes, net.noise, strict=True)
        ],
        "state_space": {
            "states": len(system.A.mid),
            **{name: (getattr(system, name).mid + 0.0).tolist() for name in "ABCD"},
            "variances": np.diag(system.S.mid).tolist(),
        },
        "filters": list(_filters(net)),
    }


def _coefficients(function: RationalFunction) -> dict[str, list[Any]]:
    b, a = function.delay_form()
    return {
        "b": list(map(float, b)),
        "a": list(map(float, a)),
        "exact_b": list(map(str, b)),
        "exact_a": list(map(str, a)),
    }


def _filters(net: LDIM) -> Iterator[dict[str, Any]]:
    """Each node from nothing, from its own past, from all pasts, and with the other presents."""
    for target in net.nodes:
        own, others = f"{target}/z", [node for node in net.nodes if node != target]
        for given in [], [own], [own, *(f"{node}/z" for node in others)], [own, *others]:
            estimate = wiener(net, target, given)
            responses = estimate.impulse_response(TAPS)
            yield {
                "target": target,
                "given": given,
                "error_variance": estimate.error,
                "impulse_responses": [responses[signal] for signal in given],
            }
