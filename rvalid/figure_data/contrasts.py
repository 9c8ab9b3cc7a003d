"""Differences in a fit's linear predictor between rows, with their standard errors, through any wrappers."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.families import Family
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import HasCoefficients, HasImputedFits, HasInference, HasLink
from rvalid.models.base.smooth_terms import HasSmooths
from rvalid.models.base.term_tests import HasDeviance
from rvalid.models.base.trained import Trained
from rvalid.procedures.imputation.pooling import pool


class LinkDifference(NamedTuple):
    """`label` names the class, in a model with an equation for each. `df` is None for a normal statistic."""

    label: str
    estimate: Floats
    std_error: Floats | None = None
    df: float | None = None


def members_of(trained: Trained) -> list[Trained]:
    """The model within any wrappers, or one for each imputation."""
    pooled = trained.final.can(HasImputedFits)
    return [member for fit in pooled.fits for member in members_of(fit)] if pooled else [trained.final]


def family_of(final: Trained) -> Family | None:
    """That of an lm, a glm or a gam."""
    own = final.can(HasDeviance) or final.can(HasSmooths)
    return own.family if own else None


def has_linear_predictor(final: Trained) -> bool:
    """False for a model of another library, of which only the predictions can be had."""
    return bool(final.can(HasLink) or final.can(HasInference))


def contrasts(trained: Trained, table: Table, shown: int, baseline: Floats) -> list[LinkDifference]:
    """Each of the first `shown` rows, less the mean of all the rows that `baseline` weighs."""
    rows, final = trained.inputs(table), trained.final
    if pooled := trained.can(HasImputedFits):
        by_fit = [contrasts(fit, rows, shown, baseline) for fit in pooled.fits]
        return [_pooled(list(each)) for each in zip(*by_fit, strict=True)]
    linked = trained.can(HasLink)
    if linked is None and final is not trained:  # The wrapper's predictions are on another scale than the terms.
        return contrasts(final, rows, shown, baseline)

    def less_baseline(values: Floats) -> Floats:
        return np.asarray(values[..., :shown] - (values @ baseline)[..., None])

    if linked and linked is not final.can(HasLink):  # The wrapper has a line of its own, whose errors are not these.
        return [LinkDifference("", less_baseline(linked.link(rows)))]
    if not has_linear_predictor(final):
        return [LinkDifference("", less_baseline(final.predict(rows)))]
    df = _df(final)
    if smoothed := final.can(HasSmooths):
        columns, beta, covariance = smoothed.basis(rows)
        return [_of_columns("", less_baseline(columns), beta, covariance, df)]
    design = final.design
    columns = less_baseline(design.columns(design.variables(rows), rows.n))
    return [
        _of_columns(label, columns[[design.names.index(name) for name in beta.index]], beta.to_numpy(), covariance, df)
        for label, beta, covariance in _equations(final)
    ]


def _df(final: Trained) -> float | None:
    """The residual degrees of freedom, where the dispersion is estimated from them."""
    family, inference = family_of(final), final.can(HasInference)
    return inference.glance().get("df_residual") if inference and family and family.has_dispersion else None


def _equations(final: Trained) -> list[tuple[str, pd.Series, Floats | None]]:
    """The coefficients that are not aliased, with their covariance: once, or for each class that has its own."""
    linear, inference = final.can(HasCoefficients), final.can(HasInference)
    assert linear is not None
    estimates = linear.coefficients().dropna()
    covariance = inference.covariance() if inference else None
    if estimates.index.nlevels == 1:
        own = estimates[estimates.index.isin(final.design.names)]
        return [("", own, None if covariance is None else covariance.loc[own.index, own.index].to_numpy())]
    classes = estimates.index.get_level_values(0)
    equations = []
    for label in classes.unique():
        block = np.ix_(classes == label, classes == label)
        equations.append((str(label), estimates[label], None if covariance is None else covariance.to_numpy()[block]))
    return equations


def _of_columns(
    label: str, columns: Floats, beta: Floats, covariance: Floats | None, df: float | None
) -> LinkDifference:
    if covariance is None:
        return LinkDifference(label, beta @ columns)
    variances = np.sum(columns * (covariance @ columns), axis=0)
    return LinkDifference(label, beta @ columns, np.sqrt(np.maximum(variances, 0)), df)


def _pooled(found: list[LinkDifference]) -> LinkDifference:
    """By Rubin's rules. The band takes the fewest degrees of freedom that any of its points has."""
    estimates = np.array([each.estimate for each in found])
    if any(each.std_error is None for each in found):
        return LinkDifference(found[0].label, estimates.mean(axis=0))
    pooled = pool(estimates, np.array([each.std_error for each in found]), found[0].df or np.inf)
    df = float(np.min(pooled.df, initial=np.inf, where=pooled.std_error > 0))
    return LinkDifference(found[0].label, pooled.estimate, pooled.std_error, df if np.isfinite(df) else None)
