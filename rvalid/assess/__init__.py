"""The verbs: from fits and held-out predictions to tidy frames."""
