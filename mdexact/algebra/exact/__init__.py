"""Exact scalars, polynomials, rational functions and matrices."""
