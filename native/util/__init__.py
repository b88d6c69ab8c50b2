"""Plumbing that every folder shares: argument checks, optional dependencies and atomic files."""
