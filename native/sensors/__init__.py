"""MuJoCo's sensors, computed from what the solver reports of a batch."""
