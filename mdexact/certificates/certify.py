"""Reconstruct a network, and gather all that the checker needs to confirm the result."""

import json
import math
import os
from dataclasses import dataclass, field
from typing import Any

from mdexact import progress
from mdexact.algebra.enclosures.ladder import ACCURACY
from mdexact.certificates.checker import document
from mdexact.certificates.checker.budget import Budget
from mdexact.certificates.checker.margins import weakest_margins
from mdexact.certificates.checker.recheck import encloses, graph_of, named_set
from mdexact.certificates.checker.scope import certifiable
from mdexact.certificates.checker.sets import Given, Search, Test
from mdexact.certificates.equations import Equations
from mdexact.certificates.filters import witness
from mdexact.discovery.reconstruct import reconstruct
from mdexact.discovery.result import Reconstruction
from mdexact.errors import InputError, LimitError
from mdexact.model.files import Model, load
from mdexact.model.ldim import LDIM
from mdexact.output import replacing

_TEST_KEYS = "test", "source", "target", "link", "margin", "present", "past", "evidence"


@dataclass(frozen=True)
class Certificate:
    """What `certify` returns: a reconstruction, `result`, and its proof, which `save` writes.

    >>> mx.certify(mx.LDIM(links={"a -> b": "1/z"})).result.delayed
    [('a', 'b')]
    """

    result: Reconstruction
    _text: str = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return json.loads(self._text)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON. If that fails, a file that was there stays whole."""
        with replacing(path) as scratch:
            scratch.write_text(self._text, encoding="utf-8")


def certify(
    net: Model,
    method: str = "md",
    search: str = "exhaustive",
    engine: str = "exact",
    *,
    max_set: int | None = None,
) -> Certificate:
    """The reconstruction of a model, with a certificate that `recheck` confirms.

    Args:
        net, method, search, max_set: As for `reconstruct`. A continuous model is rounded first.
        engine: Only "exact" gives proofs.
    Returns: A `Certificate`.

    >>> mx.certify(mx.LDIM(links={"a -> b": "1/z"})).save("proof.json")
    """
    if engine != "exact":
        raise InputError(f"Only the engine 'exact' gives proofs to certify, not {engine!r}.")
    if method not in document.METHODS:
        raise InputError(
            f"Certificates cover the methods {', '.join(document.METHODS)}, and not {method!r}."
        )
    net = certifiable(load(net))
    model = net.to_dict()
    if method == "md" and search in document.SEARCHES and max_set is None:
        Search(net, method, search, None).require_affordable(_expected_links(net))
    result = reconstruct(net, method, search, max_set=max_set)
    found = result.to_dict()
    max_set = None if max_set is None else min(int(max_set), len(net.observed))
    sets = Search(net, method, found["search"], max_set)
    entries = {
        Test(entry["test"], *map(net.observed.index, (entry["source"], entry["target"]))): {
            **{key: entry[key] for key in _TEST_KEYS},
            "witness": None,
        }
        for entry in found["tests"]
    }
    linked = [test for test, entry in entries.items() if entry["link"]]
    sets.require_affordable(linked)
    needed = {
        side.pasts
        for test in linked
        for pasts, _ in sets.groups(test)
        for side in test.sides(Given(pasts, frozenset()))
    }
    budget = Budget(net)
    equations = Equations(net, needed, budget)
    for pasts in progress.track(sorted(needed, key=sorted), "Certifying enclosures"):
        equations.refine(pasts)
    # A refined equation narrows the margins of other tests too, so go round until none is.
    refined = True
    while refined:
        rounds = progress.track(linked, "Certifying links")
        refined = bool(sum(_prove_link(net, t, entries[t], sets, equations) for t in rounds))
    version = document.least_version(model, net)
    if not sets.has_pools_of(Search(net, method, found["search"], max_set, version)):
        version = 3
    graph = graph_of(net, version)
    for test, entry in entries.items():
        if entry["link"] is not False:
            continue
        # A zero that the checker's graph does not show needs a witness, however it was found.
        sides = test.sides(named_set(net, entry))
        shown = graph.separates(test.target, *sides)
        entry["evidence"] = "structure" if shown else "algebra"
        if not shown:
            entry["witness"] = witness(net, test.target, *sides, budget)
    text = _lines(
        {
            "format": document.FORMAT,
            "version": version,
            "model": model,
            "model_sha256": document.digest(model),
            "method": method,
            "search": found["search"],
            "max_set": max_set,
            "complete": not any(map(sets.capped, linked)),
            **{key: found[key] for key in ("feedthrough", "delayed", "undecided")},
            "tests": list(entries.values()),
            "equations": list(equations.entries.values()),
        }
    )
    if len(text) > document.CHARACTERS:
        raise LimitError(f"The certificate is beyond the limit of {document.CHARACTERS:,} bytes.")
    return Certificate(result, text)


def _expected_links(net: LDIM) -> set[Test]:
    """The tests that link unless paths cancel. They show early that a search is too large."""
    place = {node: k for k, node in enumerate(net.observed_indices)}
    links = [
        ((place[i], place[j]), link)
        for (i, j), link in net.links.items()
        if i != j and i in place and j in place
    ]
    instant = {Test("feedthrough", *sorted(pair)) for pair, link in links if link.delay == 0}
    return instant | {Test("delayed", *pair) for pair, link in links if link.delay > 0}


def _prove_link(
    net: LDIM, test: Test, entry: dict[str, Any], search: Search, equations: Equations
) -> bool:
    """State the least margin, or else refine the equations that are too coarse and return True."""
    named = named_set(net, entry)
    margins, _ = weakest_margins(test, search, named, equations.__getitem__)
    weakest = min(margins, key=lambda others: margins[others].high)
    least = margins[weakest]
    coarse = {
        min((side.pasts for side in test.sides(others)), key=equations.bits)
        for others, bounds in margins.items()
        if not bounds.positive or bounds.low < least.high * (1 - ACCURACY)
    }
    for pasts in coarse:
        equations.refine(pasts)
    if coarse:
        return True
    entry["evidence"] = "enclosure"
    if not encloses(margins, named, entry["margin"]):
        entry["margin"] = max((least.low + least.high) / 2, math.ulp(0))
        entry["present"] = [net.observed[node] for node in sorted(weakest.presents)]
        entry["past"] = [net.observed[node] for node in sorted(weakest.pasts - weakest.presents)]
    return False


def _lines(certificate: dict[str, Any]) -> str:
    """JSON with one line for each key, test and equation."""

    def written(key: str, value: Any) -> str:
        if key in ("tests", "equations"):
            return "[\n" + ",\n".join(json.dumps(e, separators=(",", ":")) for e in value) + "\n]"
        return json.dumps(value)

    return "{\n" + ",\n".join(f'"{k}": {written(k, v)}' for k, v in certificate.items()) + "\n}\n"
