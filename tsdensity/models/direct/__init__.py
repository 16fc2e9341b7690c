"""The direct member: the transition density over several steps, with a forest's weights."""
