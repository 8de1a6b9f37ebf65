"""Holds named causes to what reconstruction proves of the mended model.

`python -m tests.discovery.mending COUNT [SEED [SEARCH]]` prints the counts for drawn networks.
"""

import sys
from collections import Counter
from functools import cache

import mdexact as mx
from mdexact.discovery.methods import METHODS, SEARCHING

KEYS = ("latent", "covariance", "sensors", "every")


def drawn(count, seed=0, **options):
    """Each combination of the four keys in turn."""
    options = {"min_nodes": 3, "max_nodes": 5, "max_order": 1} | options
    for k in range(count):
        keys = {key: True for bit, key in enumerate(KEYS) if k % 15 + 1 >> bit & 1}
        keys |= {"every": 2 + k % 2} if "every" in keys else {}
        yield mx.strategies.sample(3, seed * 10**6 + k, **keys, **options)[k // 15 % 3]


def mended(net, origins=None):
    """The model without the flaws that are named, or without any. None if that is singular."""
    document = net.to_dict()
    if origins is None:
        document = {key: value for key, value in document.items() if key not in KEYS}
    for origin in origins or ():
        if origin.cause == "subsampling":
            document.pop("every", None)
        elif origin.cause == "sensor":
            document["sensors"].pop(origin.nodes[0])
        elif origin.cause == "correlated-noise":
            for a, b in origin.nodes, origin.nodes[::-1]:
                document["covariance"].pop(f"{a} <-> {b}", None)
        else:
            document["latent"] = [n for n in document["latent"] if n not in origin.nodes]
    model = mx.LDIM(**{key: value for key, value in document.items() if value})
    return None if model.singular == "everywhere" else model


def outcomes(net, method, search="exhaustive"):
    """A word for each link that is found and that the model lacks, with its difference."""
    found = cache(lambda model: mx.reconstruct(model, method, search))
    result = found(net)
    instant = set(map(frozenset, result.feedthrough))
    for d in mx.compare(net, result).differences:
        pair = d.source, d.target
        test = "feedthrough" if frozenset(pair) in instant else "delayed"
        if d.kind in ("false", "indirect") or (d.kind, test) == ("mislabelled", "feedthrough"):
            model = mended(net, d.origins or None)
            link = found(model).test(test, *pair).link if model else None
            if link is None:
                yield "undecided" if model else "singular once mended", d
            elif d.origins:
                yield "SURVIVES" if link else "removed", d
            else:
                yield "blameless" if link else "NO CAUSE", d


def main(count, seed=0, search="exhaustive"):
    counts = {method: Counter() for method in (METHODS if search == "exhaustive" else SEARCHING)}
    for k, net in enumerate(drawn(int(count), int(seed))):
        for method, tally in counts.items():
            try:
                for word, difference in outcomes(net, method, search):
                    tally[word] += 1
                    if word.isupper():
                        print(k, word, method, difference, net, sep="\n  ", flush=True)
            except mx.LimitError:
                tally["refused"] += 1
        if (k + 1) % 100 == 0 or k + 1 == int(count):
            print(k + 1, "networks:", {m: dict(tally) for m, tally in counts.items()}, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
