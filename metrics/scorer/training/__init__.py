"""Training a scorer, and testing one."""
