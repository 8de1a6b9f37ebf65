"""Certificates: files that let a separate checker confirm a reconstruction."""
