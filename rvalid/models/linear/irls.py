"""Iteratively reweighted least squares for the many fits of a resampling. It leaves hard cases to statsmodels."""

from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.models.linear.likelihood import R_EPSILON, R_MAX_ITERATIONS, Information, Likelihood
from rvalid.numerics.newton import Status

_TOLERANCE = 1e-12  # The error left in a linear predictor.
_ROUGH = 1e-3  # The same, for a fit that only starts another.
_ROUNDING_FACTOR = 1000  # How far above the tolerance rounding may keep the steps.
_MAX_STEPS = 50
_LEAST_INFORMATION = 1e-11  # As a share of a column's first. Less is lost in rounding.
_LEAST_WEIGHT = 1e-14  # Just above the floor that R sets on the slope of a link.


class NewtonSolution(NamedTuple):
    """`information` is that of a step near the maximum or, if there is none, of the first step."""

    beta: Floats
    information: Information
    status: Status = "converged"


def find_maximum(problem: Likelihood, eta: Floats | None = None) -> NewtonSolution | None:
    """The maximum, starting from the linear predictor of a similar fit if there is one. Else R's stopping point."""
    with np.errstate(all="ignore"):
        found = newton(problem, rough_eta(problem) if eta is None else eta)
        return found if found or problem.family.is_linear else stop_where_r_stops(problem)


def rough_eta(problem: Likelihood) -> Floats:
    """R's start or, with many rows, a fit to every few of them, which saves the first steps."""
    step = len(problem.y) // (400 * len(problem.columns) + 1)
    if step > 3 and not problem.family.is_linear:
        thin = problem.thinned(step)
        if found := newton(thin, thin.starting_eta(), _ROUGH):
            return problem.eta(found.beta)
    return problem.starting_eta()


def newton(problem: Likelihood, eta: Floats, tolerance: float = _TOLERANCE) -> NewtonSolution | None:
    """Newton's method, with the information recomputed only when the steps stop shrinking quickly."""
    family, y = problem.family, problem.y
    beta, _, information = problem.regress(eta, y)
    start = eta
    eta = problem.eta(beta)
    unit = problem.unit(eta) or 1.0
    previous = np.abs(eta - start).max() / unit
    is_stale = previous > 1 and not family.is_linear
    setbacks = 0
    for _ in range(_MAX_STEPS):
        if is_stale:
            score, unit_weights = family.working(eta, y)
            information = problem.information(problem.weights * unit_weights)
        else:
            score = family.score(eta.copy(), y)
        score *= problem.weights
        step = information.solve(problem.totals(score))
        move = problem.times(step)
        beta += step
        eta += move
        size = max(move.max(), -move.min()) / unit
        ratio = size / previous
        # Steps shrink geometrically, so the distance still to go is about size × ratio, until rounding takes over.
        if size < tolerance or (size < _ROUNDING_FACTOR * tolerance and (size * ratio < tolerance or ratio > 0.5)):
            return NewtonSolution(beta, information) if problem.is_inside(eta) else None
        setbacks += bool((is_stale or family.is_linear) and ratio > 0.8)
        if setbacks > 3 or not np.isfinite(size):
            return None
        is_stale = not family.is_linear and (size > 0.3 or ratio > 0.03)
        previous = size
    return None


def stop_where_r_stops(problem: Likelihood) -> NewtonSolution | None:
    """R's iteration, from R's start to R's rule for stopping, and on to the maximum if there is one.

    Under separation there is none, and the fitted values depend on the number of steps taken.
    """
    eta = problem.starting_eta()
    beta, _, first = problem.regress(eta, problem.y)
    deviance = problem.deviance(problem.eta(beta))
    for _ in range(R_MAX_ITERATIONS - 1):
        eta = problem.eta(beta)
        score, unit_weights = problem.family.working(eta, problem.y)
        information = problem.information(problem.weights * unit_weights)
        beta = beta + information.solve(problem.totals(problem.weights * score))
        lower = problem.deviance(problem.eta(beta))
        if abs(deviance - lower) <= R_EPSILON * (abs(lower) + 0.1):
            break
        if not lower < deviance:
            return None
        deviance = lower
    else:
        return None
    best = problem.maximise(beta)
    if best.status == "converged":
        return NewtonSolution(best.beta, information)
    # Once a column's information is lost in rounding, the path depends on the arithmetic, so statsmodels' must be used.
    is_accurate = np.all(information.unexplained() > _LEAST_INFORMATION * first.squares)
    # So too where a link such as the probit has met the floor on its slope, which statsmodels sets otherwise.
    is_accurate &= problem.family.is_canonical or unit_weights.min() > _LEAST_WEIGHT
    return NewtonSolution(beta, first, "separated") if best.status == "separated" and is_accurate else None
