"""The network model: its file, its graphs, its realization and the hypotheses on it."""
