"""Exact scalars of every kind, and the rational functions and matrices over them."""
