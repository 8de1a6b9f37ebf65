"""The order of a table's rows, its gaps and its trials."""
