"""The two exception types, and the wording that their messages share."""

import difflib
import sys
import warnings
from collections.abc import Iterable, Sequence
from types import FrameType


class RvalidError(ValueError):
    """An error that the caller can put right. The message gives the cause and the remedy."""


class RvalidWarning(UserWarning):
    """A result was produced, but something about it deserves a look."""


def warn(message: str) -> None:
    """Issue an `RvalidWarning` that points at the caller's own line."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] in ("rvalid", "functools"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RvalidWarning, stacklevel=level)


def clip(text: str, width: int = 80) -> str:
    """Shorten text that is quoted in a message."""
    return text if len(text) <= width else text[: width - 3] + "..."


def listing(items: Iterable[object], most: int = 8, last: str = "and") -> str:
    """Join items as in a sentence, counting those past the first few."""
    words = [str(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(items: Iterable[object], most: int = 8, last: str = "and", width: int = 80) -> str:
    """`listing`, with text in quotes so that stray spaces show."""
    return listing((repr(clip(str(item), width)) if isinstance(item, str) else item for item in items), most, last)


def counted(n: int, noun: str) -> str:
    """'1 row', '2,500 rows'."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def suggestion(name: str, known: Sequence[str]) -> str:
    """A sentence offering the nearest known name, or nothing."""
    folded = {other.casefold(): other for other in reversed(known)}
    near = difflib.get_close_matches(name.casefold()[:200], list(folded), n=1)
    return f" Did you mean {folded[near[0]]!r}?" if near else ""
