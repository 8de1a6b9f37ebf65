"""The directions of feedthroughs."""
