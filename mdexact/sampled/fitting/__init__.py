"""From data and a graph to a model, with standard errors."""
