"""One parameter followed over a range, to find where the graph changes."""
