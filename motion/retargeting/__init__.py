"""A motion as the poses of a rig."""
