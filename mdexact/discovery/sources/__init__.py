"""What answers the algorithm's questions about a model or a spectrum."""
