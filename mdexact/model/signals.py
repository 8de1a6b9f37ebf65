"""Signals and predictions: the one place where present and past are defined.

The signal `y` is y(t), y(t-1), ...; `y/z` is y(t-1), y(t-2), ...; `y/z^k` starts at y(t-k). As a
target, a signal stands for its newest value alone.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

from mdexact import limits
from mdexact.errors import InputError, LimitError, listed, require_known

_POWER = r"\s*(?:\^|\*\*)\s*"
_DELAYED = re.compile(
    rf"(.+?)\s*(?:/\s*z(?:{_POWER}\(?(\d+)\)?)?|\*\s*z{_POWER}\(?-(\d+)\)?)", re.DOTALL
)


class Signal(NamedTuple):
    node: int
    """Its position among the observed nodes."""
    delay: int = 0

    def label(self, nodes: Sequence[str]) -> str:
        return nodes[self.node] + {0: "", 1: "/z"}.get(self.delay, f"/z^{self.delay}")

    def later(self) -> "Signal":
        """The signal of which this one is the past."""
        return Signal(self.node, self.delay - 1)


class ObservedNames(tuple[str, ...]):
    """The names of the observed nodes. They know the latent ones, for the sake of refusals."""

    latent: tuple[str, ...] = ()


def refuse_latent(name: str, observed: Sequence[str]) -> None:
    if isinstance(observed, ObservedNames) and name in observed.latent:
        raise InputError(
            f"The node {name} is latent, so it is no signal. "
            "Name an observed node, or take it out of the model's latent."
        )


def split_signal(text: str) -> tuple[str, int]:
    """The node's name and the delay in `y1`, `y1/z`, `y1/z^2` or `y1*z^-2`."""
    if not isinstance(text, str):
        raise InputError(f"A signal is text such as 'y1' or 'y1/z', not {text!r}.")
    match = _DELAYED.fullmatch(text.strip())
    if not match:
        return text.strip(), 0
    digits = match[2] or match[3] or "1"
    if len(digits) > 9 or int(digits) > limits.SIGNAL_DELAY:
        raise LimitError(f"A signal of {match[1]} is delayed by over {limits.SIGNAL_DELAY} steps.")
    return match[1], int(digits)


def read_signal(observed: Sequence[str], text: str) -> Signal:
    return read_signals(observed, [text])[0]


def read_signals(observed: Sequence[str], texts: str | Iterable[str]) -> list[Signal]:
    """The inputs of one filter. Each node may come once, or the filter would not be unique."""
    positions = {name: k for k, name in enumerate(observed)}
    signals: dict[int, Signal] = {}
    for name, delay in map(split_signal, listed(texts)):
        refuse_latent(name, observed)
        require_known("node", name, positions)
        signal = Signal(positions[name], delay)
        if signal.node in signals:
            raise InputError(
                f"The node {observed[signal.node]} is named twice, as "
                f"{signals[signal.node].label(observed)} and {signal.label(observed)}, so its "
                "filter is not unique. Name it once: a signal includes its own past."
            )
        signals[signal.node] = signal
    return list(signals.values())


@dataclass(frozen=True)
class Prediction:
    """The least-squares estimate of `target` from some pasts and some single present values."""

    target: Signal
    pasts: frozenset[Signal]
    """Each with a delay of at least 1, and of its own node."""
    presents: frozenset[int]

    @classmethod
    def of(cls, target: Signal, given: Iterable[Signal]) -> "Prediction":
        given = list(given)
        pasts = frozenset(Signal(node, max(delay, 1)) for node, delay in given)
        return cls(target, pasts, frozenset(node for node, delay in given if delay == 0))

    @property
    def nodes(self) -> frozenset[int]:
        return self.presents | {past.node for past in self.pasts} | {self.target.node}

    @property
    def signals(self) -> list[Signal]:
        """The outputs that a process needs for it. The past `y/z^k` is that of `y/z^(k-1)`."""
        later = (past.later() for past in self.pasts)
        return sorted({self.target, *later, *map(Signal, self.presents)})

    @property
    def is_perfect(self) -> bool:
        """Whether the target is itself among the given values."""
        node, delay = self.target
        if delay == 0:
            return node in self.presents
        return any(past.node == node and past.delay <= delay for past in self.pasts)


def require_taps(taps: object) -> None:
    """Refuse anything but a length that an impulse response may have."""
    if not isinstance(taps, Integral) or not 0 <= int(taps) <= limits.TAPS:
        raise InputError(f"The number of taps must be from 0 to {limits.TAPS}, not {taps!r}.")
