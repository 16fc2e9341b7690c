"""Backtests, scores, tests of calibration and of risk, and comparisons."""
