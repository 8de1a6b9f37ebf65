"""Ways to build networks and to read their graphs, shared between test modules."""

import mdexact as mx
from mdexact.algebra.exact.parser import as_text, parse

LINKS = ["1/2", "-1/3", "0.4/z", "0.5/z^2", "0.3 + 0.2/z^3", "0.3/(z - 0.4)", "0.4*z/(z + 0.3)"]
NOISES = ["1", "1", "1", "1 + 2/z", "1/(1 - 0.6/z)", "(1 - 2*z)/(z - 1/2)", "1 + 0.5/z^2"]
STABILISED = [
    {"a -> b": "1/(z - 2)", "b -> a": "-2"},
    {"a -> b": "1/(z - 1.5)", "b -> b": "0.1/z", "b -> a": "-1.3"},
    {"a -> a": "-2/(z - 2)"},
]


def awkward_network(rng):
    """Algebraic loops and unstable links are welcome."""
    while True:
        nodes = list("abcde")[: rng.randint(3, 5)]
        links = {f"{rng.choice(nodes)} -> {rng.choice(nodes)}": rng.choice(LINKS) for _ in nodes}
        links |= rng.choice([{}, {}, {}, *STABILISED])
        try:
            return mx.LDIM(
                nodes, links=links, noise={n: {"filter": rng.choice(NOISES)} for n in nodes}
            )
        except mx.Error:
            continue


def free(names, **document):
    return mx.LDIM(parameters=dict.fromkeys(names, "free"), **document)


def from_sympy(expression):
    return parse(as_text(expression))


def graph(result):
    document = result.to_dict()
    assert document["undecided"] == []
    return {key: document[key] for key in ("feedthrough", "delayed")}


def true_skeleton(net):
    return {frozenset((net.nodes[i], net.nodes[j])) for i, j in net.links if i != j}
