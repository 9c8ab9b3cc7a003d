"""R's statistics of an lm or a glm fit: residuals, likelihood, leverage and confidence intervals."""

from dataclasses import replace

import numpy as np

from rvalid.arguments import choice
from rvalid.arrays import Floats
from rvalid.metrics.intervals import critical
from rvalid.metrics.losses import unit_deviance
from rvalid.models.linear.likelihood import Likelihood
from rvalid.models.linear.linalg import triangle
from rvalid.models.linear.regression import TrainedRegression

RESIDUALS = ("deviance", "pearson", "working", "response")


def residuals_of(fit: TrainedRegression, kind: str | None) -> Floats:
    """Residuals of one of R's types. The default is the deviance residual of a glm, and the plain one of an lm."""
    kind = choice("type", kind or ("deviance" if fit.model.family else "response"), RESIDUALS)
    family, y, mu = fit.model.distribution, fit.sample.outcome.values, fit.mean(fit.eta)
    with np.errstate(all="ignore"):
        if kind == "deviance":
            return np.sign(y - mu) * np.sqrt(np.maximum(fit.weights * unit_deviance(family.base, y, mu), 0))
        if kind == "pearson":
            return (y - mu) * np.sqrt(fit.weights / family.variance(mu))
        return y - mu if kind == "response" else (y - mu) / family.curve.slope(fit.eta)


def deviance(fit: TrainedRegression) -> float:
    return float(np.sum(residuals_of(fit, "deviance")[fit.weights > 0] ** 2))


def std_errors(fit: TrainedRegression) -> Floats:
    return np.asarray(np.sqrt(fit.dispersion) * np.hypot.reduce(fit.root, axis=1, initial=0))


def wald_df(fit: TrainedRegression) -> int | None:
    """The degrees of freedom of a coefficient's t statistic, or None where it is normal."""
    return fit.df_residual if fit.model.distribution.has_dispersion else None


def _problem(fit: TrainedRegression, columns: Floats) -> Likelihood:
    used = fit.weights > 0
    y = fit.sample.outcome.values
    return Likelihood(columns[:, used], y[used], fit.weights[used], fit.offset[used], fit.model.distribution)


def null_deviance(fit: TrainedRegression) -> float:
    """The deviance with only the intercept, if there is one, and the offset."""
    null = _problem(fit, np.ones((1, len(fit.eta))))
    with np.errstate(all="ignore"):
        if not fit.design.terms.intercept:
            return null.family.deviance(null.y, null.family.curve.inverse(null.offset), null.weights)
        if not fit.design.terms.offsets:
            return null.family.deviance(
                null.y, np.full_like(null.y, np.average(null.y, weights=null.weights)), null.weights
            )
    return null.deviance(null.eta(null.maximise().beta))


def log_likelihood(fit: TrainedRegression) -> tuple[float, int]:
    """R's log-likelihood, and the number of parameters that its AIC counts. A quasi-family has none."""
    from scipy import stats

    name, used, outcome = fit.model.distribution.name, fit.weights > 0, fit.sample.outcome
    y, mu, w = outcome.values[used], fit.mean(fit.eta)[used], fit.weights[used]
    with np.errstate(all="ignore"):
        total = np.float64(deviance(fit))
        scale = total / w.sum()
        if name == "gaussian":
            value = (np.log(w).sum() - len(y) * (np.log(2 * np.pi * total / len(y)) + 1)) / 2
        elif name == "binomial":
            counted = outcome.trials is not None and not outcome.trials_are_weights and (outcome.trials > 1).any()
            trials = outcome.trials[used] if counted and outcome.trials is not None else w
            value = (w / trials) @ stats.binom.logpmf(np.rint(trials * y), np.rint(trials), mu)
        elif name == "poisson":
            value = w @ stats.poisson.logpmf(np.where(np.abs(y - np.rint(y)) < 1e-7, np.rint(y), y), mu)
        elif name == "Gamma":
            value = w @ stats.gamma.logpdf(y, 1 / scale, scale=mu * scale)
        elif name == "inverse_gaussian":
            value = -(w.sum() * (np.log(2 * np.pi * scale) + 1) + 3 * w @ np.log(y)) / 2
        else:
            value = np.nan
    return float(value), len(fit.beta) + fit.model.distribution.has_dispersion


def explained(fit: TrainedRegression) -> dict[str, float]:
    """R², and the F test against the model with only the intercept and the offset."""
    from scipy.special import fdtrc

    intercept, rss = fit.design.terms.intercept, np.float64(deviance(fit))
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


def variance_factor(fit: TrainedRegression, columns: Floats) -> Floats:
    """x'(X'WX)⁻¹x for each row."""
    with np.errstate(all="ignore"):
        return np.asarray(np.sum((fit.root.T @ columns) ** 2, axis=0))


def diagnostics(fit: TrainedRegression) -> dict[str, Floats]:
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


def confidence_limits(fit: TrainedRegression, level: float) -> tuple[Floats, Floats]:
    """R's `confint`: t intervals for an lm, and profile likelihood intervals for a glm."""
    if fit.model.family is None or fit.model.family.is_linear:
        half = critical(level, None if fit.model.family else fit.df_residual) * std_errors(fit)
        return fit.beta - half, fit.beta + half
    limits = np.array([_profile(fit, j, critical(level)) for j in range(len(fit.beta))]).reshape(-1, 2)
    return limits[:, 0], limits[:, 1]


def _profile(fit: TrainedRegression, j: int, cutoff: float) -> list[float]:
    """Where the signed root of the scaled change in deviance reaches the cutoff, or NaN if it never does."""
    from scipy.linalg import solve_triangular
    from scipy.optimize import brentq

    others = np.delete(fit.columns, j, axis=0)
    upper = triangle(others, fit.weights)
    problem = _problem(fit, solve_triangular(upper, others, trans="T") if len(others) else others)
    column, least = fit.columns[j, fit.weights > 0], deviance(fit)
    covariance = fit.root @ fit.root[j]
    # The other coefficients follow this one along a line, to first order.
    centre, drift = upper @ np.delete(fit.beta, j), upper @ np.delete(covariance / covariance[j], j)

    def excess(shift: float) -> float:
        fixed = replace(problem, offset=problem.offset + (fit.beta[j] + shift) * column)
        best, status = fixed.maximise(centre + shift * drift, 1e-6)
        lowest = fixed.deviance(fixed.eta(best))
        if status != "converged":
            lowest = min(lowest, fixed.deviance(fixed.eta(fixed.maximise(None, 1e-6).beta)))
        return float(min(np.sqrt(max(lowest - least, 0) / fit.dispersion), 10 * cutoff) - cutoff)

    def limit(step: float) -> float:
        near = 0.0
        for far in step * 1.5 ** np.arange(6):
            if excess(far) > 0:
                return float(fit.beta[j] + brentq(excess, near, far, xtol=1e-9 * min(abs(step), 1 + abs(fit.beta[j]))))
            near = far
        return np.nan

    reach = cutoff * std_errors(fit)[j]
    if any(note.kind == "separated" for note in fit.notes):
        reach = min(reach, 10 / np.ptp(np.append(column, 0)) + 2 * abs(fit.beta[j]))
    return [limit(-reach), limit(reach)] if reach > 0 else [np.nan, np.nan]
