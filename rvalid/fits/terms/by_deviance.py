"""Tests of an lm's terms by sums of squares, and of a glm's by deviances. The columns are named after broom's."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.fits.terms.statistics import changes, f_test, likelihood_ratio_test, uses_f
from rvalid.models.base.term_tests import HasDeviance


def in_sequence(fit: HasDeviance, test: str | None) -> pd.DataFrame:
    """Each term added to those before it."""
    positions = fit.design.term_positions()
    ends = np.cumsum([int(fit.design.terms.intercept), *map(len, positions.values())])
    deviance, df_residual = np.transpose(fit.deviances([np.arange(end) for end in ends]))
    df = -changes(df_residual)
    gain = np.maximum(-changes(deviance), 0)
    tests = _tests(fit, gain, df, df_residual[-1], test)
    terms = ["NULL", *positions]
    if not fit.is_lm:
        columns = {"df": df, "deviance": gain, "df_residual": df_residual, "residual_deviance": deviance}
        return pd.DataFrame({"term": terms} | columns | tests)
    table = pd.DataFrame({"term": terms, "df": df, "sum_sq": gain} | tests)
    residuals = pd.DataFrame({"term": ["Residuals"], "df": df_residual[-1], "sum_sq": deviance[-1]})
    table = pd.concat([table[df > 0], residuals], ignore_index=True)
    table.insert(3, "mean_sq", table.sum_sq / table.df)
    return table


def between(fits: Sequence[HasDeviance], test: str | None) -> pd.DataFrame:
    """Each fit against the one before it. As in R, the dispersion is that of the largest."""
    deviance, df_residual = np.transpose([fit.deviances([np.arange(len(fit.design.names))])[0] for fit in fits])
    df = -changes(df_residual)
    gain = -changes(deviance)
    largest = int(np.argmin(df_residual))
    tests = _tests(fits[largest], gain * np.sign(df), np.abs(df), df_residual[largest], test)
    left, explained = ("rss", "sum_sq") if fits[0].is_lm else ("residual_deviance", "deviance")
    return pd.DataFrame({"df_residual": df_residual, left: deviance, "df": df, explained: gain} | tests)


def dropping(fit: HasDeviance, terms: Sequence[str], test: str | None) -> pd.DataFrame:
    """The whole fit, and then the fit without each term's columns."""
    positions = fit.design.term_positions()
    every = np.arange(len(fit.design.names))
    subsets = [every, *(np.delete(every, positions[term]) for term in terms)]
    deviance, df_residual = np.transpose(fit.deviances(subsets))
    df = df_residual - df_residual[0]
    loss = np.maximum(deviance - deviance[0], 0)
    n = fit.sample.table.n
    with np.errstate(all="ignore"):
        ratio = n * np.log1p(loss / deviance[0]) if fit.family.name == "gaussian" else loss / fit.test_dispersion()
        aic = _aic(fit, deviance[0], df_residual[0]) + ratio - 2 * df
    df[0] = loss[0] = np.nan
    if uses_f(fit.family, test):
        # Here R takes the dispersion from the deviance, though its anova takes Pearson's.
        tests = f_test(loss, df, deviance[0] / (df_residual[0] or np.nan), df_residual[0])
    else:
        tests = likelihood_ratio_test(ratio, df)
    own = {"sum_sq": loss, "rss": deviance} if fit.is_lm else {"deviance": deviance}
    return pd.DataFrame({"term": ["<none>", *terms], "df": df} | own | {"aic": aic} | tests)


def _aic(fit: HasDeviance, deviance: float, df_residual: float) -> float:
    """R's extractAIC, which leaves a constant out of an lm's AIC, and does not count a negative binomial's theta."""
    n = fit.sample.table.n
    rank = np.count_nonzero(fit.model.row_weights(fit.sample)) - df_residual
    if fit.is_lm:
        return float(n * np.log(deviance / n) + 2 * rank)
    return float(2 * (rank + fit.family.has_dispersion) - 2 * fit.log_likelihood().value)


def _tests(fit: HasDeviance, gain: Floats, df: Floats, df_residual: float, test: str | None) -> dict[str, Floats]:
    if uses_f(fit.family, test):
        return f_test(gain, df, fit.test_dispersion(), df_residual)
    with np.errstate(all="ignore"):
        return likelihood_ratio_test(gain / fit.test_dispersion(), df)
