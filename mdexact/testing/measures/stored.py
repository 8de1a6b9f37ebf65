"""A case of a measure as it is exported, and an answer to it. See docs/conformance.md."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mdexact.model.ldim import LDIM
from mdexact.testing.graphs import Fault
from mdexact.testing.measures.judging import read_values
from mdexact.testing.measures.mistakes import Values
from mdexact.testing.measures.suite import MeasureCase, MeasureOptions


def entry_of(case: MeasureCase, id: str, table: str) -> dict[str, Any]:
    """Arrays hold numbers alone, so that any reader of JSON makes numeric arrays of them."""
    coefs, covariance, _ = case.arguments()
    values, radius = (np.nan_to_num(it) for it in (case.exact.values, case.exact.radius))
    parts = {"values": values.real} | ({"imag": values.imag} if np.iscomplexobj(values) else {})
    arrays = {"coefs": coefs, "covariance": covariance, **parts, "radius": radius}
    return {
        "name": case.name,
        "nodes": list(case.net.nodes),
        "samples": None,
        "inputs": [{"id": id}],
        "model": case.net.to_dict(),
        "table": table,
        **{key: array.tolist() for key, array in arrays.items()},
    }


def cases_of(document: Mapping[str, Any]) -> list[MeasureCase]:
    """The cases as they were stored, whatever VARs would be chosen today."""
    frequencies = document["options"]["frequencies"]
    stored = document["options"] | {"frequencies": frequencies and tuple(frequencies)}
    options = MeasureOptions(**stored)
    return [MeasureCase(it["name"], LDIM(**it["model"]), options) for it in document["cases"]]


def stored_values(entry: Mapping[str, Any], case: MeasureCase) -> Values | Fault:
    if "values" not in entry:
        return Fault("malformed", "It has no 'values'.")
    real = read_values(entry["values"], case)
    if isinstance(real, Fault) or "imag" not in entry:
        return real
    imag = read_values(entry["imag"], case)
    return imag if isinstance(imag, Fault) else real + 1j * imag
