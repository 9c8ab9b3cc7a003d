"""Where `rvalid/__init__.py` finds `original_scale`."""

from rvalid.procedures.original_scale import original_scale

__all__ = ["original_scale"]
