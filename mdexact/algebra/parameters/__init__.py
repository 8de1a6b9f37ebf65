"""Scalars that depend on free parameters, and the regions of their values."""
