"""A fit as a statsmodels results object, in the user's own columns. Importing this imports statsmodels."""

from collections import Counter, OrderedDict
from typing import Any

import numpy as np
import pandas as pd
import patsy
from statsmodels.base.data import PandasData
from statsmodels.genmod.generalized_linear_model import GLM, GLMResults, GLMResultsWrapper
from statsmodels.regression import linear_model

from rvalid.formula.terms import Term
from rvalid.models.linear.estimates import GlmEstimates
from rvalid.models.linear.statsmodels_fit import statsmodels_family
from rvalid.threads import captured_warnings


class DataWithTerms(PandasData):  # type: ignore[misc]
    """Data that know which columns make each term, as anova_lm needs. patsy's record of that cannot be pickled."""

    widths: dict[Term, int]

    @property
    def model_spec(self) -> Any:
        factors = {label: patsy.LookupFactor(label) for term in self.widths for label in term}
        infos = {factor: patsy.FactorInfo(factor, "numerical", {}, num_columns=1) for factor in factors.values()}
        codings = OrderedDict(
            (patsy.Term([factors[label] for label in term]), [patsy.SubtermInfo([], {}, 1)] * width)
            for term, width in self.widths.items()
        )
        return patsy.DesignInfo(list(self.xnames), infos, codings)

    design_info = model_spec


def results_of(fit: GlmEstimates) -> Any:
    """Aliased columns and rows of zero weight are left out."""
    used = fit.weights > 0
    x = pd.DataFrame(fit.columns.T[used], columns=fit.kept_names)
    y = pd.Series(fit.y[used], name=fit.sample.response.name)
    return _least_squares(fit, y, x) if fit.is_lm else _generalised(fit, y, x)


def _least_squares(fit: GlmEstimates, y: pd.Series, x: pd.DataFrame) -> Any:
    used = fit.weights > 0
    constant = fit.design.terms.intercept
    y = y - fit.offset[used]
    if np.all(fit.weights[used] == 1):
        model = linear_model.OLS(y, x, hasconst=constant)
        kind = linear_model.OLSResults
    else:
        model = linear_model.WLS(y, x, fit.weights[used], hasconst=constant)
        kind = linear_model.RegressionResults
    model.data = DataWithTerms(y, x, hasconst=constant)
    owners: list[Term] = [()] if constant else []
    for term, width in zip(fit.design.coded, fit.design.widths, strict=True):
        owners += [tuple(label for label, _ in term)] * width
    model.data.widths = dict(Counter(owners[j] for j in fit.kept))
    model.rank = len(fit.beta)
    model.normalized_cov_params = fit.root @ fit.root.T
    model.pinv_wexog = model.normalized_cov_params @ model.wexog.T
    results = kind(model, fit.beta, normalized_cov_params=model.normalized_cov_params)
    # Without these, anova_lm's sequential sums of squares would ignore the weights.
    results.effects = fit.root.T @ (model.wexog.T @ model.wendog)
    return linear_model.RegressionResultsWrapper(results)


def _generalised(fit: GlmEstimates, y: Any, x: pd.DataFrame) -> Any:
    used = fit.weights > 0
    response = fit.sample.response
    constant = fit.design.terms.intercept
    weights = fit.weights[used]
    if response.trials is not None and not response.needs_weights:
        trials = response.trials[used]
        y = pd.DataFrame({"successes": y * trials, "failures": (1 - y) * trials})
        weights = weights / trials
    offset = fit.offset[used] if fit.design.terms.offsets else None
    with captured_warnings():
        model = GLM(y, x, statsmodels_family(fit.family), offset=offset, var_weights=weights, hasconst=constant)
    model.df_model = len(fit.beta) - constant
    model.df_resid = fit.df_residual
    model.scale = model.scaletype = fit.dispersion
    model.mu = model.predict(fit.beta)
    model.weights = fit.weights[used] * model.family.weights(model.mu)
    results = GLMResults(model, fit.beta, fit.root @ fit.root.T, fit.dispersion, use_t=fit.family.has_dispersion)
    results.method = "IRLS"
    results.mle_settings = {"optimizer": "IRLS"}
    results.fit_history = {"iteration": fit.iterations}
    results.converged = not any(note.kind in ("separated", "unconverged") for note in fit.notes)
    return GLMResultsWrapper(results)
