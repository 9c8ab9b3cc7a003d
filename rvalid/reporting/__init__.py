"""Tidy frames to tables and documents. Nothing here computes a statistic."""
