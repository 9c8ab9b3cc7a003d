"""The room that text takes on a page."""

import unicodedata

# Widths in Times, as fractions of the font size. Digits and most small letters are half of it.
_EMS = {
    **dict.fromkeys(" .,", 0.25),
    **dict.fromkeys("ijlt:;/|'", 0.28),
    **dict.fromkeys("frI()[]-", 0.33),
    **dict.fromkeys("−+×<>=~", 0.56),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZw∞", 0.72),
    **dict.fromkeys("mMW%&@", 0.88),
}


def ems(text: str) -> float:
    """About how wide the longest line is in print, in multiples of the font size."""
    return max(sum(map(_em, line)) for line in text.split("\n"))


def _em(character: str) -> float:
    return _EMS.get(character) or (1.0 if unicodedata.east_asian_width(character) in "WF" else 0.5)
