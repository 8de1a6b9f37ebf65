"""Series: reading, simulating and preparing them, and inference from them."""
