"""Any methods against the truth of any networks."""
