"""Tidy frames to matplotlib figures. Nothing here computes a statistic."""
