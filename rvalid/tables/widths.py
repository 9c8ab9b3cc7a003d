"""Text that every format can hold, and the room it takes on a page."""

import re
import unicodedata

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")

# Widths in Times, as fractions of the font size. Digits and most small letters are half of it.
_EMS = {
    **dict.fromkeys(" .,", 0.25),
    **dict.fromkeys("ijlt:;/|'", 0.28),
    **dict.fromkeys("frI()[]-", 0.33),
    **dict.fromkeys("−+×<>=~", 0.56),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZw∞", 0.72),
    **dict.fromkeys("mMW%&@", 0.88),
}


def printable(text: str) -> str:
    r"""Spell control characters out, as \x07: Word, Excel and LaTeX cannot hold them. Tabs and line breaks stay."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def ems(text: str) -> float:
    """About how wide the longest line is in print, in multiples of the font size."""
    return max(sum(map(_em, line)) for line in text.split("\n"))


def _em(character: str) -> float:
    return _EMS.get(character) or (1.0 if unicodedata.east_asian_width(character) in "WF" else 0.5)
