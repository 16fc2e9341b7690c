"""Pools of any models, and the default one."""
