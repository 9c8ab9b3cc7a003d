"""R's link functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rvalid.arrays import Floats

_EPS = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Link:
    """A link, its inverse and the inverse's slope, each kept off the boundary where R keeps it off."""

    apply: Callable[[Any], Any]
    inverse: Callable[[Any], Any]
    slope: Callable[[Any], Any]
    statsmodels: str
    has_units: bool = False
    """Whether the linear predictor changes with the units of the response."""
    folds_at_zero: bool = False
    """Whether the mean is infinite or nothing at a linear predictor of zero, so that an interval must stop there."""
    lowest_eta: float = -np.inf
    highest_mean: float = np.inf


def _special() -> Any:
    import scipy.special

    return scipy.special


def _expit(eta: Floats) -> Floats:
    odds: Floats = np.exp(eta)
    if (is_extreme := np.abs(eta) > 30).any():
        odds = np.where(is_extreme, np.where(eta < 0, _EPS, 1 / _EPS), odds)
    return odds / (1 + odds)


def _expit_slope(eta: Floats) -> Floats:
    odds = np.exp(-np.abs(eta))
    return np.where(np.abs(eta) > 30, _EPS, odds / (1 + odds) ** 2)


def _inside(mu: Floats) -> Floats:
    return np.clip(mu, _EPS, 1 - _EPS)


def _exp(eta: Floats) -> Floats:
    return np.maximum(np.exp(eta), _EPS)


LINKS = {
    "identity": Link(lambda mu: mu, lambda eta: eta, np.ones_like, "Identity", has_units=True),
    "log": Link(np.log, _exp, _exp, "Log"),
    "sqrt": Link(np.sqrt, np.square, lambda eta: 2 * eta, "Sqrt", has_units=True, folds_at_zero=True, lowest_eta=0),
    "inverse": Link(
        lambda mu: 1 / mu,
        lambda eta: 1 / eta,
        lambda eta: -1 / eta**2,
        "InversePower",
        has_units=True,
        folds_at_zero=True,
    ),
    "1/mu^2": Link(
        lambda mu: mu**-2.0,
        lambda eta: eta**-0.5,
        lambda eta: -(eta**-1.5) / 2,
        "InverseSquared",
        has_units=True,
        folds_at_zero=True,
    ),
    "logit": Link(lambda mu: np.log(mu / (1 - mu)), _expit, _expit_slope, "Logit", highest_mean=1),
    "probit": Link(
        lambda mu: _special().ndtri(mu),
        lambda eta: _inside(_special().ndtr(eta)),
        lambda eta: np.maximum(np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi), _EPS),
        "Probit",
        highest_mean=1,
    ),
    "cloglog": Link(
        lambda mu: np.log(-np.log1p(-mu)),
        lambda eta: _inside(-np.expm1(-np.exp(eta))),
        lambda eta: _exp(eta - np.exp(eta)),
        "CLogLog",
        highest_mean=1,
    ),
    "cauchit": Link(
        lambda mu: np.tan(np.pi * (mu - 0.5)),
        lambda eta: _inside(np.arctan2(1, -eta) / np.pi),
        lambda eta: np.maximum(1 / (np.pi * (1 + eta**2)), _EPS),
        "Cauchy",
        highest_mean=1,
    ),
}
