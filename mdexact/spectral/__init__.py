"""Spectral factors, innovation covariances and Wiener filters."""
