"""The best subsets of the columns of a linear model, with the choices of leaps."""
