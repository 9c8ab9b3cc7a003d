"""Wrappers: models that learn something from the training rows, and then fit another model."""
