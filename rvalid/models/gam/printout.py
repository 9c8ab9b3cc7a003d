"""The summary of a gam, laid out as mgcv's users know it."""

from typing import Any

import pandas as pd

from rvalid.families import Family
from rvalid.models.base.printing import coefficient_lines, grid, left_aligned, p_text, together


def blocks(table: pd.DataFrame, row: dict[str, Any], family: Family, deleted: list[str]) -> list[list[str]]:
    """`table` is that of `tidy`, and `row` that of `glance`."""
    is_smooth = table.edf.notna()
    letter, test = ("t", "F") if family.has_dispersion else ("z", "Chi.sq")
    closing = [
        f"R-sq.(adj) = {row['adj_r_squared']:.3g}   Deviance explained = {100 * row['deviance_explained']:.3g}%",
        f"Scale est. = {row['dispersion']:.5g}   n = {row['nobs']}",
        *deleted,
    ]
    parametric = coefficient_lines(table[~is_smooth], letter, "Parametric coefficients:")
    return [parametric, _smooth_lines(table[is_smooth], test), closing]


def _smooth_lines(table: pd.DataFrame, test: str) -> list[str]:
    if table.empty:
        return []
    columns = [
        ["edf", *(f"{value:.3f}" for value in table.edf)],
        ["Ref.df", *(f"{value:.3f}" for value in table.ref_df)],
        [test, *together(table.statistic.to_numpy(), 3)],
        ["p-value", *map(p_text, table.p_value)],
    ]
    return ["Approximate significance of smooth terms:", *grid([left_aligned(["", *table.term]), *columns])]
