"""Keeping a model: its equation, and a file that holds what prediction needs."""
