"""How strong, and at which frequency: Granger's measures and their relatives, with enclosures."""
