"""Models: a specification, its fit, its predictions, and the exact shortcuts to refitting."""
