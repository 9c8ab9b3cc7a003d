"""Moved to rvalid.numerics.linalg."""

from rvalid.numerics.linalg import blocks, combine, gram, independent, lengths, triangle

__all__ = ["blocks", "combine", "gram", "independent", "lengths", "triangle"]
