"""The tests on data against the exact answers."""
