"""Exact refits of an lm or a glm for many folds, at about the price of one fit."""
