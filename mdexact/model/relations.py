"""Questions on a model in which some observed signals are exact functions of others.

Such a question is put to the model with all other nodes latent. It is refused only if its own
signals have a spectrum that is singular at every frequency, for then no filter is unique.
"""

from collections.abc import Iterable
from functools import lru_cache

from mdexact.algebra.exact.rational import ONE, RationalFunction
from mdexact.errors import LimitError, ModelError, abridged
from mdexact.model.ldim import LDIM
from mdexact.model.outer import OpenLoop, driven_states
from mdexact.model.proofs.positivity import singular_cause
from mdexact.model.realization import realize
from mdexact.model.signals import split_signal

_SHORT_TEXT = 300


def asked_of(net: LDIM, signals: Iterable[str]) -> LDIM:
    """The model on which to answer a question about these signals. Bad names are left to it."""
    if net.singular not in ("everywhere", "for some values"):
        return net
    names = {split_signal(signal)[0] for signal in signals}
    if not names or not names <= set(net.observed):
        return net
    return require_full_rank(_observing(net, frozenset(names)))


def require_full_rank(net: LDIM) -> LDIM:
    """The model, refused if a question on all its observed nodes has no answer."""
    if net.singular == "everywhere":
        raise ModelError(singularity(net))
    return net


def singularity(net: LDIM) -> str:
    """Why its spectrum is singular at every frequency, and what to do."""
    cause, names = singular_cause(net.sampled), net.observed
    try:
        weights = _relation(net)
        names = tuple(net.observed[node] for node in weights)
        cause += f", and so {text}" if len(text := _equation(net, weights)) < _SHORT_TEXT else ""
    except LimitError:
        pass
    one = "it" if len(names) == 1 else "one of them"
    return (
        f"The spectrum of {abridged(list(names))} is singular at every frequency: {cause}. "
        f"Leave {one} out of the question, make it latent, or give it noise or a noisy sensor."
    )


@lru_cache(maxsize=32)
def _observing(net: LDIM, names: frozenset[str]) -> LDIM:
    if len(names) == len(net.observed):
        return net
    document = net.to_dict()
    sensors = {name: entry for name, entry in document.get("sensors", {}).items() if name in names}
    document.update(latent=[name for name in net.nodes if name not in names], sensors=sensors)
    return LDIM(**document)


def _relation(net: LDIM) -> dict[int, RationalFunction]:
    """Filters on as few signals as will do, whose outputs add up to zero."""
    part = OpenLoop(realize(net))
    given = list(range(len(part.outputs)))
    for spare in reversed(range(len(given))):
        if driven_states(part.process, fewer := [k for k in given if k != spare])[1].shape[0]:
            given = fewer
    driven, relations = driven_states(part.process, given)
    size, first = driven.L.shape[0], relations.take([0])
    (lagged,) = driven.response(first.columns(range(size)))
    return {part.outputs[k]: lagged[k] + first.rows[0][size + k] for k in given}


def _equation(net: LDIM, weights: dict[int, RationalFunction]) -> str:
    """Solved for a signal that is then a causal function of the rest: one without noise, if any."""

    def rank(node: int) -> tuple[int, bool]:
        return weights[node].delay, not net.noise[net.observed_indices[node]].is_silent

    subject, terms = min(reversed(weights), key=rank), []
    for node in (node for node in weights if node != subject):
        gain = -weights[node] / weights[subject]
        factor = "" if gain == ONE else "-" if gain == -ONE else f"({gain}) "
        terms.append(factor + net.observed[node])
    return f"{net.observed[subject]} = {' + '.join(terms).replace('+ -', '- ') or 0}"
