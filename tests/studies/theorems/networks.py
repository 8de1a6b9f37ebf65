import mdexact as mx


def chain(variance):
    """With an extreme variance, doubles enclose none of its prediction errors."""
    links = {"a -> b": "1 + 0.5/z", "b -> c": "0.5", "c -> c": "0.5/z"}
    return mx.LDIM(links=links, noise={"b": {"variance": variance}})
