"""R's statistics of an lm or a glm fit: residuals, likelihood and leverage."""

import numpy as np

from rvalid.arguments import choice
from rvalid.arrays import Floats
from rvalid.families import Family
from rvalid.formula.values.columns import Table
from rvalid.models.linear.estimates import Estimates
from rvalid.models.linear.likelihood import Likelihood

RESIDUALS = ("deviance", "pearson", "working", "response")


def residuals_of(fit: Estimates, kind: str) -> Floats:
    return family_residuals(fit.family, fit.y, fit.eta, fit.weights, kind)


def family_residuals(family: Family, y: Floats, eta: Floats, weights: Floats, kind: str) -> Floats:
    """Residuals of one of R's types."""
    choice("type", kind, RESIDUALS)
    with np.errstate(all="ignore"):
        mu: Floats = family.curve.inverse(eta)
        if kind == "deviance":
            return np.sign(y - mu) * np.sqrt(np.maximum(weights * family.unit_deviance(y, mu), 0))
        if kind == "pearson":
            return (y - mu) * np.sqrt(weights / family.variance(mu))
        return y - mu if kind == "response" else (y - mu) / family.curve.slope(eta)


def deviance(fit: Estimates) -> float:
    return float(np.sum(residuals_of(fit, "deviance")[fit.weights > 0] ** 2))


def std_errors(fit: Estimates) -> Floats:
    return np.asarray(np.sqrt(fit.dispersion) * np.hypot.reduce(fit.root, axis=1, initial=0))


def wald_df(fit: Estimates) -> int | None:
    """The degrees of freedom of a coefficient's t statistic, or None where it is normal."""
    return fit.df_residual if fit.family.has_dispersion else None


def likelihood_on(fit: Estimates, columns: Floats) -> Likelihood:
    """The likelihood of the fit's rows that have weight, on other columns."""
    used = fit.weights > 0
    return Likelihood(columns[:, used], fit.y[used], fit.weights[used], fit.offset[used], fit.family)


def null_deviance(fit: Estimates) -> float:
    """The deviance with only the intercept, if there is one, and the offset."""
    null = likelihood_on(fit, np.ones((1, len(fit.eta))))
    with np.errstate(all="ignore"):
        if not fit.design.terms.intercept:
            return null.family.deviance(null.y, null.family.curve.inverse(null.offset), null.weights)
        if not fit.design.terms.offsets:
            return null.family.deviance(
                null.y, np.full_like(null.y, np.average(null.y, weights=null.weights)), null.weights
            )
    return null.deviance(null.eta(null.maximise().beta))


def log_likelihood(fit: Estimates) -> float:
    """R's log-likelihood. A quasi-family has none."""
    used = fit.weights > 0
    response = fit.sample.response
    trials = None
    if response.trials is not None and not response.needs_weights and (response.trials > 1).any():
        trials = response.trials[used]
    return fit.family.log_likelihood(fit.y[used], fit.mean(fit.eta)[used], fit.weights[used], trials)


def explained(fit: Estimates) -> dict[str, float]:
    """R², and the F test against the model with only the intercept and the offset."""
    from scipy.special import fdtrc

    intercept = fit.design.terms.intercept
    rss = np.float64(deviance(fit))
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


def variance_factor(fit: Estimates, columns: Floats) -> Floats:
    """x'(X'WX)⁻¹x for each row."""
    with np.errstate(all="ignore"):
        return np.asarray(np.sum((fit.root.T @ columns) ** 2, axis=0))


def count_inestimable(fit: Estimates, table: Table) -> int:
    """The new rows in which the aliased columns are not the combinations of the others that they were."""
    design, kept = fit.design, fit.kept
    if len(kept) == len(design.names):
        return 0
    aliased = np.delete(design.columns(fit.variables, fit.sample.table.n), kept, axis=0)
    relation = fit.root @ (fit.root.T @ (fit.columns * fit.working) @ aliased.T)
    new = np.nan_to_num(design.columns(design.variables(table), table.n), posinf=0, neginf=0)
    gap = np.delete(new, kept, axis=0) - relation.T @ new[kept]
    size = np.abs(aliased).max(axis=1, keepdims=True) + np.abs(relation.T) @ np.abs(new[kept])
    return int(np.any(np.abs(gap) > 1e-6 * size, axis=0).sum())


def diagnostics(fit: Estimates) -> dict[str, Floats]:
    """Leverage, the leave-one-out sigma, Cook's distance and the standardised residual."""
    hat = fit.working * variance_factor(fit, fit.columns)
    hat[hat > 1 - 1e-12] = 1
    signed, pearson = residuals_of(fit, "deviance"), residuals_of(fit, "pearson")
    with np.errstate(all="ignore"):
        room = np.where(hat < 1, 1 - hat, np.nan)
        return {
            "hat": hat,
            "sigma": np.sqrt((deviance(fit) - np.nan_to_num(signed**2 / room)) / (fit.df_residual - 1)),
            "cooks_d": (pearson / room) ** 2 * hat / (fit.dispersion * len(fit.beta)),
            "std_resid": signed / np.sqrt(fit.dispersion * room),
        }


def studentised(fit: Estimates) -> Floats:
    """R's rstudent: each residual against the fit without its row, for a glm by Williams's (1987) approximation."""
    influence = diagnostics(fit)
    hat = np.where((influence["hat"] < 1) & (fit.weights > 0), influence["hat"], np.nan)
    signed, pearson = residuals_of(fit, "deviance"), residuals_of(fit, "pearson")
    values: Floats = np.sign(signed) * np.sqrt(signed**2 + hat * pearson**2 / (1 - hat))
    # R takes the dispersion as known in these two families only, and so not for a negative binomial.
    with np.errstate(all="ignore"):
        return values if fit.family.name in ("binomial", "poisson") else values / influence["sigma"]
