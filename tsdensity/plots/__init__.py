"""Plots. matplotlib is imported inside functions, so that importing the package does not load it."""
