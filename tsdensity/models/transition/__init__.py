"""The kernel estimate of a transition density, as a model and a fit."""
