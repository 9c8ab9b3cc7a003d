"""The order in which R sorts text in an English locale (the Unicode collation algorithm, for Latin scripts)."""

import unicodedata

_MARKS = "\t\n\v\f\r _-–—,;:!¡?¿.·'‘’\"“”«»()[]{}§¶@*/\\&#%‰`´^¯°©®+±÷×<=>¬|~−≤≥¤¢$£¥€"
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
_LETTERS = str.maketrans(
    {"ß": "s\u036fs", "æ": "a\u036fe", "œ": "o\u036fe", "ø": "o\u0338", "ł": "l\u0335", "đ": "d\u0335", "ð": "d\u036f"}
)


def sort_key(text: str) -> tuple[list[tuple[int, int]], list[int], list[bool], str]:
    """Letters decide first, then accents, then case, with lower before upper. Marks precede digits and letters."""
    letters: list[tuple[int, int]] = []
    accents: list[int] = []
    capitals: list[bool] = []
    for original in text:
        decomposed = original if original in _MARKS else unicodedata.normalize("NFKD", original)
        for char in decomposed.lower().translate(_LETTERS):
            if unicodedata.combining(char):
                accents.append(_ACCENTS.find(char) + 1 or ord(char))
                continue
            if char in _MARKS:
                letters.append((0, _MARKS.find(char)))
            else:
                letters.append((2 if char.isalnum() else 1, ord(char)))
            accents.append(0)
            capitals.append(original.isupper())
    return letters, accents, capitals, text
