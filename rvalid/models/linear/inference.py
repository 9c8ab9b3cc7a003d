"""R's statistics of an lm or a glm fit: the null deviance, R², leverage and influence."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.models.linear.estimates import GlmEstimates

_FULL_LEVERAGE = 1 - 1e-12  # Above this, a leverage is 1 but for rounding.


def null_deviance(fit: GlmEstimates) -> float:
    """The deviance with only the intercept, if there is one, and the offset."""
    null = fit.likelihood_on(np.ones((1, len(fit.eta))))
    with np.errstate(all="ignore"):
        if not fit.design.terms.intercept:
            return null.family.deviance(null.y, null.family.curve.inverse(null.offset), null.weights)
        if not fit.design.terms.offsets:
            return null.family.deviance(
                null.y, np.full_like(null.y, np.average(null.y, weights=null.weights)), null.weights
            )
    return null.deviance(null.eta(null.maximise().beta))


def explained(fit: GlmEstimates) -> dict[str, float]:
    """R², and the F test against the model with only the intercept and the offset."""
    from scipy.special import fdtrc

    intercept = fit.design.terms.intercept
    rss = np.float64(fit.deviance())
    fitted = fit.eta - fit.offset
    mss = fit.weights @ (fitted - (np.average(fitted, weights=fit.weights) if intercept else 0)) ** 2
    df = len(fit.beta) - intercept
    with np.errstate(all="ignore"):
        r_squared = mss / (mss + rss) if df else np.float64(0)
        adjusted = 1 - (1 - r_squared) * (df + fit.df_residual) / (fit.df_residual or np.nan)
        statistic = mss / df / np.float64(fit.dispersion) if df else np.nan
    return {
        "r_squared": r_squared,
        "adj_r_squared": adjusted,
        "sigma": np.sqrt(fit.dispersion),
        "statistic": statistic,
        "p_value": fdtrc(df, fit.df_residual, statistic),
        "df": df or np.nan,
    }


def diagnostics(fit: GlmEstimates) -> dict[str, Floats]:
    """Leverage, the leave-one-out sigma, Cook's distance and the standardised residual."""
    hat = fit.working * fit.unscaled_variances(fit.columns)
    hat[hat > _FULL_LEVERAGE] = 1
    signed, pearson = fit.residuals("deviance"), fit.residuals("pearson")
    with np.errstate(all="ignore"):
        one_less_hat = np.where(hat < 1, 1 - hat, np.nan)
        return {
            "hat": hat,
            "sigma": np.sqrt((fit.deviance() - np.nan_to_num(signed**2 / one_less_hat)) / (fit.df_residual - 1)),
            "cooks_d": (pearson / one_less_hat) ** 2 * hat / (fit.dispersion * len(fit.beta)),
            "std_resid": signed / np.sqrt(fit.dispersion * one_less_hat),
        }


def studentised(fit: GlmEstimates) -> Floats:
    """R's rstudent: each residual against the fit without its row, for a glm by Williams's (1987) approximation."""
    influence = diagnostics(fit)
    hat = np.where((influence["hat"] < 1) & (fit.weights > 0), influence["hat"], np.nan)
    signed, pearson = fit.residuals("deviance"), fit.residuals("pearson")
    values: Floats = np.sign(signed) * np.sqrt(signed**2 + hat * pearson**2 / (1 - hat))
    # R takes the dispersion as known in these two families only, and so not for a negative binomial.
    with np.errstate(all="ignore"):
        return values if fit.family.name in ("binomial", "poisson") else values / influence["sigma"]
