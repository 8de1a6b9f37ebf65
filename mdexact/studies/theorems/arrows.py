"""Check that every oriented feedthrough points the way of a link in the model."""

# A tally calls its witness at once, so a witness may use the variables of its loop.
# ruff: noqa: B023

from functools import partial

from mdexact.discovery.assembly import assemble, by_triples
from mdexact.discovery.knowledge import Knowledge
from mdexact.discovery.result import Reconstruction
from mdexact.studies.theorems.report import Tally
from mdexact.studies.theorems.study import Study


def no_wrong_arrow(study: Study) -> list[Tally]:
    """For each arrow of `orient=True`, and each delayed link that it lists against one."""
    tally, names = Tally(), study.nodes
    links = {(names[i], names[j]): link for (i, j), link in study.net.links.items()}
    instant = {pair for pair, link in links.items() if not link.delay}
    proposer = partial(by_triples, study.projections.source, study.net, None)
    oriented: dict[tuple[bytes, ...], Reconstruction] = {}
    for search in "exhaustive", "local":
        found = study.outcome(search)
        # An orientation reads only verdicts, on which the two searches mostly agree.
        if (verdicts := tuple(test.verdict.tobytes() for test in found.values())) not in oriented:
            settings = {"engine": "exact"}
            oriented[verdicts] = assemble(names, found, settings, (), Knowledge(), proposer)
        result = oriented[verdicts]
        for kind, listed, true in (
            ("feedthrough", result.oriented, instant),
            ("delayed link", result.hidden, links.keys() - instant),
        ):
            for source, target in listed:
                tally.add(
                    (source, target) in true,
                    lambda: {
                        "source": source,
                        "target": target,
                        "search": search,
                        "detail": f"Orientation gives the {kind} {source} -> {target}, which the "
                        "model does not have.",
                    },
                )
    return [tally]
