"""Metrics and their uncertainty: arithmetic on arrays, for many folds at once."""
