"""From series to a graph."""
