"""Prediction errors from Riccati equations: guessed, then enclosed."""
