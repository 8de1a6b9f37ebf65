"""From a model to series."""
