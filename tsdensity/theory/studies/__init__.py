"""Monte Carlo studies: running them, their tables, and verdicts on the theory."""
