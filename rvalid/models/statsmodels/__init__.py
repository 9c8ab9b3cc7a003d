"""A statsmodels formula fit as a model."""
