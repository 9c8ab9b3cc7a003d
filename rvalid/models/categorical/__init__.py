"""Regression for three or more classes: the multinomial logit, and proportional odds for ordered classes."""
