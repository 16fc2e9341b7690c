"""Kernel estimates on an enlarged state, and their pools. `AutoDensity` is the pool that needs no choices."""
