"""A pretrained transformer as a forecaster."""
