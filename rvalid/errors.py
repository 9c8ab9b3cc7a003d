"""The two exception types."""

import sys
import warnings
from types import FrameType

_WRAPPING = ("rvalid", "functools", "contextlib")


class RvalidError(ValueError):
    """An error that the caller can put right. The message gives the cause and the remedy."""


class RvalidWarning(UserWarning):
    """A result was produced, but something about it deserves a look."""


def warn(message: str) -> None:
    """Issue an `RvalidWarning` that points at the caller's own line."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] in _WRAPPING:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RvalidWarning, stacklevel=level)
