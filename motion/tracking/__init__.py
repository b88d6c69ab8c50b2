"""A body fitted to a clip, and the base controller to which the search and the tracker add."""
