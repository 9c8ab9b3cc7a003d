"""Stepwise selection: the search, and the ways to fitter its candidates."""
