"""Filters that write the next value as location + scale × residual."""
