"""Generalised additive models, with the fitted values of mgcv."""
