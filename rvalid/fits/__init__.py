"""The verbs on a fit: tidy, predict, anova and the like."""
