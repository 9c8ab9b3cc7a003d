"""Filling gaps in the predictors, once or many times over."""
