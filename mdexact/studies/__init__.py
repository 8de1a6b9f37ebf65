"""Checks of the paper and of the product itself, over many runs."""
