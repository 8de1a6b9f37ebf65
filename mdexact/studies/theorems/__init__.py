"""The claims of the paper, checked on one network or on many."""
