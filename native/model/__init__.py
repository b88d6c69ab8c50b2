"""What a rig is made of: its parts, their checks and inertias, and the built-in rigs."""
