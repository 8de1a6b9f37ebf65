"""Matplotlib figures, which leave pyplot's state alone."""
