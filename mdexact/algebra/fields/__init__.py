"""Irrational numbers: real number fields, and the polynomials that split in them."""
