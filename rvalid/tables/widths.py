"""The room that text and columns take on a page, in ems: multiples of the font size."""

import unicodedata
from functools import lru_cache

from rvalid.tables.layout import Column

GAP_EMS = 1.2  # Both margins of a cell, and a little slack.
WIDE_FONT = 1.3  # DejaVu Serif, the widest of the usual stand-ins for Times, has digits of 0.636 for 0.5.
WIDE_BOLD_FONT = 1.5
_UNWRAPPED_EMS = 10  # Text shorter than this stays on one line.

# Widths in Times. Digits and most small letters are half an em.
_EMS = {
    **dict.fromkeys(" \xa0.,", 0.25),
    **dict.fromkeys("ijlt:;/|'", 0.28),
    **dict.fromkeys("frI()[]-", 0.33),
    **dict.fromkeys("−+×<>=~", 0.66),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZw∞", 0.72),
    **dict.fromkeys("mMW%&@", 0.88),
}


@lru_cache(maxsize=1024)
def ems(text: str) -> float:
    """About how wide the longest line is in Times."""
    return max(sum(map(_character_ems, line)) for line in text.split("\n"))


def _character_ems(character: str) -> float:
    if character in _EMS:
        return _EMS[character]
    return 1.0 if unicodedata.east_asian_width(character) in "WF" else 0.5


def wrapped_lines(text: str, width: float) -> int:
    """The lines that text takes when it is broken at spaces, and within any word that is too long."""
    lines = 0
    for paragraph in text.split("\n"):
        lines += 1
        used = 0.0
        for piece in (piece for word in paragraph.split(" ") for piece in pieces(word, width)):
            if used and used + ems(piece) > width:
                lines += 1
                used = 0.0
            used += ems(piece + " ")
    return lines


def pieces(word: str, width: float) -> list[str]:
    """A word cut into parts that each fit the width."""
    parts = [""]
    used = 0.0
    for character in word:
        used += _character_ems(character)
        if used > width and not unicodedata.combining(character):
            parts.append("")
            used = _character_ems(character)
        parts[-1] += character
    return parts


def full_ems(column: Column) -> float:
    """The width at which nothing wraps, even in a wide font."""
    return max(WIDE_FONT * _body_ems(column), WIDE_BOLD_FONT * ems(column.heading)) + GAP_EMS


def least_ems(column: Column) -> float:
    """The width at which no number wraps in Times, and no number or word of a heading is cut in a wide font."""
    body = 0.0
    for text, padding in column.shapes:
        if column.numeric:
            needed = max(ems(text), WIDE_FONT * _longest_word(text)) + WIDE_FONT * ems(padding)
        elif column.parts:  # Each interval has a line of its own, beneath its estimate.
            needed = WIDE_FONT * ems(text)
        else:
            needed = min(max(ems(text), WIDE_FONT * _longest_word(text)), _UNWRAPPED_EMS)
        body = max(body, needed)
    return max(body, WIDE_BOLD_FONT * _longest_word(column.heading)) + GAP_EMS


def unwrapped_ems(column: Column) -> float:
    """The least width in a wide font when only text can wrap, as in HTML."""
    if column.numeric:
        return max(least_ems(column), WIDE_FONT * _body_ems(column) + GAP_EMS)
    return least_ems(column)


def unbreakable(number: str) -> str:
    """With no-break spaces in each power of ten."""
    return number.replace(" × 10", "\xa0×\xa010")


def _longest_word(text: str) -> float:
    return max(map(ems, unbreakable(text).split(" ")))


def _body_ems(column: Column) -> float:
    return max((ems(text + padding) for text, padding in column.shapes), default=0)
