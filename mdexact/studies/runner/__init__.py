"""Methods on simulated data: the one runner of `roc` and `benchmark`."""
