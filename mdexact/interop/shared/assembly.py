"""The last step of every adapter into a model: names, noises and the threshold."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdexact.algebra.enclosures.balls import enclose
from mdexact.algebra.exact.rational import RationalFunction
from mdexact.algebra.exact.scalars import Scalar, to_text
from mdexact.algebra.parameters.parametric import values_needed
from mdexact.arrays import Floats
from mdexact.errors import InputError, ModelError
from mdexact.interop.shared.numbers import array, to_float
from mdexact.model.document import normalised
from mdexact.model.files import load
from mdexact.model.ldim import LDIM
from mdexact.model.selection import moved, positions

Links = dict[tuple[int, int], RationalFunction]
"""(source, target) -> H[target, source]."""

ROUNDING_ERROR = 1e-14
"""What floats may be off by. A smaller coefficient draws a warning where it changes the graph."""


def node_names(nodes: Iterable[str] | None, size: int) -> list[str]:
    """The given names, checked, or y1, y2, ..."""
    listed = [f"y{k + 1}" for k in range(size)] if nodes is None else nodes
    names: list[str] = normalised({"nodes": listed})["nodes"]
    if len(names) != size:
        raise InputError(f"nodes has {len(names)} names for {size} nodes. Give one name each.")
    return names


def unused_names(wanted: list[str], taken: list[str]) -> list[str]:
    """The `wanted` names, primed as often as it takes to differ from all that are `taken`."""
    while not set(taken).isdisjoint(wanted):
        wanted = [f"{name}'" for name in wanted]
    return wanted


def named_nodes(
    nodes: Iterable[str] | None, known: list[str] | None, size: int
) -> tuple[list[str], list[int]]:
    """The signals' names as they stand, and the order in which `nodes` lists them."""
    names = node_names(known if nodes is None else nodes, size)
    order = positions(names, known or names)
    return [name for _, name in sorted(zip(order, names, strict=True))], order


def require_aligned(tables: Iterable[Any], names: list[str], place: str) -> None:
    """Refuse DataFrames whose labels contradict the positions by which they are read."""
    frames = [table for table in tables if hasattr(table, "columns")]
    axes = [list(map(str, axis)) for frame in frames for axis in (frame.index, frame.columns)]
    for labels in axes:
        if wrong := moved(labels, names) or moved(labels, axes[0]):
            raise InputError(
                f"The label {wrong[0]} stands in different places in {place}. List all rows, "
                "columns and nodes in one order, as with table.loc[nodes, nodes]."
            )


def in_order(values: Any, names: list[str]) -> Any:
    """One value for each node. Those of a pandas Series are matched by their labels."""
    found = array(values, "noise")
    if hasattr(values, "keys") and found.shape == (len(names),):
        return found[positions(names, list(map(str, values.keys())))]
    return found


def assemble(
    names: list[str],
    links: Links,
    noise: Any,
    threshold: float | None,
    parameters: Mapping[str, object] | None = None,
    **keys: Any,
) -> LDIM:
    """The model with these links. `noise` is a model file's table, or one variance a node."""
    named = {f"{names[i]} -> {names[j]}": links[i, j] for i, j in sorted(links)}
    kept = significant(named, threshold)
    texts = {key: link.in_s() for key, link in kept.items()} if keys.get("continuous") else kept
    return LDIM(names, parameters, texts, _noise_table(noise, names), **keys)


def noise_keys(
    names: list[str], spread: Sequence[Sequence[Scalar]]
) -> tuple[dict[str, dict[str, Any]], dict[str, str]]:
    """The `noise` and `covariance` of a model whose white noises have this covariance matrix."""
    return {name: {"variance": to_text(spread[k][k])} for k, name in enumerate(names)}, {
        f"{names[i]} <-> {names[j]}": to_text(spread[i][j])
        for i, j in combinations(range(len(names)), 2)
        if spread[i][j] != 0
    }


def significant(
    links: Mapping[str, RationalFunction], threshold: float | None
) -> dict[str, RationalFunction]:
    """The nonzero links, without the numerator coefficients below `threshold`."""
    _check_threshold(threshold)
    kept = {
        key: pruned
        for key, function in links.items()
        if (pruned := _pruned(function, threshold) if threshold else function)
    }
    if threshold is None:
        _warn_of_rounding([key for key in kept if _rests_on_rounding(kept[key])])
    return kept


def significant_lags(coefs: Floats, names: list[str], threshold: float | None) -> Floats:
    """`significant`, for the links in an array [lag - 1, target, source]."""
    _check_threshold(threshold)
    if threshold is not None:
        return np.where(np.abs(coefs) >= threshold, coefs, 0.0)
    sizes = np.abs(coefs).max(axis=0, initial=0).T
    doubtful = np.argwhere((sizes > 0) & (sizes < ROUNDING_ERROR))
    _warn_of_rounding([f"{names[i]} -> {names[j]}" for i, j in doubtful])
    return coefs


