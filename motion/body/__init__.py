"""The human body as clips know it: the 22 joints, proportions, skeletons and landmarks."""
