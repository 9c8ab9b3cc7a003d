"""The summary of a mixed model, laid out as lme4's users know it."""

from typing import Any

import numpy as np
import pandas as pd

from rvalid.models.base.printing import grid, left_aligned, together
from rvalid.models.mixed.components import components
from rvalid.models.mixed.estimates import MixedData, MixedEstimates

_MOST_CORRELATED = 12


def method_lines(inputs: MixedData) -> list[str]:
    family = inputs.family
    if family.is_linear:
        return [f"Linear mixed model fit by {'REML' if inputs.reml else 'maximum likelihood'}"]
    return [
        "Generalised linear mixed model fit by maximum likelihood (Laplace approximation)",
        f" Family: {family.name} ({family.link})",
    ]


def likelihood_lines(row: dict[str, Any]) -> list[str]:
    """`row` is that of `glance`."""
    if "reml_criterion" in row:
        return [f"REML criterion at convergence: {row['reml_criterion']:.1f}"]
    figures = {"AIC": row["aic"], "BIC": row["bic"], "logLik": row["log_lik"], "-2*log(L)": -2 * row["log_lik"]}
    columns = [[f"{name:>9}", f"{value:.1f}"] for name, value in figures.items()]
    return grid([*columns, [" df.resid", str(row["df_residual"])]])


def random_lines(estimates: MixedEstimates) -> list[str]:
    groups, names, deviations, correlations = ["Groups"], ["Name"], [], [""]
    for component in components(estimates):
        for i, name in enumerate(component.names):
            groups.append("" if i else component.group)
            names.append(name)
            deviations.append(component.deviations[i])
            correlations.append(" ".join(f"{value:5.2f}" for value in component.correlations[i, :i]))
    if estimates.inputs.family.has_dispersion:
        groups.append("Residual")
        names.append("")
        deviations.append(estimates.solution.sigma)
        correlations.append("")
    if any(correlations):
        correlations[0] = " Corr"
    spreads = np.array(deviations)
    numbers = grid([["Variance", *together(spreads**2, 4)], ["Std.Dev.", *together(spreads, 4)]])
    rows = zip(left_aligned(groups), left_aligned(names), numbers, correlations, strict=True)
    sizes = {term.group: term.n_levels for term in estimates.inputs.terms}
    counts = "; ".join(f"{group}, {size}" for group, size in sizes.items())
    return [
        "Random effects:",
        *(f" {' '.join(row)}".rstrip() for row in rows),
        f"Number of obs: {np.count_nonzero(estimates.inputs.weights)}, groups:  {counts}",
    ]


def correlation_lines(covariance: pd.DataFrame) -> list[str]:
    """The lower triangle, unless there is none or it is too large to read."""
    if not 1 < len(covariance) <= _MOST_CORRELATED:
        return []
    errors = np.sqrt(np.diagonal(covariance))
    correlations = covariance.to_numpy() / np.outer(errors, errors)
    names = list(covariance.index)
    columns = [
        [name.replace("(Intercept)", "(Intr)")[:6], *[""] * j, *(f"{value:6.3f}" for value in correlations[j + 1 :, j])]
        for j, name in enumerate(names[:-1])
    ]
    lines = grid([left_aligned(["", *names[1:]]), *columns])
    return ["Correlation of Fixed Effects:", *(line.rstrip() for line in lines)]
