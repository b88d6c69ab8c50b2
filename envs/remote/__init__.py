"""A task's worlds over TCP."""
