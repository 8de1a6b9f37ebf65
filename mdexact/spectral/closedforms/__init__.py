"""The exact solver behind filters, factors and the proofs of a cancellation."""
