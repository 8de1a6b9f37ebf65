"""What a method returns for a model in the limit of infinite data."""

from dataclasses import replace
from functools import partial
from typing import Any

from mdexact import limits
from mdexact.discovery import searches
from mdexact.discovery.assembly import assemble, by_triples, check_options, incomplete, unlisted
from mdexact.discovery.knowledge import Links, Order, read_knowledge
from mdexact.discovery.md import advising
from mdexact.discovery.methods import METHODS, SEARCHING, remedies
from mdexact.discovery.neighbourhoods import neighbourhoods
from mdexact.discovery.result import Reconstruction
from mdexact.discovery.sources.exact import ExactSource
from mdexact.discovery.sources.generic import GenericSource
from mdexact.discovery.sources.grid import GridSource
from mdexact.errors import InputError, LimitError, require_known
from mdexact.model.adjacency import adjacency
from mdexact.model.ldim import LDIM
from mdexact.spectral.engines import subject
from mdexact.spectral.grid.spectrum import Spectrum


def reconstruct(
    net: Any,
    method: str = "md",
    search: str = "exhaustive",
    engine: str = "exact",
    orient: bool = False,
    *,
    max_set: int | None = None,
    forbidden: Links = None,
    required: Links = None,
    order: Order = None,
) -> Reconstruction:
    """The graph that `method` finds with infinite data, with a proof of each link and absence.

    Args:
        net: A model, a path or an example's name. Free parameters give the generic graph.
        method: "md", or a rival such as "granger" (docs/searches.md).
        search: The conditioning sets to try: "exhaustive", "blanket", "full-past" or "local".
        engine: "exact", or "grid", which proves nothing and also takes what `Spectrum` does.
        orient: Whether to look for the directions of feedthroughs.
        max_set: A cap on the nodes that the search varies in one set.
        forbidden, required, order: Known links, as "a -> b", and a causal order of the nodes.
            They change the graph but no test.
    Returns: A `Reconstruction`.

    >>> found = mx.reconstruct(mx.LDIM(links={"a -> b": "1/z", "b -> c": 0.5}))
    >>> found.delayed, found.feedthrough
    ([('a', 'b')], [('b', 'c')])
    """
    check_options(method, search, max_set, orient)
    net = subject(net, engine)
    names = net.nodes if isinstance(net, Spectrum) else net.observed
    _require_memory(len(names))
    model = net.model if isinstance(net, Spectrum) else net
    knowledge = read_knowledge(names, forbidden, required, order)
    source = _source(net)
    chosen = replace(named_search(search, len(names), model), max_set=max_set)
    with advising(remedies(method, search, max_set, has_local=model is not None)):
        findings = METHODS[method](source, chosen)

    searching = method in SEARCHING
    capped = incomplete(findings, max_set)
    settings: dict[str, Any] = {"method": method, "search": search if searching else None}
    settings["engine"] = engine
    hold, notes = _guarantee(model) if searching else (False, [])
    notes += [*capped, *unlisted(findings), *(model.notes if model else ())]
    if orient and model is None:
        notes.append(
            "A spectrum cannot show whether paths cancel. The arrows are those of a directly "
            "observed network in which none do; give the model to have that checked."
        )
    if isinstance(source, GridSource | GenericSource):
        settings |= source.settings
        notes.insert(0, source.note)
    status = {"complete": not capped, "guarantee": False if capped else hold}
    proposer = partial(by_triples, source, model and model.sampled, max_set) if orient else None
    return assemble(source.nodes, findings, settings | status, notes, knowledge, proposer)


def _require_memory(size: int) -> None:
    if size > limits.SEARCH_NODES:
        raise LimitError(
            f"A reconstruction of {size:,} nodes would take about "
            f"{limits.PAIR_BYTES * size**2 / 1e9:,.0f} GB, and the limit is "
            f"{limits.SEARCH_NODES:,} nodes. Reconstruct a part, or ask about single pairs with "
            "separated and strictly_causal."
        )


def _source(net: LDIM | Spectrum) -> GridSource | GenericSource | ExactSource:
    if isinstance(net, Spectrum):
        return GridSource(net)
    return GenericSource(net) if net.sampled.free_parameters else ExactSource(net)


def named_search(name: str, size: int, model: LDIM | None) -> searches.PoolSearch:
    """The search with this name, on `size` observed nodes of a model or of a bare spectrum."""
    require_known("search", name, searches.NAMES)
    if name == "exhaustive":
        return searches.exhaustive(size)
    if name == "full-past":
        return searches.full_past(size)
    if model is None:
        raise InputError(
            f"The {name!r} search reads neighbours off a model, and a spectrum has none. "
            "Use 'exhaustive' or 'full-past'."
        )
    model = model.sampled
    if name == "blanket":
        return searches.blanket([neighbourhoods(model).blanket(node) for node in range(size)])
    if model.is_directly_observed:
        return searches.local(adjacency(model).feedthrough_neighbours)
    return searches.local_to_pairs(neighbourhoods(model).presents)


def _guarantee(model: LDIM | None) -> tuple[bool | None, list[str]]:
    """Whether the paper's hypotheses are known to hold, and a note for each that is not."""
    if model is None:
        return None, ["The paper's hypotheses cannot be checked from a spectrum alone."]
    return model.hypotheses.hold, [
        f"The paper's guarantee of no false link does not apply. {reason}"
        for reason in model.hypotheses.failures
    ]
