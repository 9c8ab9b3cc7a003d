"""Predictions of a transformed response, brought back to its own scale."""
