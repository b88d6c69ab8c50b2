"""Asking people which of two clips is better, and keeping their answers."""
