"""The copies of its rig and clips that let a run, or a policy, travel."""
