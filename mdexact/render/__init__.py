"""Matplotlib figures, which leave pyplot's state alone, and pages for notebooks."""
