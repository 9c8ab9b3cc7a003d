"""A gam's degrees of freedom and dispersion, and the test that a smooth is zero."""

import math
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.models.gam.penalised import PenalisedProblem
from rvalid.models.gam.smoothing import Smoothing

_VAGUE_PRECISION = 0.1  # Of a prior on ρ, which bounds its variance where the criterion is flat.
_NEGLIGIBLE = 1e-3  # Of the largest weight in a sum of squares. Smaller ones would need too long a series.
_ROUNDING = 1e-15  # Of a Fourier transform. A p-value below about 1e-13 is therefore only known to be tiny.
_IMAGINARY_STEP = 1e-30  # It gives the slope of the variance, a polynomial, exactly.


class Freedom(NamedTuple):
    """With F the matrix that shrinks the unpenalised coefficients, `edf` is its diagonal, and `ref_df` that of 2F − F².

    `for_smoothing` is what the choice of the smoothing parameters adds to their sum in the AIC.
    """

    edf: Floats
    ref_df: Floats
    for_smoothing: float


def degrees_of_freedom(smoothing: Smoothing, information: Floats, unscaled: Floats, is_likelihood: bool) -> Freedom:
    """`unscaled` is the inverse of the `information` plus the penalty."""
    shrinking = unscaled @ information
    edf = np.diagonal(shrinking).copy()
    ref_df = 2 * edf - np.einsum("ab,ba->a", shrinking, shrinking)
    if not (is_likelihood and len(smoothing.found.rho)):
        return Freedom(edf, ref_df, 0.0)
    extra = _from_smoothing(smoothing, information, unscaled)
    return Freedom(edf, ref_df, min(extra, ref_df.sum() - edf.sum()))


def _from_smoothing(smoothing: Smoothing, information: Floats, unscaled: Floats) -> float:
    """Wood, Pya and Säfken's correction (2016, JASA 111): the variance that β and its spread take from that of ρ."""
    found = smoothing.found
    problem = found.problem
    precisions, directions = np.linalg.eigh(smoothing.score.hessian)
    precisions = np.maximum(precisions, 0)
    variances = np.where(precisions > 0, 1 / precisions, 0)
    moves = directions.T @ found.beta_slopes
    dispersion = dispersion_of(problem, found.fit.eta, np.sum(unscaled * information))
    extra = variances @ np.einsum("ja,ab,jb->j", moves, information, moves) / dispersion
    # With unscaled = LL', a change dS in the penalty moves L by −L·Φ(L' dS L), where Φ keeps the upper triangle
    # and half of the diagonal.
    root = np.linalg.cholesky(unscaled[::-1, ::-1])[::-1, ::-1]
    for precision, change in zip(precisions, directions.T @ found.parts, strict=True):
        inner = root.T * change @ root
        move = root @ (np.triu(inner) - np.diag(np.diagonal(inner)) / 2)
        extra += np.sum(move * (information @ move)) / (precision + _VAGUE_PRECISION)
    return float(extra)


def dispersion_of(problem: PenalisedProblem, eta: Floats, edf: float) -> float:
    """Pearson's estimate with Fletcher's correction (2012, Biometrika 99), which is mgcv's."""
    family = problem.family
    if not family.has_dispersion:
        return 1.0
    mu = family.curve.inverse(eta)
    errors, variance = problem.y - mu, family.variance(mu)
    slope = np.imag(family.variance(mu + 1j * _IMAGINARY_STEP)) / _IMAGINARY_STEP
    skew = max(-0.9, np.mean(slope * errors / variance))
    return float(problem.weights @ (errors**2 / variance) / (len(mu) - edf) / (1 + skew))


def wald_test(beta: Floats, covariance: Floats, df: float) -> tuple[float, float]:
    """The chi-squared statistic of some parametric coefficients, and its p-value."""
    errors = np.sqrt(np.diagonal(covariance))
    statistic = float(beta / errors @ np.linalg.solve(covariance / errors / errors[:, None], beta / errors))
    return statistic, float(_tail(statistic, len(beta), df))


def smooth_test(beta: Floats, covariance: Floats, information: Floats, rank: float, df: float) -> tuple[float, float]:
    """Wood's statistic for a smooth's fitted values, and its p-value (2013, Biometrika 100).

    It inverts their covariance at a `rank` that need not be whole. `df` is the dispersion's, or infinite. The statistic
    depends on the arbitrary sign of an eigenvector, so both it and the p-value are means over the two signs.
    """
    sizes, directions = np.linalg.eigh(information)
    root = (directions * np.sqrt(np.maximum(sizes, 0))).T
    variances, axes = np.linalg.eigh(root @ covariance @ root.T)
    is_usable = variances > variances[-1] * np.finfo(float).eps ** 0.9
    if not is_usable.any():
        return np.nan, np.nan
    z = ((root @ beta) @ axes[:, is_usable] / np.sqrt(variances[is_usable]))[::-1]
    whole, part = divmod(float(np.clip(rank, 1, len(z))), 1)
    k = int(whole)
    if part == 0:
        statistic = float(z[:k] @ z[:k])
        return statistic, float(_tail(statistic, k, df))
    statistic = float(z[:k] @ z[:k] + part * z[k] ** 2)
    cross = np.sqrt(2 * part * (1 - part)) * z[k - 1] * z[k]
    larger = (part + 1 + np.sqrt(1 - part**2)) / 2
    weights = np.append(np.ones(k - 1), [larger, part + 1 - larger])
    return statistic, float(np.mean([_mixture_tail(statistic + sign * cross, weights, df) for sign in (-1, 1)]))


def _tail(statistic: float, k: Ints | int, df: float) -> Floats:
    from scipy.special import chdtrc, fdtrc

    return np.asarray(fdtrc(k, df, statistic / k) if np.isfinite(df) else chdtrc(k, statistic))


def flat_smooth_test(beta: Floats, covariance: Floats, sampling: Floats, df: float) -> tuple[float, float]:
    """The same for a smooth that its penalty can shrink to nothing, which is tested as a random effect is.

    The statistic weighs the coefficients by their Bayesian precision, and is set against their `sampling` covariance
    (Wood 2013, Biometrika 100).
    """
    sizes, directions = np.linalg.eigh(covariance)
    root = (directions / np.sqrt(sizes)).T
    statistic = float(np.sum((root @ beta) ** 2))
    return statistic, _mixture_tail(statistic, np.linalg.eigvalsh(root @ sampling @ root.T), df)


def _mixture_tail(statistic: float, weights: Floats, df: float) -> float:
    """Of a weighted sum of squared normals, which is a mixture of chi-squares (Ruben 1962, Ann. Math. Statist. 33).

    The mixture's masses come from their generating function. A negligible weight counts only by its mean.
    """
    if not weights.max() > 0:
        return np.nan
    is_large = weights > _NEGLIGIBLE * weights.max()
    statistic, weights = max(statistic - weights[~is_large].sum(), 0), weights[is_large]
    shares = weights.min() / weights
    count = 2 ** int(np.log2(200 / shares.min() + 4 * np.sum(1 / shares)))
    circle = np.exp(-2j * np.pi * np.arange(count // 2 + 1) / count)
    masses = np.fft.irfft(math.prod(np.sqrt(share / (1 - (1 - share) * circle)) for share in shares))
    extra = np.flatnonzero(masses > _ROUNDING)
    return float(masses[extra] @ _tail(statistic / weights.min(), len(weights) + 2 * extra, df))
