"""Stated limits on size and effort. Input beyond one is refused before any long work starts."""

# Proofs
PRECISIONS = (128, 320, 1024, 4096)
"""Bits of the ball arithmetic tried in turn once doubles have failed."""
PRECISE_WORK = 2e9
"""The cube of the states times the bits, for one Riccati equation in ball arithmetic."""
FIELD_DEGREE = 64
"""Degree of the number field of one exact filter or factor. At 0, no verdict uses algebra."""
EXACT_STATES = 64
"""States of a minimal realization in exact arithmetic. Four times as many may be cut down, and pure
delays may bring a rational model to three times as many."""
STATES = 4000
"""States of one Riccati equation."""
TAPS = 1_000_000
"""Entries of one impulse response."""
SIGNAL_DELAY = 200
"""The k of a signal `y/z^k`."""

# Searches
SEARCH_SETS = 400_000_000
"""Conditioning sets that one search may try."""
SEARCH_WORK = 2e11
"""Riccati equations times the cube of their states, in one search."""
SMALL_MARGINS = 2_000_000
"""Questions of one test that doubles leave open. Each takes its own proof in ball arithmetic."""
SEARCH_NODES = 8000
"""Nodes of a model that is reconstructed."""
PAIR_BYTES = 120
"""Memory that a reconstruction takes for each ordered pair of nodes."""

# Models
MODEL_BYTES = 50_000_000
"""Size of a model file."""
NAME_LENGTH = 200
"""Characters of a node's name."""
EXPRESSION_LENGTH = 200_000
"""Characters of one expression."""
NESTING = 100
"""Depth of brackets and powers in one expression."""
DEGREE = 1000
"""Degree in z of an expression, and of each of its parts."""
DIGITS = 4000
"""Decimal digits of one exact coefficient: 1e-3000 is within the limit."""
EXPRESSION_DIGITS = 500_000
"""Degree times digits of an expression, and of each of its parts."""
EXPRESSION_WORK = 50_000_000
"""The same measure, summed over all the parts of one expression."""
LOOP_WORK = 200_000
"""Exact work on stability, or on well-posedness, in operations on small rational functions."""
SMALL_NETWORK = 12
"""Nodes up to which well-posedness gets enough work to try every subset of a typical network."""
SMALL_NETWORK_WORK = 1_500_000
"""That work, in the same units."""
LOOP_STATES = 4000
"""States of one set of loops whose stability needs a Lyapunov certificate."""
