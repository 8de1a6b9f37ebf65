"""Stated limits on size and effort. Input beyond one is refused before any long work starts."""

# Proofs
PRECISIONS = (128, 320, 1024, 4096)
"""Bits of the ball arithmetic tried in turn once doubles have failed."""
STATES = 600
"""States of one Riccati equation."""
SIGNAL_DELAY = 200
"""The k of a signal `y/z^k`."""

# Searches
SEARCH_SETS = 400_000_000
"""Conditioning sets that one search may try."""
SEARCH_WORK = 2e11
"""Riccati equations times the cube of their states, in one search."""
