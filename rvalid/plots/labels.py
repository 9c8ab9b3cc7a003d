"""Users' text, as matplotlib must be given it to show it as typed."""

import re
import textwrap
from collections.abc import Iterable
from typing import Any

from rvalid.responses.response import Response
from rvalid.tables.cells import Style
from rvalid.text import printable

AS_TYPED: dict[str, Any] = {"parse_math": True, "usetex": False}
"""The text properties under which matplotlib undoes the escapes of `plain`, whatever the user's settings."""


def plain(value: Any, width: int = 56, lines: int = 2) -> str:
    """Text in a few short lines, never read as mathematics. What is too long loses its middle."""
    text = " ".join(printable(str(value)).split())
    room = width * lines
    while len(wrapped := textwrap.wrap(_without_middle(text, room), width, break_on_hyphens=False)) > lines:
        room -= 1
    shown = "\n".join(wrapped).replace("$", r"\$")
    return " " * shown.startswith("_") + shown  # A legend skips a label that starts with an underscore.


def _without_middle(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[: room // 2]}…{text[len(text) - (room - 1) // 2 :]}"


def names(labels: Iterable[Any], width: int = 56, lines: int = 2) -> list[str]:
    """`plain` for each label, numbered if they would otherwise look alike."""
    shown = [plain(label, width, lines) for label in labels]
    return shown if len(set(shown)) == len(shown) else [f"({i}) {name}" for i, name in enumerate(shown, 1)]


def with_figure(name: str, figure: str) -> str:
    """A legend's entry for a model and its score. Two bare vectors have no name worth showing."""
    return figure if name == "predicted" else f"{name}:{chr(10) if len(name + figure) > 56 else ' '}{figure}"


def written(value: float) -> str:
    """Three decimals, as in the tables."""
    return "undefined" if value != value else Style(3).write(float(value)).replace("-", "−")


def response_of(outcome: Response) -> str:
    """The response's name, without the backticks that only a formula needs."""
    return re.sub(r"^`([^`]*)`$", r"\1", outcome.name)


def event_of(outcome: Response) -> str:
    """'hurricane = 1'."""
    return f"{response_of(outcome)} = {outcome.classes[1]}"
