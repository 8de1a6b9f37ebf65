"""tigramite: the links of its models, and the graphs of its results."""
