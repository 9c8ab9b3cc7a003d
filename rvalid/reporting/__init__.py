"""Tidy frames to a whole report. Nothing here computes a statistic."""
