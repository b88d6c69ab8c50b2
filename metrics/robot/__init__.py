"""How well a robot can perform a motion, in its own terms: joints, torques and limits."""
