"""tigramite's result graphs: arrays of marks such as "-->", indexed [source, target, lag]."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact.errors import InputError
from mdexact.interop.shared.assembly import exportable, node_names
from mdexact.interop.shared.lags import taps_of
from mdexact.interop.shared.numbers import array
from mdexact.interop.shared.reconstructions import edges, is_reconstruction

_LINKS = ("-->", "<--", "o-o", "x-x", "o->", "<-o")
_UNDECIDED = ("-?>", "<?-", "o?o")
_BACKWARDS = ("<--", "<-o", "<?-")


def from_tigramite_graph(graph: Any, *, nodes: Iterable[str] | None = None) -> dict[str, Any]:
    """Read a tigramite graph, with lags merged and self-loops dropped.

    Args:
        graph, nodes: An array of marks, or the results that hold one, and names for its nodes.
    Returns: A dict like a reconstruction's. As in MD, `delayed` leaves out pairs with feedthrough.

    >>> mx.interop.from_tigramite_graph([[[""], ["o-o"]], [["o-o"], [""]]])["feedthrough"]
    [['y1', 'y2']]
    """
    marks = array(graph.get("graph") if isinstance(graph, Mapping) else graph, "graph")
    if marks.ndim not in (2, 3) or marks.shape[0] != marks.shape[1] or not marks.size:
        raise InputError(
            f"The graph must have the shape (nodes, nodes, tau_max + 1), not {marks.shape}. "
            'Pass results["graph"].'
        )
    marks = np.atleast_3d(marks).astype(str)
    names = node_names(nodes, len(marks))
    for at in np.argwhere(~np.isin(marks, ("", *_LINKS, *_UNDECIDED))).tolist():
        raise InputError(
            f"graph{at} holds {marks.item(*at)!r}, which is no link of a network without hidden "
            f"nodes. Known marks: {', '.join(_LINKS + _UNDECIDED)}."
        )
    for source, target, lag in np.argwhere(np.isin(marks, _BACKWARDS)).tolist():
        if lag:
            raise InputError(
                f"graph{[source, target, lag]} holds {marks.item(source, target, lag)!r}, an arrow "
                f"from {names[target]} into the past of {names[source]}, which no causal network "
                f"has. For a delayed link that way, put '-->' at graph{[target, source, lag]}."
            )
    others = ~np.eye(len(names), dtype=bool)
    linked, undecided = (
        np.isin(marks, kinds) & others[..., None] for kinds in (_LINKS, _UNDECIDED)
    )
    instant, maybe = (chosen[..., 0] | chosen[..., 0].T for chosen in (linked, undecided))
    lagged = linked[..., 1:].any(axis=2)
    # An arrow needs both of a pair's entries to agree, where both are filled in.
    now = marks[..., 0]
    arrows = instant & np.isin(now, ("-->", "")) & np.isin(now.T, ("<--", ""))

    def pairs(chosen: Any, *test: str) -> list[list[str]]:
        return [[*test, names[i], names[j]] for i, j in np.argwhere(chosen)]

    return {
        "nodes": names,
        "feedthrough": pairs(np.triu(instant)),
        "delayed": pairs(lagged & ~instant & ~maybe),
        "oriented": pairs(arrows),
        "hidden": pairs(lagged & arrows.T),
        "undecided": pairs(np.triu(maybe & ~instant), "feedthrough")
        + pairs(undecided[..., 1:].any(axis=2) & ~lagged, "delayed"),
    }


def to_tigramite_graph(subject: Any, tau_max: int | None = None) -> NDArray[np.str_]:
    """A tigramite graph: an array of marks, indexed [source, target, lag].

    Args:
        subject: A model, or a reconstruction, in which lag 1 stands for any delay.
        tau_max: The last lag to write.

    >>> print(mx.interop.to_tigramite_graph(mx.LDIM(links={"a -> b": "1/z"}))[0, 1, 1])
    -->
    """
    if is_reconstruction(subject):
        if tau_max is not None:
            raise InputError("A reconstruction has no lags. Leave out tau_max.")
        return _of_reconstruction(subject)
    net = exportable(subject, "to_tigramite_graph")
    taps, last = taps_of(net, tau_max, "tau_max")
    graph = np.full((len(net.nodes), len(net.nodes), last + 1), "", "<U3")
    for lag, target, source in taps:
        if lag:
            graph[source, target, lag] = "-->"
        elif source != target:
            marks = ("x-x", "x-x") if (0, source, target) in taps else ("-->", "<--")
            graph[source, target, 0], graph[target, source, 0] = marks
    return graph


def _of_reconstruction(answer: Any) -> NDArray[np.str_]:
    nodes, found = edges(answer)
    index = {name: k for k, name in enumerate(nodes)}
    graph = np.full((len(nodes), len(nodes), 2), "", "<U3")
    for source, target, edge in found:
        i, j, undecided = index[source], index[target], edge["kind"] == "undecided"
        if not edge["oriented"]:
            graph[i, j, 0] = "o?o" if undecided else "o-o"
        elif edge["kind"] == "feedthrough":
            graph[i, j, 0], graph[j, i, 0] = "-->", "<--"
        else:
            graph[i, j, 1] = "-?>" if undecided else "-->"
    return graph
