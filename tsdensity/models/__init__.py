"""Models and their fits."""
