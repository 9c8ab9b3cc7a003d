"""Validate statistical models from R formulas, with R's numbers."""

from rvalid.errors import RvalidError, RvalidWarning

__all__ = ["RvalidError", "RvalidWarning"]
