"""The wording that messages, tables and reports share."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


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


def printable(text: str) -> str:
    r"""Spell control characters out, as \x07: Word, Excel and LaTeX cannot hold them. Tabs and line breaks stay."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


@dataclass(frozen=True)
class Numerals:
    """Where the decimal mark is a comma, a narrow space separates thousands."""

    decimal: str

    def within(self, text: str) -> str:
        """Rewrite the numbers in text that holds nothing of the user's."""
        if self.decimal == ".":
            return text
        return re.sub(r"(?<=\d)[.,](?=\d)", lambda mark: "," if mark[0] == "." else "\u202f", text)

    def number(self, value: float, spec: str = "g") -> str:
        return self.within(format(value, spec))

    def count(self, n: Any, noun: str) -> str:
        return self.within(counted(int(n), noun))


def named(value: Any) -> str:
    return f"“{value}”"


def series_of(items: Iterable[Any]) -> str:
    return listing(items, 12)
