"""What is known of a step before it comes: its place in the calendar's cycles, special days, and regressors."""
