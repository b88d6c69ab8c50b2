"""Exact, differentiable measures of what a human body cannot do. Each is in metres, by frame and joint."""
