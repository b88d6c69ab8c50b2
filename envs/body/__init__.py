"""What can be found from a rig alone: its anatomy, its symmetry, a stance and gains."""
