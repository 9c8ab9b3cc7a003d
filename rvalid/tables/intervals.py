"""An estimate and its bounds, written in one notation and to the same number of decimals."""

import math
from dataclasses import replace

from rvalid.tables.cells import BLANK, LEAST_FIXED, MOST_FIXED, NumberFormat, number_cell
from rvalid.tables.layout import Cell

_NEGLIGIBLE = 1e-3  # A value below this share of the largest of the three earns no more decimals.
_MOST_EXTRA_DECIMALS = 2


def interval_cells(estimate: float | None, low: float | None, high: float | None, style: NumberFormat) -> list[Cell]:
    """The cells of the estimate, the lower bound and the upper bound."""
    values = [estimate, low, high]
    if style.exact or (low is None and high is None):
        return [number_cell(value, style) for value in values]
    style = _shared_style(values, style)
    if low is not None and high is not None and low < high:
        style = _telling_apart(low, high, style)
    return [number_cell(value, style) for value in values]


def _shared_style(values: list[float | None], style: NumberFormat) -> NumberFormat:
    sizes = [abs(value) for value in values if value and style.noise <= abs(value) < math.inf]
    if not sizes:
        return style
    largest = max(sizes)
    if largest >= MOST_FIXED:
        return replace(style, digits=max(style.digits, 2), scientific=True)
    if (largest < LEAST_FIXED and style.rounds_to_zero(largest)) or _is_tiny_ratio(values, largest, style):
        return replace(style, digits=1, scientific=True)
    decimals = [_first_decimal(size) for size in sizes if style.rounds_to_zero(size) and size >= _NEGLIGIBLE * largest]
    if style.rounds_to_zero(largest):
        decimals.append(_first_decimal(largest) + 1)
    return replace(style, digits=max([style.digits, *decimals]), exact=True)


def _is_tiny_ratio(values: list[float | None], largest: float, style: NumberFormat) -> bool:
    """Whether a positive interval spans so many powers of ten that its estimate would be shown as zero."""
    estimate, low, _ = values
    if estimate is None or low is None or low <= 0:
        return False
    return style.noise < estimate < _NEGLIGIBLE * largest and style.rounds_to_zero(estimate)


def _first_decimal(size: float) -> int:
    """The place of the first digit that is not zero: 3 for 0.004."""
    return -math.floor(math.log10(size))


def _telling_apart(low: float, high: float, style: NumberFormat) -> NumberFormat:
    """More decimals, if the bounds would otherwise look equal."""
    for extra in range(_MOST_EXTRA_DECIMALS + 1):
        finer = replace(style, digits=style.digits + extra)
        if finer.write(low) != finer.write(high):
            return finer
    return style


def joined(estimate: Cell, low: Cell, high: Cell, decimal: str) -> Cell:
    """'0.928 (0.902, 0.953)', or with decimal commas '0,928 (0,902; 0,953)'."""
    if low == high == BLANK:
        return estimate
    separator = "; " if decimal == "," else ", "
    text = f"{estimate.text} ({low.text or 'NA'}{separator}{high.text or 'NA'})"
    return Cell(text.lstrip(), math.nan if estimate.value is None else estimate.value)
