"""Tidy frames to tables for a paper. Nothing here computes a statistic."""
