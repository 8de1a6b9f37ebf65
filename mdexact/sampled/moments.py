"""The covariance of the presents and lags of all nodes: everything that an F-test needs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from mdexact.arrays import Floats, Indices
from mdexact.errors import InputError
from mdexact.sampled import regression
from mdexact.sampled.table import Named

FILTERED = 1e-8
"""The least eigenvalue, over the largest, of a column's own lags that only filtering explains."""
LEAST_P_VALUE = 1e-300
AS_COVARIATE = (
    "If it is an input, name it in `inputs`; if a trend or a season, in `covariates`. "
    "Otherwise leave it out."
)


@dataclass(frozen=True, eq=False)
class Moments(Named):
    """From data (`Series.moments`), or from a model's autocovariances."""

    nodes: tuple[str, ...]
    lags: int
    rows: int
    """The windows behind it, which give the tests their degrees of freedom."""
    gram: Floats
    """The covariance of the terms. Node k at lag a is term a * len(nodes) + k."""
    spent: int = 1
    """Degrees of freedom already used: the intercept, the covariates and whatever was taken out."""

    @classmethod
    def of_autocovariances(
        cls, nodes: tuple[str, ...], autocovariances: Floats, rows: int
    ) -> "Moments":
        """The limit of infinite data, from E y(t) y(t - k)ᵀ for k = 0, ..., lags."""
        span = range(len(autocovariances))
        blocks = [
            [autocovariances[b - a] if b >= a else autocovariances[a - b].T for b in span]
            for a in span
        ]
        return cls(nodes, len(span) - 1, rows, np.block(blocks))

    @property
    def presents_last(self) -> Indices:
        """All terms, in the order in which a Cholesky factor regresses presents on pasts."""
        return np.roll(np.arange(len(self.gram)), -len(self.nodes))

    def pasts(self, nodes: Indices) -> Indices:
        """The terms of all lags of some nodes, node by node along the last axis."""
        terms = nodes[..., None] + len(self.nodes) * np.arange(1, self.lags + 1)
        return terms.reshape(*nodes.shape[:-1], nodes.shape[-1] * self.lags)

    def factor(self, terms: Indices) -> Floats:
        """The lower Cholesky factor on some terms. Refuses one that those before it determine."""
        factor, sound = regression.sound_root(self.gram.take(terms, 0).take(terms, 1))
        if sound < len(terms):
            raise InputError(self._dependence(terms[:sound], int(terms[sound])))
        return factor

    def sound_lags(self) -> int:
        """The most lags, 1 or more, at which the Gram matrix is well conditioned. For filtered
        data it worsens with each lag. A column that is exactly predictable is refused."""
        terms = np.arange(len(self.gram))
        factor, sound = regression.sound_root(self.gram)
        if sound < len(terms) and not self._filtered(terms[:sound]):
            raise InputError(self._dependence(terms[:sound], sound))
        inverse = regression.inverse_root(factor[:sound, :sound])
        traces = np.einsum("ij,ij->i", inverse, inverse).cumsum()
        return max(int((traces * regression.COLLINEAR < 1).sum()) // len(self.nodes) - 1, 1)

    def _filtered(self, terms: Indices) -> str | None:
        """A node whose own terms, among some that are sound, are already nearly dependent."""
        for node, name in enumerate(self.nodes):
            own = terms[terms % len(self.nodes) == node]
            variances = np.linalg.eigvalsh(self.gram[np.ix_(own, own)])
            if len(own) and variances[0] < FILTERED * variances[-1]:
                return name
        return None

    def _dependence(self, earlier: Indices, term: int) -> str:
        if name := self._filtered(earlier):
            return (
                f"Column {name!r} looks filtered: it has so little power in some band that its "
                f"lags cannot be told apart at lags={self.lags}. Use the data as they were before "
                "filtering, or fewer lags."
            )
        size = len(self.nodes)
        weights = abs(regression.less_fit(self.gram, np.array([term]), earlier)[0, earlier])
        involved = [term, *earlier[weights > 1e-4 * max(weights.max(initial=0), 1e-2)].tolist()]
        lag, node = min((divmod(t, size) for t in involved), key=lambda at: (at[0], -at[1]))
        others = sorted({(t % size, t // size > lag) for t in involved if t != lag * size + node})
        names = [f"{'the past of ' * past}{self.nodes[other]!r}" for other, past in others]
        if not names:
            cause = "is constant in the rows that can be used"
        elif len(involved) == 2 and not others[0][1]:
            cause = f"duplicates {names[0]}, up to its units"
        else:
            cause = (
                f"is exactly predictable from {', '.join(names[:6])}{', ...' * (len(names) > 6)}"
            )
        remedy = AS_COVARIATE if (node, True) in others or len(others) > 2 else "Leave it out."
        return f"Column {self.nodes[node]!r} {cause}, so no test can be made. {remedy}"


def p_values(margin: Floats, added: int | NDArray, spare: int | NDArray) -> Floats:
    """The F-test of `added` regressors that remove a share `margin` of the squared error, and
    leave `spare` degrees of freedom. Values that would underflow still rank by their margin."""
    left = np.maximum(1 - margin, 1e-16)
    tail = fdtrc(added, spare, np.maximum(margin, 0) / left * (spare / added))
    return np.asarray(np.maximum(tail, LEAST_P_VALUE * left))
