"""Models made from a paper's coefficients."""
