"""Numerical methods that several models share. Nothing here knows of formulas or tables."""
