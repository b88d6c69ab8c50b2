"""The layouts in which labs keep a robot's motion."""