def traces(covariance: Floats, names: Sequence[str], threshold: float | None) -> NDArray[np.bool_]:
    """The entries to drop: those whose correlation, which has no unit, is below `threshold`."""
    _check_threshold(threshold)
    scales = np.sqrt(np.abs(covariance.diagonal()))
    least = (ROUNDING_ERROR if threshold is None else threshold) * np.outer(scales, scales)
    small = (np.abs(covariance) < least) & (covariance != 0) & ~np.eye(len(scales), dtype=bool)
    if threshold is None:
        _warn_of_rounding([f"{names[i]} <-> {names[j]}" for i, j in np.argwhere(np.triu(small))])
    return small & (threshold is not None)


def numerical(model: Any) -> LDIM:
    """The model, refused if it has free parameters."""
    net = load(model)
    if net.free_parameters:
        raise values_needed(net.free_parameters)
    return net


def exportable(model: Any, export: str, carried: tuple[str, ...] = ()) -> LDIM:
    """The `numerical` model, refused if it has a key for which the `export` has no place.

    Unless that carries "continuous", links in s give way to the rounded samples, with a warning.
    """
    net = numerical(model)
    if sampled := net.continuous and "continuous" not in carried:
        net = net.rounded
    used = {
        "latent": net.latent,
        "covariance": net.covariance,
        "sensors": net.sensors,
        "every": net.every != 1,
    }
    if lost := [key for key, value in used.items() if value and key not in carried]:
        whole = "to_var or to_networkx" if lost == ["covariance"] else "to_networkx"
        raise ModelError(
            f"{export} has no place for the model's {' and '.join(lost)}, and would describe "
            f"another process. Use {whole}, or remove {' and '.join(lost)} from "
            f"net{'.rounded' * sampled}.to_dict() and export the LDIM of the rest."
        )
    if sampled:
        warnings.warn(" ".join([f"{export} gives the samples.", *net.notes]), stacklevel=3)
    return net


def variances(model: Any) -> Floats:
    """The variance of each node's noise, which must be white.

    Args:
        model: The model. Its `nodes` give the order.

    >>> mx.interop.variances(mx.LDIM(noise={"a": {"variance": 4}})).tolist()
    [4.0]
    """
    return white_variances(exportable(model, "variances"))


def white_variances(net: LDIM) -> Floats:
    """The variances of the noises after their filters, refused if one is coloured."""
    for name, noise in zip(net.nodes, net.noise, strict=True):
        if noise.coloured:
            raise ModelError(
                f"The noise of {name} is coloured, so no variance describes it. "
                "Make it white, or draw data with mx.simulate."
            )
    return np.array([to_float(noise.spectrum.at_infinity) for noise in net.noise])


def _check_threshold(threshold: float | None) -> None:
    if threshold is not None and not (isinstance(threshold, Real) and threshold >= 0):
        raise InputError(f"threshold must be a number from 0 up, not {threshold!r}.")


def _warn_of_rounding(links: list[str]) -> None:
    if links:
        warnings.warn(
            f"The link {links[0]}, or its part without delay, is below {ROUNDING_ERROR} and may be "
            f"a rounding error ({len(links)} in all). It counts in full. Pass threshold=1e-12 to "
            "drop such coefficients, or threshold=0 to keep them.",
            stacklevel=5,
        )


def _noise_table(noise: Any, names: list[str]) -> Any:
    if noise is None or isinstance(noise, Mapping):
        return noise
    values = in_order(noise, names)
    if values.shape != (len(names),):
        raise InputError(
            f"noise must list {len(names)} variances, or be a table such as "
            '{"y1": {"variance": 2}}. For correlated noise, use from_var.'
        )
    return {name: {"variance": value} for name, value in zip(names, values, strict=True)}


def _sizes(function: RationalFunction) -> list[float]:
    return [abs(enclose(c)[0]) for c in function.numerator.coeffs()]


def _pruned(function: RationalFunction, threshold: float) -> RationalFunction:
    terms = zip(function.numerator.coeffs(), _sizes(function), strict=True)
    top = [c if size >= threshold else 0 for c, size in terms]
    return RationalFunction.from_coefficients(top, function.denominator.coeffs())


def _rests_on_rounding(function: RationalFunction) -> bool:
    sizes = _sizes(function)
    return (max(sizes) if function.delay else sizes[-1]) < ROUNDING_ERROR
