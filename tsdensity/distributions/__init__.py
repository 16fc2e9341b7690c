"""Kernels, mixtures, their wrappers, and `Predictive`."""
