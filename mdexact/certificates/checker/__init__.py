"""The checker. It trusts the model and exact scalars, and no solver or search code."""
