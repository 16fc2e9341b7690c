"""Location-scale models with kernel-estimated innovations: the members of the default pool."""
