"""Tuning: the grid of candidates, their inner validation, and the choice among them."""
