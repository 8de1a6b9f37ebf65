"""Drawn plants and closed loops against the independent computation in high precision.

`python -m tests.plants_campaign 500` draws that many of each kind, and prints what it found. A
second number is the seed. Half of the networks are seen as they are, and the others take turns at
the combinations of the four keys of measurement.
"""

import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import permutations, product
from random import Random
from time import process_time
from typing import NamedTuple

import mdexact as mx
from tests.plants_reference import PlantReference
from tests.test_measured import COMBINATIONS

KINDS = ("continuous", "integrators")
DIGITS = (30, 90)
"""The reference is refined only where it confirms nothing at first."""
SAFETY = 1e6
"""How far beyond its own blur the reference may be from a true zero."""
FREQUENCIES = (0.01, 0.13, 0.41)
"""No drawn pole lies at these."""


class Answer(NamedTuple):
    question: tuple
    expected: Callable[[PlantReference], complex]
    value: complex
    radius: float
    zero: bool | None = False
    """True if it is proved to be zero, and None if that is undecided."""
    nonzero: bool = False


def _asking(method, *arguments):
    return (method, *arguments), lambda reference: getattr(reference, method)(*arguments)


def _margin(asking, link, margin):
    zero = None if link is None else not link
    return Answer(*asking, float(margin), 1e-6 * float(margin), zero, nonzero=bool(link))


def _sets(net):
    """(source, target, present, past) for each pair, with one set of the others at random."""
    random = Random(repr(net))
    for source, target in permutations(net.observed, 2):
        roles = {it: random.randrange(3) for it in net.observed if it not in (source, target)}
        yield source, target, *(tuple(it for it in roles if roles[it] == role) for role in (0, 1))


def reconstruct(net):
    for it in mx.reconstruct(net, search="exhaustive").tests:
        ends = it.test, it.source, it.target
        yield _margin(_asking("least_margin", *ends), it.link, it.margin)
        yield _margin(_asking("margin", *ends, it.present, it.past), it.link, it.margin)
    for it in mx.reconstruct(net).tests:
        ends = it.test, it.source, it.target
        yield _margin(_asking("margin", *ends, it.present, it.past), it.link, it.margin)


def separated(net):
    for source, target, present, past in _sets(net):
        given = [*present, *(f"{node}/z" for node in (*past, target))]
        for test, zero in (
            ("delayed", mx.separated(net, target, f"{source}/z", given)),
            ("feedthrough", mx.strictly_causal(net, target, source, given)),
        ):
            link = None if zero.value is None else not zero.value
            yield _margin(_asking("margin", test, source, target, present, past), link, zero.margin)


def wiener(net):
    """Also on sets without the target's past."""
    for k, (source, target, present, past) in enumerate(_sets(net)):
        past = (*past, source, target) if k % 2 else (*past, source)
        error = float(mx.wiener(net, target, [*present, *(f"{it}/z" for it in past)]).error)
        yield Answer(*_asking("error", target, past, present), error, 1e-6 * error)


def granger(net):
    for source, target, present, past in list(_sets(net))[::2]:
        given = [*present, *past]
        found = mx.granger(net, source, target, given=given)
        low, high = found.enclosure
        asking, zero = _asking("granger", source, target, given), found.zero.value
        yield Answer(*asking, (low + high) / 2, (high - low) / 2, zero, nonzero=zero is False)


def measure(name, frequencies, conditional, net):
    options = {} if conditional is None else {"conditional": conditional}
    found = mx.measure(net, name, frequencies, **options)
    method = "granger_spectrum" if name == "granger" and frequencies else name
    for (i, source), (j, target) in product(enumerate(net.observed), repeat=2):
        if i == j and name != "spectrum":
            continue
        others = [it for it in net.observed if conditional and it not in (source, target)]
        ends = (source, target) if conditional is None else (source, target, others)
        for k, frequency in enumerate(frequencies or [None]):
            at, place = ((frequency,), (i, j, k)) if frequencies else ((), (i, j))
            value, radius = found.values[place], found.radius[place]
            yield Answer(*_asking(method, *ends, *at), value, radius, bool(value == 0 == radius))


CALLS = {it.__name__: it for it in (reconstruct, separated, wiener, granger)} | {
    "granger in time": partial(measure, "granger", None, True),
    "pairwise granger in time": partial(measure, "granger", None, False),
    "instantaneous": partial(measure, "instantaneous", None, True),
    "granger spectra": partial(measure, "granger", FREQUENCIES, True),
    "pairwise granger spectra": partial(measure, "granger", FREQUENCIES, False),
    "spectrum": partial(measure, "spectrum", FREQUENCIES, None),
    "coherence": partial(measure, "coherence", FREQUENCIES, None),
}


def confirmed(reference, answer):
    expected = complex(answer.expected(reference))
    blur = SAFETY * reference.blur
    if answer.zero:
        return abs(expected) <= blur
    if answer.nonzero and abs(expected) <= blur:
        return False
    return abs(answer.value - expected) <= answer.radius + 4e-16 * abs(expected) + blur


def disagreements(net, answers):
    """(answer, what the reference says) for the decided answers that it does not confirm."""
    left = [answer for answer in answers if answer.zero is not None]
    for digits in DIGITS:
        reference = PlantReference(net.to_dict(), digits)
        left = [answer for answer in left if not confirmed(reference, answer)]
        if not left:
            break
    return [(answer, answer.expected(reference)) for answer in left]


def examine(net, counts):
    """A line for each trouble. `counts` also gets the numbers of answers, and the seconds."""
    answers, troubles = [], []
    for name, call in CALLS.items():
        start = process_time()
        try:
            answers += call(net)
        except Exception as error:
            kind = "refused" if isinstance(error, mx.Error) else "crashed"
            troubles.append((kind, f"{name}: {type(error).__name__}: {error}"))
        counts[f"seconds in {name}"] += process_time() - start
    start = process_time()
    troubles += [("undecided", it.question) for it in answers if it.zero is None]
    for it, expected in disagreements(net, answers):
        troubles.append(("wrong", f"{it.question}: {it.value} ± {it.radius}, not {expected}"))
    counts["seconds in the reference"] += process_time() - start
    counts.update(networks=1, answers=len(answers), zeros=sum(bool(it.zero) for it in answers))
    counts.update(kind for kind, _ in troubles)
    counts.update({f"networks with {kind}" for kind, _ in troubles})
    return [f"{kind}: {what}" for kind, what in troubles]


def networks(kind, count, seed=0, max_nodes=5):
    turns = [{}] * (len(COMBINATIONS) - 1) + COMBINATIONS[1:]
    for k, keys in enumerate(turns[:count]):
        share, options = len(range(k, count, len(turns))), {kind: True} | keys
        yield from mx.strategies.sample(
            share, len(turns) * seed + k, max_nodes=max_nodes, **options
        )


def campaign(kind, count, seed=0):
    counts = Counter(dict.fromkeys(("wrong", "undecided", "refused", "crashed"), 0))
    for net in networks(kind, count, seed):
        if troubles := examine(net, counts):
            print(repr(net), *troubles, sep="\n  ", flush=True)
    return counts


if __name__ == "__main__":
    for kind in KINDS:
        counts = campaign(kind, *map(int, sys.argv[1:]))
        print(kind, {key: round(number) for key, number in counts.items()}, flush=True)
