"""What a file does not say, found from its data: the up axis, the unit, the floor and the skeleton."""
