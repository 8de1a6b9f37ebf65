"""What is proved about a model itself: stability and the paper's hypotheses."""
