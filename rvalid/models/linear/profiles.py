"""Profile likelihood intervals for a glm: where the signed root of the scaled change in deviance reaches a cutoff."""

from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.models.linear.estimates import Estimates
from rvalid.models.linear.inference import deviance, likelihood_on, std_errors
from rvalid.models.linear.likelihood import Likelihood
from rvalid.models.linear.linalg import blocks, triangle
from rvalid.quantiles import critical

_MAX_STEPS = 40


def confidence_limits(fit: Estimates, level: float) -> tuple[Floats, Floats]:
    """R's `confint`, which for an lm gives t intervals. A limit is NaN where a profile never reaches the cutoff."""
    cutoff = critical(level, fit.df_residual if fit.is_lm else None)
    if fit.family.is_linear:
        half = cutoff * std_errors(fit)
        return fit.beta - half, fit.beta + half
    low, high = limits = _all_at_once(fit, cutoff)
    for j in np.flatnonzero(np.isnan(limits).any(axis=0)).tolist():
        low[j], high[j] = _by_search(fit, j, cutoff)
    return low, high


def _all_at_once(fit: Estimates, cutoff: float) -> Floats:
    """The limits that a Newton-like iteration finds (Venzon and Moolgavkar 1988), with NaN for the others.

    In coordinates where the information at the fit is the identity, each coefficient has a direction. A limit is a
    point at the right deviance where the gradient lies along that direction.
    """
    size = len(fit.beta)
    limits = np.full(2 * size, np.nan)
    if not fit.dispersion > 0:
        return limits.reshape(2, size)
    problem = replace(likelihood_on(fit, fit.root.T @ fit.columns), offset=fit.eta[fit.weights > 0])
    least = deviance(fit)
    target = cutoff * np.sqrt(fit.dispersion)
    unit_rows = fit.root / np.hypot.reduce(fit.root, axis=1, initial=0)[:, None]
    directions = np.vstack([-unit_rows, unit_rows])
    points = target * directions
    previous = np.full(2 * size, np.inf)
    active = np.arange(2 * size)
    with np.errstate(all="ignore"):
        for _ in range(_MAX_STEPS):
            deviances, gradients = _deviances_and_gradients(problem, points[active])
            slopes = -np.sum(gradients * directions[active], axis=1)
            across = gradients + slopes[:, None] * directions[active]
            roots = np.sqrt(deviances - least - np.sum(across**2, axis=1))
            steps = across + ((target - roots) * roots / slopes)[:, None] * directions[active]
            points[active] += steps
            sizes = np.linalg.norm(steps, axis=1) / target
            is_outward = (slopes > 0) & (np.sum(points[active] * directions[active], axis=1) > 0)
            done = active[is_outward & (sizes < 1e-9)]
            limits[done] = _coefficients_at(fit, points[done], done % size)
            is_promising = is_outward & (sizes >= 1e-9) & (sizes < 2 * previous[active])
            previous[active] = sizes
            active = active[is_promising]
            if len(active) == 0:
                break
    return limits.reshape(2, size)


def _coefficients_at(fit: Estimates, points: Floats, which: Ints) -> Floats:
    return np.asarray(fit.beta[which] + np.sum(fit.root[which] * points, axis=1))


def _deviances_and_gradients(problem: Likelihood, points: Floats) -> tuple[Floats, Floats]:
    family = problem.family
    deviances = np.zeros(len(points))
    gradients = np.zeros(points.shape)
    for rows in blocks(len(problem.y), 4 * len(points), least=64):
        block, y, weights = problem.columns[:, rows], problem.y[rows], problem.weights[rows]
        eta = points @ block + problem.offset[rows]
        deviances += family.unit_deviance(y, family.curve.inverse(eta)) @ weights
        gradients += family.score(eta, y) @ (block * weights).T
    return deviances, gradients


def _by_search(fit: Estimates, j: int, cutoff: float) -> list[float]:
    """One coefficient's limits, by bracketing them, with a careful fit of the other coefficients at each value."""
    from scipy.linalg import solve_triangular
    from scipy.optimize import brentq

    others = np.delete(fit.columns, j, axis=0)
    upper = triangle(others, fit.weights)
    problem = likelihood_on(fit, solve_triangular(upper, others, trans="T") if len(others) else others)
    column = fit.columns[j, fit.weights > 0]
    least = deviance(fit)
    covariance = fit.root @ fit.root[j]
    # The other coefficients follow this one along a line, to first order.
    centre = upper @ np.delete(fit.beta, j)
    drift = upper @ np.delete(covariance / covariance[j], j)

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
