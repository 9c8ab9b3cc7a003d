"""Linear and generalised linear models: their fit, their inference and their shortcuts."""
