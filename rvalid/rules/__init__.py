"""Prediction rules: what a fit predicts, in plain numbers and arithmetic that need none of its rows."""
