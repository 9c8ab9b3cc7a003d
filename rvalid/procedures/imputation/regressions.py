"""One column's regression on the others, from which its gaps get a best guess or a draw.

The draws follow van Buuren (2018), Flexible Imputation of Missing Data, chapter 3.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.models.categorical.multinomial import Multinomial
from rvalid.numerics.newton import maximise
from rvalid.procedures.imputation.columns import Predictor
from rvalid.threads import captured_warnings

_DONORS = 5
_PRIOR_VARIANCE = 10.0
_LEAST_VARIANCE = 1e-11
"""A direction of the standardised predictors with less variance is aliased."""
_MATCHED_BITS = 30
"""Fitted values are matched to this many binary digits of their column's range, which is about nine decimal ones."""


class ImputationModel(Protocol):
    """`x` is a transposed matrix of predictors."""

    def best(self, x: Floats) -> Floats:
        """The mean, or the likeliest class."""

    def draw(self, x: Floats, uniform: Floats | float) -> Floats:
        """Values from the predictive distribution, given a number between 0 and 1 for each or for all."""


def regress(column: Predictor, x: Floats, y: Floats, random: np.random.Generator | None = None) -> ImputationModel:
    """With `random`, the parameters are themselves a draw, so that the imputations reflect their uncertainty."""
    if column.classes is not None:
        return _logistic(x, y, random)
    return _linear(x, y, random, column.keeps_to_range)


@dataclass(frozen=True, eq=False)
class Linear:
    """Least squares with normal errors."""

    intercept: float
    slopes: Floats
    sigma: float

    def best(self, x: Floats) -> Floats:
        return self.intercept + self.slopes @ x

    def draw(self, x: Floats, uniform: Floats | float) -> Floats:
        from scipy.special import ndtri

        return np.asarray(self.best(x) + self.sigma * ndtri(uniform))


@dataclass(frozen=True, eq=False)
class Matching:
    """Predictive mean matching: a draw is the value of one of the training rows whose fitted values are nearest."""

    line: Linear
    fitted: Floats
    donors: Floats

    def best(self, x: Floats) -> Floats:
        return np.asarray(np.clip(self.line.best(x), self.donors.min(), self.donors.max()))

    def draw(self, x: Floats, uniform: Floats | float) -> Floats:
        means = _rounded(self.line.best(x), self.donors)
        count = min(_DONORS, len(self.fitted))
        # The nearest are a run of the sorted values. It is widened to take in all that tie with its ends.
        middles = (self.fitted[:-count] + self.fitted[count:]) / 2
        first = np.searchsorted(middles, means)
        start = np.searchsorted(self.fitted, self.fitted[first], "left")
        stop = np.searchsorted(self.fitted, self.fitted[first + count - 1], "right")
        places: Ints = start + (uniform * (stop - start)).astype(int)
        return self.donors[places]


def _rounded(fitted: Floats, y: Floats) -> Floats:
    """Rows with the same predictors must tie. A matrix product's last digits vary with the row's place and the CPU."""
    step = math.ldexp(1, math.frexp(np.ptp(y))[1] - _MATCHED_BITS)
    return np.asarray(np.rint(fitted / step) * step)


def _inverse_root(cross: Floats, least: float) -> tuple[Floats, int]:
    """A matrix whose product with its transpose is the pseudo-inverse of a cross-product, and the rank.

    Both roots are unique. Eigenvectors' signs turn on rounding, and would give a seed other draws on another machine.
    """
    from scipy.linalg.lapack import dpotrf, dtrtri

    upper, failed = dpotrf(cross)
    if len(cross) and not failed and upper.diagonal().min() ** 2 > least:
        return dtrtri(upper)[0], len(cross)
    eigenvalues, vectors = np.linalg.eigh(cross)
    real = eigenvalues > least
    return vectors[:, real] / np.sqrt(eigenvalues[real]) @ vectors[:, real].T, int(real.sum())


def _linear(x: Floats, y: Floats, random: np.random.Generator | None, matching: bool) -> ImputationModel:
    n = len(y)
    centre = x.sum(axis=1) / n
    centred = x - centre[:, None]
    root, rank = _inverse_root(centred @ centred.T, _LEAST_VARIANCE * n)
    mean = float(y.sum()) / n
    slopes = root @ (root.T @ (centred @ (y - mean)))
    fitted = mean + slopes @ centred
    residuals = y - fitted
    df = max(n - 1 - rank, 1)
    sigma = math.sqrt(residuals @ residuals / (df if random is None else random.chisquare(df)))
    if random is not None:
        mean += sigma * random.normal() / math.sqrt(n)
        slopes += root @ random.normal(0, sigma, len(root))
    line = Linear(mean - float(slopes @ centre), slopes, sigma)
    if not matching:
        return line
    fitted = _rounded(fitted, y)
    order = np.lexsort((y, fitted))
    return Matching(line, fitted[order], y[order])


@dataclass(frozen=True, eq=False)
class Logistic:
    """A linear predictor for each class."""

    classes: Floats
    intercepts: Floats
    slopes: Floats

    def _links(self, x: Floats) -> Floats:
        return self.intercepts[:, None] + self.slopes @ x

    def best(self, x: Floats) -> Floats:
        return np.asarray(self.classes[self._links(x).argmax(axis=0)])

    def draw(self, x: Floats, uniform: Floats | float) -> Floats:
        from scipy.special import softmax

        limits = np.cumsum(softmax(self._links(x), axis=0), axis=0)[:-1]
        return np.asarray(self.classes[(limits < uniform).sum(axis=0)])


class _RidgeLikelihood(Multinomial):
    """The likelihood of two classes, with a normal prior on each parameter but the first, which is the intercept."""

    def deviance(self, parameters: Floats) -> float:
        return super().deviance(parameters) + float(parameters[1:] @ parameters[1:]) / _PRIOR_VARIANCE

    def derivatives(self, parameters: Floats) -> tuple[Floats, Floats]:
        score, information = super().derivatives(parameters)
        precisions = np.append(0, np.full(len(parameters) - 1, 1 / _PRIOR_VARIANCE))
        return score - precisions * parameters, information + np.diag(precisions)


def _logistic(x: Floats, y: Floats, random: np.random.Generator | None) -> ImputationModel:
    """A weak ridge keeps it finite under separation. The parameters are drawn by the Bayesian bootstrap."""
    classes, codes = np.unique(y, return_inverse=True)
    weights = np.ones(len(y)) if random is None else random.exponential(size=len(y))
    if len(classes) == 1 or len(x) == 0:
        return Logistic(classes, np.log(np.bincount(codes, weights)), np.zeros((len(classes), len(x))))
    if len(classes) == 2:  # A chain makes thousands of these fits, and scikit-learn spends most of each on its checks.
        beta = maximise(_RidgeLikelihood(np.vstack([np.ones(len(y)), x]), codes, weights, 2)).beta
        return Logistic(classes, np.array([0, beta[0]]), np.vstack([np.zeros(len(x)), beta[1:]]))
    from sklearn.linear_model import LogisticRegression

    with captured_warnings():  # They are about its own settings, and a rough fit still fills a gap.
        fit = LogisticRegression(C=_PRIOR_VARIANCE, max_iter=2000).fit(x.T, codes, weights)
    return Logistic(classes, fit.intercept_, fit.coef_)
