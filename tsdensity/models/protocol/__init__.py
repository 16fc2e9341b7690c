"""The one shape in which pools, backtests and joint models see any forecaster."""
