"""A series on its calendar, and its regressors."""
