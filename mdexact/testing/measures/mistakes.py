"""Naming the mistakes behind wrong values. A name is a hint, and decides no verdict.

Most mistakes are made again here, alone and in pairs, and named if that gives every answer. Three
can be made in too many ways for that, and are also known by the VARs on which they show.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_discrete_lyapunov

from mdexact.arrays import Floats
from mdexact.errors import Error
from mdexact.interop import from_var
from mdexact.measures.measure import measure
from mdexact.testing.measures.suite import MeasureCase, MeasureOptions, companion

Values = NDArray[Any]

_GRANGER = ("granger", "transfer-entropy")
_LOGARITHMS = (*_GRANGER, "instantaneous")
_COHERENCES = ("coherence", "partial-coherence")
_SHARES = ("pdc", "gpdc", "dtf")
_AT_ONCE = 2
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class _Recipe:
    """What an implementation may have computed in place of what it was asked."""

    name: str
    coefs: Floats
    covariance: Floats
    frequencies: Any
    conditional: bool
    formula: Callable[["_Recipe"], Values] | None = None

    def values(self) -> Values:
        if self.formula:
            return self.formula(self)
        net = from_var(self.coefs, self.covariance)
        return measure(net, self.name, self.frequencies, self.conditional).values


class _Slip(NamedTuple):
    """One way to make a mistake: a change to the recipe, or to its values."""

    name: str
    before: Callable[[_Recipe], dict[str, Any]] | None = None
    after: Callable[[Values], Values] | None = None


def _from_blocks(recipe: _Recipe) -> Values:
    """Each pair as if its rows and columns of the arrays were a VAR of their own."""
    size = len(recipe.covariance)
    values = np.zeros((size, size, *np.shape(recipe.frequencies)))
    for pair in combinations(range(size), 2):
        rows, columns = np.ix_(pair, pair)
        coefs, covariance = recipe.coefs[:, rows, columns], recipe.covariance[rows, columns]
        block = replace(recipe, coefs=coefs, covariance=covariance, formula=None)
        values[rows, columns] = block.values()
    return values


def _other_shares(recipe: _Recipe, normalized: bool) -> Values:
    """The magnitudes behind PDC or the DTF, over the norm along the other axis or over none."""
    lags = np.arange(1, len(recipe.coefs) + 1)
    delays = np.exp(-2j * np.pi * np.outer(recipe.frequencies, lags))
    matrices = np.eye(len(recipe.covariance)) - np.tensordot(delays, recipe.coefs, 1)
    sizes = abs(np.linalg.inv(matrices) if recipe.name == "dtf" else matrices)
    if recipe.name == "gpdc":
        sizes /= np.sqrt(recipe.covariance.diagonal())[:, None]
    if normalized:
        sizes /= np.linalg.norm(sizes, axis=1 if recipe.name == "dtf" else 2, keepdims=True)
    return sizes.T


def _uncorrelated(covariance: Floats) -> Floats:
    return np.diag(covariance.diagonal())


def _correlations(covariance: Floats) -> Floats:
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


def _without_diagonal(values: Values) -> Values:
    return values * (1 - np.eye(len(values)))[..., None]


def _slips(options: MeasureOptions) -> Iterator[_Slip]:
    """In the order in which they would be made."""
    name = options.measure

    def setting(mistake: str, **changes: Any) -> _Slip:
        return _Slip(mistake, lambda _: changes)

    def changing(mistake: str, key: str, change: Callable[[Any], Any]) -> _Slip:
        return _Slip(mistake, lambda recipe: {key: change(getattr(recipe, key))})

    def times(mistake: str, factor: float) -> _Slip:
        return _Slip(mistake, after=lambda values: values * factor)

    yield changing("noise-correlation-ignored", "covariance", _uncorrelated)
    yield changing("noise-variance-ignored", "covariance", _correlations)
    yield changing("transposed", "coefs", lambda coefs: coefs.mT)
    yield changing("coefficient-sign", "coefs", np.negative)
    yield changing("lags", "coefs", lambda coefs: coefs[:1])
    yield changing("lags", "coefs", lambda coefs: coefs[::-1])
    if options.frequencies:
        yield changing("frequency-units", "frequencies", lambda f: f / 2)
        yield changing("frequency-units", "frequencies", lambda f: f / (2 * np.pi))
    if name in _LOGARITHMS and options.conditional:
        yield setting("not-conditional", conditional=False)
        yield setting("not-conditional", formula=_from_blocks)
    elif name in _LOGARITHMS:
        yield setting("not-pairwise", conditional=True)
        yield setting("submatrix", formula=_from_blocks)
    elif name == "partial-coherence":
        yield setting("not-conditional", name="coherence")
    elif name == "coherence":
        yield setting("not-pairwise", name="partial-coherence")
    elif name in _SHARES:
        for normalized in True, False:
            yield setting("normalization", formula=partial(_other_shares, normalized=normalized))
        yield from (setting("other-measure", name=other) for other in _SHARES if other != name)
    if name == "gpdc":
        yield changing("normalization", "covariance", lambda it: _uncorrelated(it) ** 2)

    yield _Slip("transposed", after=lambda values: values.swapaxes(0, 1))
    if name in _LOGARITHMS:
        yield _Slip("no-logarithm", after=np.exp)
        yield times("bits", 1 / np.log(2))
        yield times("log10", 1 / np.log(10))
        yield from (times("factor-of-two", factor) for factor in (2, 0.5))
    elif name in _COHERENCES:
        yield _Slip("unsquared", after=np.sqrt)
        yield _Slip("squared", after=np.square)
    elif name in _SHARES:
        yield _Slip("squared", after=np.square)
        yield _Slip("diagonal", after=_without_diagonal)
    else:
        yield _Slip("magnitude", after=np.abs)
        yield from (times("density-scale", factor) for factor in (2, 1 / np.pi, 0.5 / np.pi))


def _is_correlated(case: MeasureCase) -> bool:
    return bool(np.triu(case.arguments()[1], 1).any())


def _has_third_node(case: MeasureCase) -> bool:
    return len(case.net.nodes) > 2


def _has_long_reduced_model(case: MeasureCase) -> bool:
    """Whether some part of the nodes is no VAR of order 1: then Γ(k + 1) ≠ Γ(1) Γ(0)⁻¹ Γ(k)."""
    coefs, covariance, _ = case.arguments()
    A, size = companion(coefs), len(covariance)
    state = solve_discrete_lyapunov(A, np.pad(covariance, (0, len(A) - size)))
    moments = np.array([np.linalg.matrix_power(A, k) @ state for k in range(len(A) + 2)])
    for part in (part for k in range(1, size) for part in combinations(range(size), k)):
        own = moments[:, part][:, :, part]
        if abs(own[1:] - own[1] @ np.linalg.solve(own[0], own[:-1])).max() > _ROUNDING:
            return True
    return False


def _footprints(
    options: MeasureOptions, answers: Mapping[MeasureCase, Values]
) -> dict[str, set[MeasureCase]]:
    """For each mistake that is known by where it shows, the cases on which it can."""
    tests = {}
    if options.measure in (*_GRANGER, *_COHERENCES, "spectrum"):
        tests["noise-correlation-ignored"] = _is_correlated
    if options.measure in _GRANGER:
        tests["finite-order"] = _has_long_reduced_model
        if options.conditional and any(_sees_indirect_link(*it) for it in answers.items()):
            tests["not-conditional"] = _has_third_node
    return {name: set(filter(test, answers)) for name, test in tests.items()}


def _sees_indirect_link(case: MeasureCase, answer: Values) -> bool:
    """Whether two nodes that only a third one links have a value, in either order."""
    linked = abs(case.arguments()[0]).sum(axis=0)
    return any(
        linked[t, m] and linked[m, s] and abs(answer[[s, t], [t, s]]).max() > 0.1
        for s, m, t in permutations(range(len(linked)), 3)
        if not linked[s, t] and not linked[t, s]
    )


def name_mistakes(answers: Mapping[MeasureCase, Values]) -> tuple[str, ...]:
    """The fewest mistakes that account for all answers, right and wrong. Empty if none do."""
    options = next(iter(answers)).options
    slips, footprints = list(_slips(options)), _footprints(options, answers)

    @cache
    def computed(case: MeasureCase, made: tuple[_Slip, ...]) -> Values | None:
        recipe = _Recipe(options.measure, *case.arguments(), options.conditional)
        for slip in made:
            recipe = replace(recipe, **slip.before(recipe)) if slip.before else recipe
        try:
            return recipe.values()
        except (Error, np.linalg.LinAlgError):  # As where the changed VAR is unstable.
            return None

    def gives(case: MeasureCase, made: tuple[_Slip, ...]) -> bool | None:
        values = computed(case, tuple(slip for slip in made if slip.before))
        if values is None:
            return None
        for slip in made:
            values = slip.after(values) if slip.after else values
        return case.agree(answers[case], values)

    def explains(made: tuple[_Slip, ...], shown: tuple[str, ...]) -> bool:
        clear = set(answers).difference(*(footprints[name] for name in shown))
        if any(gives(case, made) is False for case in answers if case in clear):
            return False
        if 2 * sum(bool(gives(case, made)) for case in clear) <= len(clear):
            return False
        # Each mistake needs a failure that no other could account for.
        if made and all(gives(case, ()) for case in clear):
            return False
        return all(
            any(
                gives(case, made) is False and not gives(case, ())
                for case in footprints[name].difference(
                    *(cases for other, cases in footprints.items() if other != name)
                )
            )
            for name in shown
        )

    with np.errstate(all="ignore"):
        for count in range(1, _AT_ONCE + 1):
            for loose in range(count + 1):
                for shown in combinations(footprints, loose):
                    for made in combinations(slips, count - loose):
                        if explains(made, shown):
                            return tuple(dict.fromkeys([*(it.name for it in made), *shown]))
    return ()
