"""The default search on data: terms and a causal order, selected by score."""
