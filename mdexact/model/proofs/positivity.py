"""That the noises have a covariance, and what is observed a positive spectrum: proved or refuted.

The spectrum is singular at z when some combination u of the observed values has no power there. It
can hold no noisy sensor. Write u M = x (I - H), with M the sensors' filters and u zero off the
nodes with clean sensors. The combination is then x F w, with F the noise filters, and it has no
power when x F S = 0. So x is zero at every node whose noise is not in a singular block of S, and
the equations left are as few as the nodes that are: the size of the network does not matter.

With `every`, the spectrum is the mean over the aliases of z. It is singular only where one u has no
power at any of them.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from mdexact import limits
from mdexact.algebra.enclosures.balls import DOUBLES
from mdexact.algebra.exact import circle
from mdexact.algebra.exact.matrices import Matrix
from mdexact.algebra.exact.rational import ONE, RationalFunction
from mdexact.algebra.exact.scalars import Polynomial, Scalar, sign
from mdexact.algebra.parameters.parametric import names_in
from mdexact.algebra.polynomials import gcd, polynomial
from mdexact.algebra.work import Budget, WorkLimitError
from mdexact.errors import LimitError, ModelError
from mdexact.model.loops import components, listing, nodes_of, return_difference
from mdexact.model.proofs.rank import ENTRY_WORK, Column, connected, obstacles, peeled, polyphase

if TYPE_CHECKING:
    from mdexact.model.ldim import LDIM

Block = dict[tuple[int, int], Scalar]


def require_positive(net: "LDIM") -> None:
    """Return only if S is positive semidefinite and the observed spectrum positive definite.

    What depends on a free parameter is left to be proved when it gets a value.
    """
    if net.is_directly_observed:
        return
    for nodes, p in _singularities(net, _singular_blocks(net), wait=bool(net.free_parameters)):
        where = "every frequency" if p.degree() < 0 else circle.describe_root_on_circle(p)
        kept = f" (every = {net.every}, so z is one kept sample)" * (net.every > 1)
        raise ModelError(
            f"The observed spectrum is singular at {where}{kept}: {_cause(net, nodes)}, so some "
            "combination of the observed nodes has no power there. Give a node more noise of its "
            "own, give a sensor a variance, or make a node latent."
        )


def conditions(net: "LDIM") -> Iterator[Polynomial]:
    """Polynomials in z. As free parameters move, `require_positive` changes its answer only where
    one of them vanishes or has a pole, or has a root that meets the circle."""
    if net.is_directly_observed:
        return
    for nodes, block in _blocks(net):
        if names_in(block.values()):
            # An eigenvalue changes sign only where the product of the nonzero ones vanishes.
            terms = Matrix.matrix((len(nodes),) * 2, block).charpoly().coeffs()
            yield polynomial([next(c for c in terms if c != 0)])
    yield from (p for _, p in _singularities(net, _singular_blocks(net)) if p.degree() >= 0)


def _blocks(net: "LDIM") -> Iterator[tuple[list[int], Block]]:
    """Each set of nodes that covariances connect, with its part of S."""
    both = {key: value for pair, value in net.covariance.items() for key in (pair, pair[::-1])}
    for group in components(both):
        at = {node: k for k, node in enumerate(nodes_of(group))}
        block = {(at[i], at[j]): both[i, j] for i, j in group}
        yield list(at), block | {(k, k): net.noise[node].variance for node, k in at.items()}


def _singular_blocks(net: "LDIM") -> list[tuple[list[int], Block]]:
    """The blocks of S that are singular for all values. An indefinite one is refused."""
    singular = []
    for nodes, block in _blocks(net):
        shape = len(nodes), len(nodes)
        if not (free := names_in(block.values())):
            with np.errstate(all="ignore"):
                S = DOUBLES.matrix(shape, block)
                scale = -DOUBLES.exponents(S.mid)
                if DOUBLES.exceeds(DOUBLES.scaled(S, scale, scale), 0.0):
                    continue
        # The roots of det(z I + S) are real, so none is positive just if no term is negative.
        terms = (-Matrix.matrix(shape, block)).charpoly().coeffs()
        if not free and any(sign(term) < 0 for term in terms):
            raise _indefinite(net, nodes)
        if terms[0] == 0:
            singular.append((nodes, block))
    return singular


def _indefinite(net: "LDIM", nodes: list[int]) -> ModelError:
    for (i, j), value in net.covariance.items():
        if i in nodes and sign(value * value - net.noise[i].variance * net.noise[j].variance) > 0:
            return ModelError(
                f"covariance is not positive semidefinite: the square of {net.nodes[i]} <-> "
                f"{net.nodes[j]} exceeds the product of their variances. Lower it, or raise those."
            )
    return ModelError(
        f"covariance is not positive semidefinite on {listing(net.nodes, nodes)}: a combination "
        "of their white noises would have a negative variance. Lower the covariances, or raise "
        "the variances. Rounding alone can do this to a singular matrix."
    )


def _singularities(
    net: "LDIM", blocks: list[tuple[list[int], Block]], wait: bool = False
) -> list[tuple[list[int], Polynomial]]:
    """The nodes and the polynomial of each obstacle. With `wait`, none that values may remove."""
    size, budget = len(net.nodes), Budget(limits.POSITIVITY_WORK)
    rows, columns = peeled(*_equations(net, blocks))
    if wait and any(names_in(p.coeffs()) for column in columns for p in column.values()):
        return []
    # Thinning a process whose spectrum is positive keeps it so, and small steps cost less.
    for every in (k for k in range(1, net.every + 1) if net.every % k == 0):
        with suppress(WorkLimitError):
            budget.spend(
                ENTRY_WORK * every * sum(p.degree() + 1 for c in columns for p in c.values())
            )
            lifted = polyphase(rows, columns, every, slow=range(size, 2 * size))
            found = list(obstacles(*lifted, budget))
            if not found or every == net.every:
                sets = connected(rows, columns) if found else []
                return [
                    (sorted({row % size for row in involved}), p)
                    for block, p in found
                    for involved in sets
                    if block[0] // every in involved
                ]
    raise LimitError(
        "Whether the observed spectrum is positive could not be decided within the limits, at "
        f"{listing(net.nodes, {row % size for row in rows})}. Give their sensors a small variance."
    )


def _equations(
    net: "LDIM", blocks: list[tuple[list[int], Block]]
) -> tuple[list[int], list[Column]]:
    """The equations of a combination with no power. Row i is (x F)_i, and row size + i is u_i."""
    size = len(net.nodes)
    lacking = {node for node, noise in enumerate(net.noise) if noise.is_silent}
    lacking.update(*(nodes for nodes, _ in blocks))
    balance: dict[int, dict[int, RationalFunction]] = defaultdict(dict)
    for (source, target), link in net.links.items():
        if target in lacking and source != target:
            balance[source][target] = -link / net.noise[target].filter
    for node in lacking:
        balance[node][node] = return_difference(net.links, node) / net.noise[node].filter
    rows = sorted(lacking)
    for node in net.observed_indices:
        sensor = net.sensors.get(node)
        if sensor.variance == 0 if sensor else node in balance:
            balance[node][size + node] = -(sensor.filter if sensor else ONE)
            rows.append(size + node)
    columns = list(map(_cleared, balance.values()))
    for nodes, block in blocks:
        covariances: list[Column] = [{} for _ in nodes]
        for (i, j), value in block.items():
            if value != 0:
                covariances[j][nodes[i]] = polynomial([value])
        columns += covariances
    return rows, columns


def _cleared(column: dict[int, RationalFunction]) -> Column:
    """The column times its common denominator, which has no zero on the circle."""
    common = reduce(lambda a, b: a * (b // gcd(a, b)), (f.denominator for f in column.values()))
    return {row: f.numerator * (common // f.denominator) for row, f in column.items() if f}


def _cause(net: "LDIM", nodes: list[int]) -> str:
    correlated = set(nodes_of(net.covariance))
    silent = [node for node in nodes if net.noise[node].is_silent]
    tied = [node for node in nodes if node in correlated]
    sensed = [node for node in nodes if node in net.sensors and net.sensors[node].variance == 0]
    if silent:
        return f"{listing(net.nodes, silent)} {'has' if len(silent) == 1 else 'have'} no noise"
    if len(tied) > 1:
        return f"the covariance of {listing(net.nodes, tied)} is singular"
    return f"in sensors, the filter of {listing(net.nodes, sensed)} vanishes, and adds no noise"
