"""The suite as files, for an implementation in any language."""

import json
import os
from collections.abc import Iterator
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
from mdexact.testing.stored import CASES_FILE, FORMAT, VERSION, identity, read_cases
from mdexact.testing.suite import Case, Options, Suite, build_suite

TAPS = 12
"""Entries of each reference impulse response."""
_DATA = "data"


def export_cases(
    folder: str | os.PathLike[str], takes: str = "model", alpha: float = 0.01, **options: Any
) -> dict[str, Any]:
    """Write the suite of `checks` as files, for an implementation in any language.

    Args:
        folder: Gets cases.json and any CSV files. Only an earlier export there is replaced.
        takes, alpha, options: As for `checks`.
    Returns: The contents of cases.json.

    >>> mx.testing.export_cases("suite")["format"]
    'mdexact-cases'
    """
    suite = build_suite(Options.of(takes, alpha, **options))
    inputs = _inputs(suite)
    names = [*(it["file"] for listed in inputs for it in listed if "file" in it), CASES_FILE]
    with output_folder(folder) as root, TemporaryDirectory(prefix=".mdexact-", dir=root) as scratch:
        old = _earlier_export(root)
        for name in names:
            if name not in old and os.path.lexists(root / name):
                raise InputError(
                    f"{root / name} exists, and is no part of an export that can be read. "
                    "Choose another folder, or move the file."
                )
        work = track(list(zip(suite.cases, inputs, strict=True)), "Writing cases")
        cases = [_written(case, listed, Path(scratch)) for case, listed in work]
        document: dict[str, Any] = {"options": asdict(suite.options), "cases": cases}
        document = {"format": FORMAT, "version": VERSION, "suite": identity(document)} | document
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
    return {CASES_FILE} | present & {it.get("file") for case in cases for it in case["inputs"]}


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
