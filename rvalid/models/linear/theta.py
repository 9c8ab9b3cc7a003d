"""The negative binomial's theta, by maximum likelihood, alternating with the coefficients (Lawless 1987)."""

from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats
from rvalid.families import Family, NegativeBinomial, poisson
from rvalid.models.linear.irls import newton
from rvalid.models.linear.likelihood import Likelihood

_MAX_ROUNDS = 100
_SETTLED = 1e-8  # The relative change in theta that ends the rounds.
_TOLERANCE = 1e-10  # Of each round's fits, so that their errors cannot keep theta moving.
_LEAST_EXCESS = 1e-6
"""The share by which the variance must exceed Poisson's, at the mean count, for theta to be called finite."""


def family_for(theta: float, link: str) -> Family:
    """As theta grows without limit, the negative binomial becomes the Poisson."""
    return poisson(link) if theta == np.inf else NegativeBinomial(link, theta=theta)


def estimate_theta(poisson_problem: Likelihood, eta: Floats) -> tuple[float, bool]:
    """Theta, starting from the linear predictor of the Poisson fit, and whether the rounds settled.

    It is infinite if the counts vary no more than Poisson counts would.
    """
    family = poisson_problem.family
    theta = np.inf
    with np.errstate(all="ignore"):
        for _ in range(_MAX_ROUNDS):
            mu = family.curve.inverse(eta)
            previous = theta
            theta = _best_theta(poisson_problem.y, mu, poisson_problem.weights, previous)
            if np.isclose(1 / theta, 1 / previous, rtol=_SETTLED, atol=_TOLERANCE / mu.mean()):
                return theta, True
            problem = replace(poisson_problem, family=family_for(theta, family.link))
            eta = problem.eta((newton(problem, eta, _TOLERANCE) or problem.maximise()).beta)
            if not np.isfinite(eta).all():
                break
    return theta, False


def _best_theta(y: Floats, mu: Floats, weights: Floats, start: float) -> float:
    """The root of the score for given means that is nearest to `start`, or to the moment estimate."""
    from scipy.optimize import brentq
    from scipy.special import digamma

    counts, which = np.unique(y, return_inverse=True)
    frequencies = np.bincount(which, weights)

    def score(log_theta: float) -> float:
        theta = np.exp(log_theta)
        from_means = weights @ ((mu - y) / (mu + theta) - np.log1p(mu / theta))
        return float(frequencies @ (digamma(theta + counts) - digamma(theta)) + from_means)

    highest = np.log(max(weights @ mu / weights.sum(), 0.1) / _LEAST_EXCESS)
    if start == np.inf:
        start = weights.sum() / (weights @ (y / mu - 1) ** 2)
    near = float(np.clip(np.log(start), -20, highest))
    direction = 1 if score(near) > 0 else -1
    while -30 < near < highest and y.any():
        far = near + direction
        if direction * score(far) <= 0:
            return float(np.exp(brentq(score, near, far, xtol=_TOLERANCE / 10)))
        near = far
    return np.inf


def theta_std_error(y: Floats, mu: Floats, weights: Floats, theta: float) -> float:
    """From the observed information, with the means held fixed."""
    from scipy.special import polygamma

    curvature = polygamma(1, theta) - polygamma(1, theta + y) - 1 / theta + (theta + 2 * mu - y) / (mu + theta) ** 2
    with np.errstate(all="ignore"):
        return float((weights @ curvature) ** -0.5)
