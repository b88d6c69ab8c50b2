"""Putting other joint positions back on a clip's own skeleton, into its own file, or into another layout."""
