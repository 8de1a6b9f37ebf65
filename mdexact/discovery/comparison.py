"""A reconstruction beside the true graph, with the reason for each difference."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from mdexact.discovery.reconstruct import reconstruct
from mdexact.discovery.result import LinkTest, Reconstruction
from mdexact.display import Description, Drawn, link_text
from mdexact.errors import InputError
from mdexact.model.files import Model, load
from mdexact.model.ldim import LDIM

Kind = Literal["missed", "false", "mislabelled", "hidden", "reversed"]


@dataclass(frozen=True)
class Difference:
    kind: Kind
    source: str
    target: str
    explanation: str
    tests: tuple[LinkTest, ...] = ()
    """Those that the explanation rests on."""

    def __str__(self) -> str:
        return f"{link_text('link', self.source, self.target)} is {self.kind}: {self.explanation}."

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"tests": [test.to_dict() for test in self.tests]}


@dataclass(frozen=True, repr=False)
class Comparison(Drawn):
    net: LDIM
    result: Reconstruction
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


def compare(net: Model, result: Reconstruction | None = None) -> Comparison:
    """Explain where a reconstruction departs from the model's graph, self-loops apart.

    Args:
        net: A model, a path or the name of an example.
        result: A reconstruction from the model or from its data. By default, exhaustive MD's.
    Returns: A comparison, whose `differences` each have a kind and an explanation.

    >>> mx.compare("benchmark").of_kind("hidden")
    [('y4', 'y1')]
    """
    net = load(net)
    result = reconstruct(net) if result is None else result
    if not isinstance(result, Reconstruction):
        raise InputError(f"Compare a model with what reconstruct or infer returns, not {result!r}.")
    if set(result.nodes) != set(net.nodes):
        strangers = ", ".join(sorted(set(result.nodes) ^ set(net.nodes)))
        raise InputError(f"The model and the reconstruction do not share the nodes {strangers}.")
    unsure = {frozenset(pair) for _, *pair in result.undecided}
    differences = (d for d in _differences(net, result) if {d.source, d.target} not in unsure)
    return Comparison(net, result, tuple(differences))


def _differences(net: LDIM, result: Reconstruction) -> Iterator[Difference]:
    delays = {(net.nodes[i], net.nodes[j]): h.delay for (i, j), h in net.links.items() if i != j}
    instant = {*result.feedthrough, *(pair[::-1] for pair in result.feedthrough)}
    delayed, hidden, oriented = set(result.delayed), set(result.hidden), set(result.oriented)
    cause = _cause(result)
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
                yield Difference("mislabelled", *pair, f"it is listed as a feedthrough; {cause}")
            elif pair not in hidden:
                why = "it runs against a feedthrough, and only an orientation can tell them apart"
                yield Difference("hidden", *pair, why)
        elif delay and pair not in delayed:
            yield _explained("missed", pair, "it is not listed", cause, second)
    false = [p for p in result.feedthrough if p not in delays and p[::-1] not in delays]
    false += [pair for pair in result.delayed + result.hidden if pair not in delays]
    for pair in false:
        yield Difference("false", *pair, f"no set that was tried separates its ends; {cause}")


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


def _cause(result: Reconstruction) -> str:
    """The one thing that can lie behind a wrong entry of this kind of result."""
    if result.knowledge:
        return "prior knowledge was applied, which may be the cause"
    if "lags" in result.settings:
        return "from data, this may be chance, too few samples or too few lags"
    if not result.settings.get("guarantee"):
        return "no guarantee covers this method, search or model"
    if result.settings.get("engine") == "grid":
        return "paths cancel, or the margin is below the grid's resolution"
    return "only an exact cancellation of paths does this"
