"""python-control: transfer functions and state-space systems."""
