"""Data: simulation, files, F-tests, inference and their validation against the oracle."""
