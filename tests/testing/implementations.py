"""MD written afresh from the paper, with a switch for each mistake that the kit must catch."""

from functools import partial
from itertools import combinations, permutations, product

import numpy as np
from scipy.special import fdtrc

import mdexact as mx


def mixed_delay(nodes, links, quantifier=all, own_past=True):
    """`links(kind, source, target, given)` is one test with one set of (node, delay)."""

    def linked(kind, source, target, quantifier):
        others = [node for node in nodes if node not in (source, target)]
        sets = (
            [(node, delay) for node, delay in zip(others, delays, strict=True) if delay is not None]
            for delays in product([1, 0, None], repeat=len(others))
        )
        return quantifier(links(kind, source, target, s + [(target, 1)] * own_past) for s in sets)

    instant = [pair for pair in combinations(nodes, 2) if linked("feedthrough", *pair, quantifier)]
    rest = [p for p in permutations(nodes, 2) if p not in instant and p[::-1] not in instant]
    return {"feedthrough": instant, "delayed": [p for p in rest if linked("delayed", *p, all)]}


def on_model(net, **mistake):
    """Its own search on the oracle's single verdicts. Large networks are left to the oracle."""

    def links(kind, source, target, given):
        given = [node + "/z" * delay for node, delay in given]
        if kind == "feedthrough":
            return not mx.strictly_causal(net, target, source, given)
        return not mx.separated(net, target, f"{source}/z", given)

    return mixed_delay(net.nodes, links, **mistake) if len(net.nodes) < 4 else mx.reconstruct(net)


def on_data(data, lags=2, level=0.01 / 3, **mistake):
    values, names = data.to_numpy(), list(data.columns)
    windows = np.hstack([values[lags - k : len(values) - k] for k in range(lags + 1)])
    gram = np.corrcoef(windows.T)

    def columns(node, delay):
        return [k * len(names) + names.index(node) for k in range(delay, lags + 1)]

    def links(kind, source, target, given):
        kept = [column for signal in given for column in columns(*signal)]
        added = columns(source, 1)
        if kind == "feedthrough":
            kept, added = kept + added, columns(source, 0)[:1]
        terms = [*kept, *added, names.index(target)]
        last = np.linalg.cholesky(gram[terms][:, terms])[-1] ** 2
        spare = len(windows) - len(terms)
        statistic = last[len(kept) : -1].mean() / last[-1] * spare
        return fdtrc(len(added), spare, statistic) <= level

    return mixed_delay(names, links, **mistake)


def thresholded(net):
    tests = [test for test in mx.reconstruct(net).tests if test.margin > 1e-12]
    instant = [{t.source, t.target} for t in tests if t.test == "feedthrough"]
    delayed = [(t.source, t.target) for t in tests if {t.source, t.target} not in instant]
    return {"feedthrough": instant, "delayed": delayed}


def faulty(takes):
    """By the name that the kit should give to each."""
    right, written = (mx.reconstruct, on_model) if takes == "model" else (mx.infer, on_data)

    def nodes(given):
        return given.nodes if takes == "model" else given.columns

    def with_delayed(change):
        def implementation(given):
            result = right(given)
            return {"feedthrough": result.feedthrough, "delayed": change(result.delayed)}

        return implementation

    return {
        "transposed": with_delayed(lambda links: [link[::-1] for link in links]),
        "one-direction": with_delayed(
            lambda links: [(a, b) for a, b in links if a < b or (b, a) not in links]
        ),
        "granger": partial(right, method="granger"),
        "prose-reading": partial(written, quantifier=any),
        "no-own-past": partial(written, own_past=False),
        "empty": lambda given: {"feedthrough": [], "delayed": []},
        "complete": lambda given: {"feedthrough": combinations(nodes(given), 2), "delayed": []},
        "crash": lambda given: 1 / 0,
    } | ({"threshold": thresholded} if takes == "model" else {})
