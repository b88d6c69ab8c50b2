"""From the compiled model to a rig."""
