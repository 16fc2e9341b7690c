"""Kernels, distributions, histories and errors: what every other layer builds on."""
