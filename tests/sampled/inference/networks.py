"""Seeded recursive networks, and the errors that `infer` makes on their series."""

import random

import mdexact as mx

GAINS = {"weak": (0.25, 0.45), "strong": (0.4, 0.9)}


def random_document(nodes, seed, family="weak"):
    """Half the links have feedthrough, and most links and noises have a pole or a zero."""
    rng = random.Random(seed)
    names = [f"y{number}" for number in range(1, nodes + 1)]

    def signed(least, most):
        return f"({rng.choice((-1, 1)) * rng.uniform(least, most):.3f})"

    def shape():
        return rng.choice((f"1/(1 - {signed(0.2, 0.6)}/z)", f"(1 + {signed(0.2, 0.6)}/z)", "1"))

    while True:
        order, links = rng.sample(names, nodes), {}
        while len(links) < round(1.3 * nodes):
            ends, delay = rng.sample(range(nodes), 2), rng.choice(("", "/z"))
            source, target = (order[k] for k in (ends if delay else sorted(ends)))
            links[f"{source} -> {target}"] = f"{signed(*GAINS[family])}*{shape()}{delay}"
        links |= {f"{y} -> {y}": f"{signed(0.2, 0.5)}/z" for y in names if rng.random() < 0.3}
        noise = {y: {"filter": shape()} for y in names}
        document = {"nodes": names, "links": links, "noise": noise}
        try:
            mx.simulate(mx.LDIM(**document), 1, seed=0)
        except mx.ModelError:  # unstable
            continue
        return document


def skeleton(document):
    pairs = (frozenset(link.split(" -> ")) for link in document["links"])
    return {pair for pair in pairs if len(pair) == 2}


def errors(runs):
    """The false and the missed pairs over some (data, true skeleton)."""
    found = [(mx.infer(data).skeleton, truth) for data, truth in runs]
    return sum(len(f - truth) for f, truth in found), sum(len(truth - f) for f, truth in found)
