"""What several adapters need: exact numbers, lag matrices, names and noises."""
