"""Exact scalars, rational functions of z, and ball arithmetic."""
