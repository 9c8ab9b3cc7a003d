"""The summary of an lm or a glm, laid out as R users know it."""

from typing import Any

import numpy as np

from rvalid.models.base.printing import p_text, quartiles, together
from rvalid.models.linear.estimates import Estimates
from rvalid.models.linear.inference import residuals_of


def residual_lines(fit: Estimates) -> list[str]:
    title = "Residuals:" if fit.model.weights is None else "Weighted Residuals:"
    return [title, *quartiles(residuals_of(fit, "pearson")[fit.weights > 0])]


def least_squares_lines(row: dict[str, Any], deleted: list[str]) -> list[str]:
    """`row` is that of `glance`."""
    lines = [f"Residual standard error: {row['sigma']:.4g} on {row['df_residual']} degrees of freedom", *deleted]
    if row["df"] > 0:
        lines += [
            f"Multiple R-squared: {row['r_squared']:.4g},  Adjusted R-squared: {row['adj_r_squared']:.4g}",
            f"F-statistic: {row['statistic']:.4g} on {row['df']} and {row['df_residual']} DF,  "
            f"p-value: {p_text(row['p_value'])}",
        ]
    return lines


def deviance_lines(fit: Estimates, row: dict[str, Any], deleted: list[str]) -> list[str]:
    null, residual = together(np.array([row["null_deviance"], row["deviance"]]), 5)
    return [
        f"(Dispersion parameter for {fit.family.name} family taken to be {fit.dispersion:.7g})",
        "",
        f"    Null deviance: {null}  on {row['df_null']}  degrees of freedom",
        f"Residual deviance: {residual:>{len(null)}}  on {row['df_residual']}  degrees of freedom",
        *deleted,
        f"AIC: {together(np.array([row['aic']]), 5)[0]}",
        "",
        f"Number of Fisher Scoring iterations: {fit.iterations}",
    ]
