"""What any robot's rig says of its body: its links, its feet, its servos and the floor under it."""
