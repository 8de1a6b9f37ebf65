"""The command line. Each command parses, calls the library and renders.

Modules here import heavy libraries inside functions only, so that help appears at once.
"""
