"""Stepwise selection: the search, and the ways to judge its candidates."""
