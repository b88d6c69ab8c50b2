"""Proximal policy optimisation: networks, rollouts, the update and its optimiser."""
