"""The paper that a table needs to itself. Lengths are in points."""

from typing import NamedTuple

from rvalid.tables.layout import Layout
from rvalid.tables.widths import least_ems

MARGIN = 62.4  # 22 mm.


class Paper(NamedTuple):
    width: float
    height: float

    @property
    def text_width(self) -> float:
        return self.width - 2 * MARGIN


A4 = Paper(595.3, 841.9)
_WIDEST = Paper(1584, 841.9)  # Word stops at 22 inches.
# Each paper, with the smallest type that is worth using to stay on it.
_PAPERS = ((A4, 9), (Paper(841.9, 595.3), 7), (Paper(1190.6, 841.9), 7))


def paper_for(layout: Layout) -> Paper:
    """A4 upright, or else on its side, or else larger."""
    needed = sum(map(least_ems, layout.columns))
    return next((paper for paper, size in _PAPERS if needed * size <= paper.text_width), _WIDEST)
