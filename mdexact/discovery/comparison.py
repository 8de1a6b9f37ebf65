"""A reconstruction beside the true graph, with the reason for each difference."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from mdexact.discovery.answers import StatedGraph
from mdexact.discovery.causes import CauseKind, Causes, Origin
from mdexact.discovery.reconstruct import reconstruct
from mdexact.discovery.result import LinkTest, Reconstruction
from mdexact.display import Description, Drawn, link_text
from mdexact.errors import InputError
from mdexact.model.files import Model, load
from mdexact.model.ldim import LDIM

Kind = Literal["missed", "false", "mislabelled", "hidden", "reversed"]
_ORIGINS_IN_WORDS = 4


@dataclass(frozen=True)
class Difference:
    kind: Kind
    source: str
    target: str
    explanation: str
    tests: tuple[LinkTest, ...] = ()
    """Those that the explanation rests on."""
    origins: tuple[Origin, ...] = ()
    """How the measurement creates a false link or feedthrough: each cause, with its path."""

    @property
    def causes(self) -> frozenset[CauseKind]:
        return frozenset(origin.cause for origin in self.origins)

    def __str__(self) -> str:
        return f"{link_text('link', self.source, self.target)} is {self.kind}: {self.explanation}."

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "tests": [test.to_dict() for test in self.tests],
            "causes": sorted(self.causes),
            "origins": [vars(origin) | {"nodes": list(origin.nodes)} for origin in self.origins],
        }


@dataclass(frozen=True, repr=False)
class Comparison(Drawn):
    net: LDIM
    result: Reconstruction | StatedGraph
    differences: tuple[Difference, ...]

    def of_kind(self, kind: Kind) -> list[tuple[str, str]]:
        return [(d.source, d.target) for d in self.differences if d.kind == kind]

    def to_dict(self) -> dict[str, Any]:
        return {"differences": [difference.to_dict() for difference in self.differences]}

    def describe(self) -> Description:
        title = f"Differences from the model's graph: {len(self.differences) or 'none'}"
        skipped = "Pairs with an undecided test were not compared." * bool(self.result.undecided)
        return Description(title, ["\n".join(map(str, self.differences)), skipped])

    __repr__ = Drawn.__str__


def compare(net: Model, result: Reconstruction | Mapping[str, Any] | None = None) -> Comparison:
    """Explain where a reconstruction departs from the model's graph, self-loops apart.

    Only links between observed nodes are compared.

    Args:
        net: A model, a path or the name of an example.
        result: A reconstruction from the model or from its data. By default, exhaustive MD's.
            Or any method's graph, as a dict of the pairs that are "feedthrough" and "delayed".
    Returns: A comparison, whose `differences` each have a kind and an explanation. A link that
        the measurement creates also has `causes`, and `origins` with their nodes and paths.

    >>> mx.compare("benchmark").of_kind("hidden")
    [('y4', 'y1')]
    >>> mx.compare("latent-driver").differences[0].causes
    frozenset({'latent-cause'})
    """
    net = load(net)
    graph = _graph(net, result)
    unsure = {frozenset(pair) for _, *pair in graph.undecided}
    differences = (d for d in _differences(net, graph) if {d.source, d.target} not in unsure)
    return Comparison(net, graph, tuple(differences))


def _graph(net: LDIM, result: object) -> Reconstruction | StatedGraph:
    if result is None:
        return reconstruct(net)
    if isinstance(result, Mapping):
        try:
            return StatedGraph.of(result, net.observed)
        except InputError as error:
            raise InputError(f"Cannot read the dict as a graph of this model. {error}") from None
    if not isinstance(result, Reconstruction):
        raise InputError(
            "Compare a model with what reconstruct or infer returns, or with a dict of "
            f"'feedthrough' and 'delayed' pairs, not {result!r}."
        )
    if set(result.nodes) != set(net.observed):
        strangers = ", ".join(sorted(set(result.nodes) ^ set(net.observed)))
        raise InputError(f"The model and the reconstruction do not share the nodes {strangers}.")
    return result


def _differences(net: LDIM, result: Reconstruction | StatedGraph) -> Iterator[Difference]:
    observed = set(net.observed_indices)
    delays = {
        (net.nodes[i], net.nodes[j]): link.delay
        for (i, j), link in net.links.items()
        if i != j and {i, j} <= observed
    }
    instant = {*result.feedthrough, *(pair[::-1] for pair in result.feedthrough)}
    delayed, hidden, oriented = set(result.delayed), set(result.hidden), set(result.oriented)
    cause, causes = _cause(net, result), Causes(net)
    stated = isinstance(result, StatedGraph)

    def created(kind: Kind, test: str, pair: tuple[str, str], what: str) -> Difference:
        linking = result.test(test, *pair)
        origins = causes.of(test, pair, linking) if stated or (linking and linking.link) else ()
        why = f"it comes from {_in_words(origins)}" if origins else cause
        return Difference(kind, *pair, f"{what}; {why}", origins=origins)

    for pair, delay in delays.items():
        back = pair[::-1]
        first, second = result.test("feedthrough", *pair), result.test("delayed", *pair)
        if delay == 0 and back in oriented and delays.get(back) != 0:
            yield Difference("reversed", *pair, f"the arrow points the other way; {cause}")
        elif delay == 0 and pair not in instant:
            if pair in delayed or back in delayed:
                yield _explained("mislabelled", pair, "it is listed as delayed", cause, first)
            else:
                yield _explained("missed", pair, "no link is listed", cause, first, second)
        elif delay and pair in instant:
            if delays.get(back) != 0:
                what, against = "it is listed as a feedthrough", result.test("delayed", *back)
                if back not in delays and against and against.link:
                    what += f", and Test 2 also finds the false {link_text('link', *back)}"
                yield created("mislabelled", "feedthrough", pair, what)
            elif pair not in hidden:
                why = "it runs against a feedthrough, and only an orientation can tell them apart"
                yield Difference("hidden", *pair, why)
        elif delay and pair not in delayed:
            yield _explained("missed", pair, "it is not listed", cause, second)
    unseparated = "the model lacks it" if stated else "no set that was tried separates its ends"
    for pair in result.feedthrough:
        if pair not in delays and pair[::-1] not in delays:
            yield created("false", "feedthrough", pair, unseparated)
    for pair in result.delayed + result.hidden:
        if pair not in delays:
            what = "the true link runs the other way" if pair[::-1] in delays else unseparated
            yield created("false", "delayed", pair, what)


def _in_words(origins: tuple[Origin, ...]) -> str:
    """The first few, and at least one of each kind."""
    firsts = {origin.cause: origin for origin in reversed(origins)}.values()
    told = [o for k, o in enumerate(origins) if k < _ORIGINS_IN_WORDS or o in firsts]
    rest = len(origins) - len(told)
    return ", and from ".join([*map(str, told), *[f"{rest} more of these kinds"] * bool(rest)])


def _explained(
    kind: Kind, pair: tuple[str, str], what: str, cause: str, *tests: LinkTest | None
) -> Difference:
    separating = tuple(test for test in tests if test and test.link is False)
    clauses = [
        f"given {{{', '.join(test.given)}}}, "
        + (
            f"the presents of {test.source} and {test.target} are unrelated"
            if test.test == "feedthrough"
            else f"the past of {test.source} does not help to predict {test.target}"
        )
        for test in separating
    ]
    return Difference(kind, *pair, "; ".join([what, *clauses, cause]), separating)


def _cause(net: LDIM, result: Reconstruction | StatedGraph) -> str:
    """The one thing that can lie behind a wrong entry of this kind of result."""
    if isinstance(result, StatedGraph):
        return "the graph came without the tests that would say why"
    if result.knowledge:
        return "prior knowledge was applied, which may be the cause"
    if "lags" in result.settings:
        return "from data, this may be chance, too few samples or too few lags"
    if not (net.is_directly_observed and result.settings.get("guarantee")):
        return "no guarantee covers this method, search or model"
    if result.settings.get("engine") == "grid":
        return "paths cancel, or the margin is below the grid's resolution"
    return "only an exact cancellation of paths does this"
