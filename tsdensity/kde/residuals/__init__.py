"""The kernel density of a standardised residual, given a state of several variables."""
