"""Users' text, as matplotlib must be given it to show it as typed."""

import math
import re
import textwrap
from collections.abc import Iterable
from typing import Any

from rvalid.responses.response import Response
from rvalid.results.scheme import Scheme
from rvalid.tables.cells import NumberFormat
from rvalid.text import printable

AS_TYPED: dict[str, Any] = {"parse_math": True, "usetex": False}
"""The text properties under which matplotlib undoes the escapes of `plain`, whatever the user's settings."""

IN_SAMPLE = "In-sample: the rows that the model was fitted to"

_WIDTH = 56
_SHARED_WORDS_KEPT = 3


def plain(value: Any, width: int = _WIDTH, lines: int = 2) -> str:
    """Text in a few short lines, never read as mathematics. What is too long loses its middle."""
    text = " ".join(printable(str(value)).split())
    room = width * lines
    while len(wrapped := textwrap.wrap(_without_middle(text, room), width, break_on_hyphens=False)) > lines:
        room -= 1
    shown = "\n".join(wrapped).replace("$", r"\$")
    if shown.startswith("_"):  # A legend would skip it.
        return f" {shown}"
    return shown


def _without_middle(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    return f"{text[: room // 2]}…{text[len(text) - (room - 1) // 2 :]}"


def names(labels: Iterable[Any], width: int = _WIDTH, lines: int = 2) -> list[str]:
    """`plain` for each label. Long ones first lose words that all share, and any that look alike are numbered."""
    texts = [str(label) for label in labels]
    if len(texts) > 1 and max(map(len, texts)) > width:
        words = _without_shared_start([text.split() for text in texts])
        backwards = _without_shared_start([each[::-1] for each in words])
        texts = [" ".join(each[::-1]) for each in backwards]
    shown = [plain(text, width, lines) for text in texts]
    if len(set(shown)) == len(shown):
        return shown
    return [f"({number}) {name}" for number, name in enumerate(shown, 1)]


def _without_shared_start(labels: list[list[str]]) -> list[list[str]]:
    """Lists of words, with "…" for the middle of the run that all begin with."""
    shared = 0
    for words in zip(*labels, strict=False):
        if len(set(words)) > 1:
            break
        shared += 1
    if shared <= _SHARED_WORDS_KEPT + 2:
        return labels
    return [[*words[:_SHARED_WORDS_KEPT], "…", *words[shared - 1 :]] for words in labels]


def with_score(name: str, score: str) -> str:
    """A legend's entry for a series and its score, either of which may be empty."""
    if not (name and score):
        return name or score
    separator = "\n" if len(name + score) > _WIDTH + 20 else " "
    return f"{name}:{separator}{score}"


def written(value: float) -> str:
    """Three decimals, as in the tables."""
    if math.isnan(value):
        return "undefined"
    return NumberFormat(3).write(float(value)).replace("-", "−")


def with_interval(estimate: float, low: float, high: float) -> str:
    """'0.928 (0.903, 0.952)'."""
    if math.isnan(low):
        return written(estimate)
    bounds = f"({written(low)}, {written(high)})"
    return bounds if math.isnan(estimate) else f"{written(estimate)} {bounds}"


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def as_held_out(noun: str, scheme: Scheme) -> str:
    """'Held-out residual' if a scheme held rows out of training, and otherwise 'Residual'."""
    return f"Held-out {noun}" if scheme.trains and not scheme.in_sample else noun[0].upper() + noun[1:]


def response_of(response: Response) -> str:
    """The response's name, without the backticks that only a formula needs."""
    return re.sub(r"^`([^`]*)`$", r"\1", response.name)


def event_of(response: Response) -> str:
    """'hurricane = 1'."""
    return f"{response_of(response)} = {response.event}"
