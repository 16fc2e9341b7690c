"""Argument checks, errors, warnings and the parallel map."""
