"""Pages: the live 3D page and the offline motion player."""
