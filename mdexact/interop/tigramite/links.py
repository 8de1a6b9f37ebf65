"""tigramite's models: {target: [((source, -lag), coefficient, function), ...]}.

Its `var_process` leaves out the function, and reads entries at lag 0 as a noise covariance.
"""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

from mdexact.algebra.exact.matrices import Matrix
from mdexact.algebra.exact.scalars import Scalar
from mdexact.errors import InputError, ModelError, require_known
from mdexact.interop.shared.assembly import assemble, exportable, node_names
from mdexact.interop.shared.lags import Taps, links_of, matrices_of, taps_of
from mdexact.interop.shared.numbers import number, to_float
from mdexact.interop.shared.reduced import structural
from mdexact.interop.tigramite.linearity import slope
from mdexact.model.document import naming
from mdexact.model.ldim import LDIM

_USES = ("inv_inno_cov", "inno_cov")
_FORM = "((source, -lag), coefficient, function)"


def from_tigramite(
    links: Mapping[int, Any],
    *,
    nodes: Iterable[str] | None = None,
    noise: Any = None,
    order: Iterable[str | int] | None = None,
    use: str = "inv_inno_cov",
    threshold: float | None = None,
) -> LDIM:
    """The model of the links that `structural_causal_process` or `var_process` takes.

    Args:
        links: {target: [((source, -lag), coefficient, function), ...]}.
        use, order: The `use` of `var_process`, and a causal order as for `from_var`.
        nodes, noise, threshold: As for `from_lags`.

    >>> mx.interop.from_tigramite({0: [((0, -1), 0.5)]}) == mx.LDIM(links={"y1 -> y1": "0.5/z"})
    True
    """
    if not isinstance(links, Mapping) or set(links) != set(range(len(links))):
        raise ModelError(
            f"links must be a dictionary with every key from 0 to N - 1, each with a list of "
            f"{_FORM}. Give a node without parents an empty list."
        )
    require_known("use", use, _USES)
    names = node_names(nodes, len(links))
    terms = list(_terms(links, names))
    has_functions = any(functions for *_, functions in terms)
    taps: Taps = {}
    slopes: dict[int, Scalar] = {}
    for place, at, value, functions in terms:
        with naming(place):
            if at in taps and not has_functions:
                raise ModelError("It is given twice. Keep one, or write their sum.")
            for function in functions if value != 0 else ():
                if id(function) not in slopes:
                    slopes[id(function)] = slope(function)
                value *= slopes[id(function)]
        taps[at] = taps.get(at, 0) + value
    instant = {(i, j): value for (lag, i, j), value in taps.items() if lag == 0 and value != 0}
    if has_functions or not any((j, i) in instant for i, j in instant):
        return assemble(names, links_of(taps), noise, threshold)
    if noise is not None:
        raise InputError("The entries at lag 0 already describe the noise. Leave out noise=.")
    size = len(names)
    lagged = matrices_of(taps, size)[1:]
    return structural(names, lagged, _covariance(instant, size, use), order, threshold)


def to_tigramite(model: Any, lags: int | None = None) -> dict[int, list[Any]]:
    """H as links for `structural_causal_process`.

    Args:
        model, lags: The model, and the lag at which its links are cut off.

    >>> mx.interop.to_tigramite(mx.LDIM(links={"a -> b": "1/z"}))[1][0][:2]
    ((0, -1), 1.0)
    """
    net = exportable(model, "to_tigramite")
    links: dict[int, list[Any]] = {target: [] for target in range(len(net.nodes))}
    for (lag, target, source), value in sorted(taps_of(net, lags)[0].items()):
        if lag == 0 and source == target:
            raise ModelError(
                f"{net.nodes[source]} has a self-loop without delay, which tigramite would not "
                "solve for. Divide it out of the node's equation."
            )
        links[target].append(((source, -lag), to_float(value), linear))
    return links


def linear(x: Any) -> Any:
    """The function of every exported link. Unlike a lambda, it can be pickled."""
    return x


def _terms(
    links: Mapping[int, Any], names: list[str]
) -> Iterator[tuple[str, tuple[int, int, int], Scalar, list[Any]]]:
    """Each entry's description, (lag, target, source), coefficient, and function if it has one."""
    for target, name in enumerate(names):
        if not isinstance(links[target], Iterable):
            raise ModelError(f"links[{target}] must be a list of {_FORM}.")
        for k, entry in enumerate(links[target]):
            place = f"links[{target}][{k}]"
            match entry:
                case [[Integral() as parent, Integral() as time], value, *rest] if len(rest) < 2:
                    source, lag = int(parent), -int(time)
                case _:
                    raise ModelError(
                        f"{place} must be {_FORM}, with a whole source and lag. "
                        "The function may be left out, but not the coefficient."
                    )
            if not 0 <= source < len(names):
                raise ModelError(
                    f"{place} has the source {source}, but the nodes are 0 to {len(names) - 1}."
                )
            if lag < 0:
                raise ModelError(
                    f"{place} uses the future of its source. tigramite's lags are negative: "
                    f"write ({source}, {lag})."
                )
            place = f"Link {names[source]} -> {name} at lag {lag} ({place})"
            yield place, (lag, target, source), number(value, place), rest


def _covariance(instant: Mapping[tuple[int, int], Scalar], size: int, use: str) -> Matrix:
    """As `var_process` reads it: the diagonal defaults to 1, and an inverse has the other sign."""
    unit = {(k, k): number(1, "variance") for k in range(size)}
    if use == "inno_cov":
        return Matrix.matrix((size, size), unit | dict(instant))
    signed = {(i, j): value if i == j else -value for (i, j), value in instant.items()}
    try:
        return Matrix.matrix((size, size), unit | signed).inverse()
    except ZeroDivisionError:
        raise ModelError(
            "The entries at lag 0 form a singular inverse covariance. Make them smaller."
        ) from None
