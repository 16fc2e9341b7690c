"""Returns, money and price paths."""
