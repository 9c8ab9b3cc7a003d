"""Profile likelihood intervals for a glm: where the signed root of the scaled change in deviance reaches a cutoff."""

from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats
from rvalid.models.linear.estimates import GlmEstimates
from rvalid.models.linear.likelihood import Likelihood
from rvalid.numerics.linalg import blocks, orthonormalise
from rvalid.numerics.profile_likelihood import profile_limits
from rvalid.quantiles import critical

_MAX_STEPS = 40
_TOLERANCE = 1e-9  # Of a limit, as a share of its distance from the estimate.
_INNER_TOLERANCE = 1e-6  # Of a linear predictor. The error in the deviance is its square.


def confidence_limits(fit: GlmEstimates, level: float) -> tuple[Floats, Floats]:
    """R's `confint`, which for an lm gives t intervals. A limit is NaN where a profile never reaches the cutoff."""
    cutoff = critical(level, fit.df_residual if fit.is_lm else None)
    if fit.family.is_linear:
        half = cutoff * fit.coefficient_errors
        return fit.beta - half, fit.beta + half
    low, high = limits = _all_at_once(fit, cutoff)
    for j in np.flatnonzero(np.isnan(limits).any(axis=0)).tolist():
        low[j], high[j] = _by_search(fit, j, cutoff)
    return low, high


def _all_at_once(fit: GlmEstimates, cutoff: float) -> Floats:
    """The limits that a Newton-like iteration finds (Venzon and Moolgavkar 1988), with NaN for the others.

    In coordinates where the information at the fit is the identity, each coefficient has a direction. A limit is a
    point at the right deviance where the gradient lies along that direction.
    """
    size = len(fit.beta)
    limits = np.full(2 * size, np.nan)
    if not fit.dispersion > 0:
        return limits.reshape(2, size)
    problem = replace(fit.likelihood_on(fit.root.T @ fit.columns), offset=fit.eta[fit.weights > 0])
    least = fit.deviance()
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
            done = active[is_outward & (sizes < _TOLERANCE)]
            limits[done] = fit.beta[done % size] + np.sum(fit.root[done % size] * points[done], axis=1)
            is_promising = is_outward & (sizes >= _TOLERANCE) & (sizes < 2 * previous[active])
            previous[active] = sizes
            active = active[is_promising]
            if len(active) == 0:
                break
    return limits.reshape(2, size)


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


def _by_search(fit: GlmEstimates, j: int, cutoff: float) -> tuple[float, float]:
    """One coefficient's limits, with the other coefficients fitted afresh at each value that is tried."""
    others = np.delete(fit.columns, j, axis=0)
    qr = orthonormalise(others, fit.weights, 0)
    problem = fit.likelihood_on(qr.basis(others))
    column = fit.columns[j, fit.weights > 0]
    least = fit.deviance()
    covariance = fit.root @ fit.root[j]
    # The other coefficients follow this one along a line, to first order.
    centre = qr.upper @ np.delete(fit.beta, j)
    drift = qr.upper @ np.delete(covariance / covariance[j], j)

    def rise(value: float) -> float:
        fixed = replace(problem, offset=problem.offset + value * column)
        best, status = fixed.maximise(centre + (value - fit.beta[j]) * drift, _INNER_TOLERANCE)
        lowest = fixed.deviance(fixed.eta(best))
        if status != "converged":
            lowest = min(lowest, fixed.deviance(fixed.eta(fixed.maximise(None, _INNER_TOLERANCE).beta)))
        return (lowest - least) / fit.dispersion

    half_width = cutoff * fit.coefficient_errors[j]
    if any(note.kind == "separated" for note in fit.notes):
        half_width = min(half_width, 10 / np.ptp(np.append(column, 0)) + 2 * abs(fit.beta[j]))
    return profile_limits(rise, fit.beta[j], cutoff, half_width)
