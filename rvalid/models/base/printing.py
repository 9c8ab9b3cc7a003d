"""The pieces of R's printed summaries."""

import numpy as np
import pandas as pd

from rvalid.arrays import Floats

_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_LEGEND = ["---", "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"]


def together(values: Floats, digits: int) -> list[str]:
    """Numbers with the same decimals, enough to give the smallest `digits` significant ones."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    spec = ".0f"
    if len(sizes):
        decimals = max(0, digits - 1 - int(np.floor(np.log10(sizes.min()))))
        too_wide = decimals + max(np.log10(sizes.max()), 0) > 9
        spec = f".{digits - 1}e" if too_wide else f".{decimals}f"
    return ["NA" if np.isnan(value) else format(value, spec) for value in values]


def p_text(p: float) -> str:
    if np.isnan(p):
        return "NA"
    return "< 2e-16" if p < 2e-16 else f"{p:.3g}"


def grid(columns: list[list[str]]) -> list[str]:
    """Lines of columns that are aligned on the right."""
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    return [" ".join(row) for row in zip(*padded, strict=True)]


def left_aligned(cells: list[str]) -> list[str]:
    width = max(map(len, cells))
    return [cell.ljust(width) for cell in cells]


def quartiles(values: Floats) -> list[str]:
    """The two lines in which R summarises residuals."""
    numbers = together(np.quantile(values, np.linspace(0, 1, 5)), 4)
    return grid([[name, text] for name, text in zip(["Min", "1Q", "Median", "3Q", "Max"], numbers, strict=True)])


def coefficient_lines(table: pd.DataFrame, letter: str, title: str = "Coefficients:") -> list[str]:
    """A table from `tidy`, with stars if it has p-values. `letter` names the statistic."""
    if table.empty:
        return ["No coefficients"]
    numbers = together(np.concatenate([table.estimate, table.std_error]), 4)
    columns = [
        ["Estimate", *numbers[: len(table)]],
        ["Std. Error", *numbers[len(table) :]],
        [f"{letter} value", *("NA" if np.isnan(value) else f"{value:.3f}" for value in table.statistic)],
    ]
    stars = [""] * len(table)
    if "p_value" in table.columns:
        columns.append([f"Pr(>|{letter}|)", *map(p_text, table.p_value)])
        stars = [next((mark for limit, mark in _STARS if p < limit), "") for p in table.p_value]
    rows = zip(grid([left_aligned(["", *table.term]), *columns]), ["", *stars], strict=True)
    if aliased := int(table.estimate.isna().sum()):
        title += f" ({aliased} not defined because of singularities)"
    lines = [title, *(f"{line} {mark}".rstrip() for line, mark in rows)]
    return lines + _LEGEND if any(stars) else lines
