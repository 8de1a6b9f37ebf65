"""The past of a network, cut into finitely many slots of lags."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from mdexact.algebra.exact.rational import RationalFunction

_PHASES = 4
"""So many steps on either side of a kept sample have slots of their own."""


class Lags(NamedTuple):
    """The lags at which a filter may act."""

    taps: tuple[int, ...] = ()
    onwards: int | None = None
    """Every lag from this one on."""

    @classmethod
    def of(cls, function: RationalFunction) -> "Lags":
        b, a = function.delay_form()
        if len(a) > 1:
            return cls.with_memory(function)
        return _taps(tuple(map(bool, b)))

    @classmethod
    def with_memory(cls, function: RationalFunction) -> "Lags":
        """Those of the function in series with any causal filter."""
        return cls(onwards=0 if function.may_feed_through else function.delay)


@lru_cache(maxsize=256)
def _taps(nonzero: tuple[bool, ...]) -> Lags:
    return Lags(tuple(lag for lag, tap in enumerate(nonzero) if tap))


class Timeline:
    """The lag `layer * every + phase` lies in the slot of its layer and of its phase's range.

    Layer `depth` stands for all later ones too. Phase 0, the kept sample, is a range of its own.
    """

    def __init__(self, depth: int, every: int) -> None:
        self.depth, self.every = depth, every
        cuts = {*range(min(_PHASES, every) + 1), *range(max(every - _PHASES + 1, 0), every + 1)}
        self._ranges = [(first, end - 1) for first, end in pairwise(sorted(cuts))]
        self.slots = (depth + 1) * len(self._ranges)
        self.steps = lru_cache(maxsize=None)(self._steps)

    def kept(self, layer: int) -> int:
        """The slot of a kept sample."""
        return layer * len(self._ranges)

    def _steps(self, lags: Lags) -> list[tuple[int, int]]:
        """The (input's slot, output's slot) between which a filter with these lags may act."""
        found: set[tuple[int, int]] = set()
        for slot in range(self.slots):
            layer, place = divmod(slot, len(self._ranges))
            first, last = (layer * self.every + phase for phase in self._ranges[place])
            spans = [(first + tap, last + tap) for tap in lags.taps]
            if lags.onwards is not None:
                spans.append((first + lags.onwards, first + lags.onwards + self._period))
            found.update((origin, slot) for span in spans for origin in self._meeting(*span))
        return sorted(found)

    @property
    def _period(self) -> int:
        """A span of this length meets every slot that an endless one would."""
        return (self.depth + 1) * self.every

    def _meeting(self, first: int, last: int) -> Iterator[int]:
        """The slots that hold a lag from `first` to `last`."""
        for layer in range(first // self.every, last // self.every + 1):
            start = layer * self.every
            for place, (low, high) in enumerate(self._ranges):
                if start + low <= last and first <= start + high:
                    yield self.kept(min(layer, self.depth)) + place


@lru_cache(maxsize=8)
def timeline(depth: int, every: int) -> Timeline:
    return Timeline(depth, every)
