"""Judging a policy on fresh episodes, in either engine."""
