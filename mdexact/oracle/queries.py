"""Wiener separation (Definition 8) and strict causality (Theorem III.6), as verdicts.

The spectrum is positive, so each Wiener filter is unique. A part of it is therefore zero exactly
when leaving out the values that it weighs does not raise the error. With `engine="grid"`, `net`
may also be a `Spectrum`, or a function or samples that make one.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from mdexact.errors import listed
from mdexact.model.relations import asked_of
from mdexact.model.signals import Prediction, Signal, read_signal, read_signals
from mdexact.oracle.exact import ExactOracle
from mdexact.oracle.generic import GenericOracle
from mdexact.oracle.grid import GridOracle
from mdexact.oracle.verdict import Verdict
from mdexact.spectral.engines import subject
from mdexact.spectral.grid.spectrum import Spectrum


def separated(
    net: Any, target: str, source: str, given: str | Iterable[str] = (), engine: str = "exact"
) -> Verdict:
    """Whether the filter that estimates `target` from `source` and `given` is zero on `source`.

    Args:
        net: A model, a path or the name of an example.
        target, source, given: Signals: "y" is the present and past of y, and "y/z" its past.
        engine: "exact", or "grid", which proves nothing.
    Returns: A `Verdict`.

    >>> bool(mx.separated(mx.LDIM(links={"a -> b": "1/z"}), "a", "b/z", given=["a/z"]))
    True
    """
    return _ask(net, target, source, given, engine, "zero", lambda signal: [])


def strictly_causal(
    net: Any, target: str, source: str, given: str | Iterable[str] = (), engine: str = "exact"
) -> Verdict:
    """Whether the filter that estimates `target` has no weight on the newest value of `source`.

    Args:
        net, target, source, given, engine: As for `separated`.
    Returns: A `Verdict`.

    >>> bool(mx.strictly_causal(mx.LDIM(links={"a -> b": "1/z"}), "b", "a"))
    True
    """

    def older(signal: Signal) -> list[Signal]:
        return [Signal(signal.node, signal.delay + 1)]

    return _ask(net, target, source, given, engine, "strictly causal", older)


def _oracle(net: Any) -> GridOracle | GenericOracle | ExactOracle:
    if isinstance(net, Spectrum):
        return GridOracle(net)
    return GenericOracle(net) if net.sampled.free_parameters else ExactOracle(net)


def _ask(
    net: Any,
    target: str,
    source: str,
    given: str | Iterable[str],
    engine: str,
    quality: str,
    kept: Callable[[Signal], list[Signal]],
) -> Verdict:
    net = subject(net, engine)
    if not isinstance(net, Spectrum):
        net = asked_of(net, [target, source, *(given := listed(given))])
    oracle = _oracle(net)
    names = net.nodes if isinstance(net, Spectrum) else net.observed
    goal = read_signal(names, target)
    tested, *others = read_signals(names, [source, *listed(given)])
    fewer = Prediction.of(goal, others + kept(tested))
    more = Prediction.of(goal, [*others, tested])
    beside = ", ".join(signal.label(names) for signal in others) or "nothing else"
    start = f"the filter for {goal.label(names)} is"
    end = f"{quality} on {tested.label(names)}, given {beside}"
    verdict = oracle.decide(fewer, more)
    model = net.model if isinstance(net, Spectrum) else net
    notes = model.notes if model else ()
    return replace(verdict, statement=f"{start} {end}", denial=f"{start} not {end}", notes=notes)
