"""Weights over past transitions, kernel sums and bandwidth selectors."""
