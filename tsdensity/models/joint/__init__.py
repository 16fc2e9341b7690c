"""Several series at once: each has its own model, and a copula that changes over time joins them."""
