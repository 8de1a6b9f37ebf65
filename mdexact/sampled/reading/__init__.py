"""From a file to a frame of series."""
