"""Ball arithmetic on matrices, in batched doubles and in Arb."""
