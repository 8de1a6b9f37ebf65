"""The choices from which a network is built. Hypothesis makes them, or a seeded generator does.

Every recipe is written once, on `Choices`. The first option of each choice is the simplest.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from math import exp, lgamma, log
from random import Random
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from hypothesis.strategies import DrawFn, SearchStrategy

Item = TypeVar("Item")
Value = TypeVar("Value")

_ODDS = 100


class Choices:
    """Choices that a seed fixes, in every version of Python."""

    def __init__(self, seed: str) -> None:
        self._random = Random(seed)

    def below(self, count: int) -> int:
        return int(self._random.random() * count)

    def together(self, part: Callable[[], Value]) -> Value:
        """`part()`, whose choices a shrinker may delete as one."""
        return part()

    def pick(self, options: Sequence[Item]) -> Item:
        return options[self.below(len(options))]

    def chance(self, probability: float) -> bool:
        """Choice 0 is no and choice 1 is yes whatever the odds, which shrinking may change."""
        if not 0 < probability < 1:
            return probability >= 1
        return 0 < self.below(_ODDS) <= max(1, round(_ODDS * probability))

    def shuffled(self, items: Sequence[Item]) -> list[Item]:
        left = list(items)
        return [left.pop(self.below(len(left))) for _ in items]

    def some(
        self, items: Sequence[Item], share: float, value: Callable[[Item], Value]
    ) -> dict[Item, Value]:
        """A value for each item, with probability `share`.

        They are drawn as a list, so that deleting one entry leaves the others in place.
        """
        left = list(items)
        chosen: dict[Item, Value] = {}

        def one_more() -> bool:
            if not self.chance(_odds_of_more(len(items), share)[len(chosen)]):
                return False
            item = left.pop(self.below(len(left)))
            chosen[item] = value(item)
            return True

        while self.together(one_more):
            pass
        return chosen


class _Drawn(Choices):
    def __init__(self, draw: "DrawFn") -> None:
        self._draw = draw

    def below(self, count: int) -> int:
        return self._draw(_indices(count))

    def together(self, part: Callable[[], Value]) -> Value:
        from hypothesis.strategies import builds

        return self._draw(builds(part))


def strategy(recipe: Callable[[Choices], Value], name: str) -> "SearchStrategy[Value]":
    """The recipe, with Hypothesis making each choice."""
    from hypothesis.strategies import composite

    def run(draw: "DrawFn") -> Value:
        return recipe(_Drawn(draw))

    run.__name__ = name
    return composite(run)()


@cache
def _indices(count: int) -> "SearchStrategy[int]":
    from hypothesis.strategies import sampled_from

    return sampled_from(range(count))


@cache
def _odds_of_more(count: int, share: float) -> list[float]:
    """P(X > k | X ≥ k) for k = 0 ... count, where X is binomial."""
    if share in (0, 1):
        return [share] * count + [0]
    weights = [
        exp(
            lgamma(count + 1)
            - lgamma(k + 1)
            - lgamma(count - k + 1)
            + k * log(share)
            + (count - k) * log(1 - share)
        )
        for k in range(count + 1)
    ]
    tails = list(accumulate(reversed(weights)))[::-1]
    return [min(tails[k + 1] / tails[k], 1 - 1e-9) if tails[k] else 0 for k in range(count)] + [0]
