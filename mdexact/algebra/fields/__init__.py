"""Irrational numbers: real number fields, and their arithmetic."""
