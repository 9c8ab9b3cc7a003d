"""Results: held-out predictions, the run that made them, and reading them back from a saved table."""
