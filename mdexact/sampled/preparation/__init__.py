"""What is checked in the data, or taken out of them, before any test."""
