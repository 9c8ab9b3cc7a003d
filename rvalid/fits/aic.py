"""Akaike's and Schwarz's information criteria."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from rvalid.arguments import number
from rvalid.errors import RvalidError
from rvalid.fits.given_fits import Fits, able, comparable_fits, is_one, why_likelihoods_differ
from rvalid.models.base.abilities import HasLikelihood, LogLikelihood
from rvalid.models.base.model import Fit


def AIC(fit: Fits, *fits: Fit, k: float = 2) -> float | pd.DataFrame:
    """Akaike's information criterion: smaller is better. In R: ``AIC``.

    Parameters
    ----------
    fit, fits
        One fit gives a number, which is NaN for a quasi family. Several fits to the same rows and response, which may
        come in a list or a dict, give a frame of `model`, `df` and `aic`.
    k
        The penalty for each parameter.

    Examples
    --------
    >>> round(AIC(lm("mpg ~ horsepower", dataset("auto"))), 2)
    2363.32
    """
    penalty = number("k", k, 0)
    return _criterion(fit, fits, "AIC", lambda likelihood: penalty * likelihood.parameters - 2 * likelihood.value)


def BIC(fit: Fits, *fits: Fit) -> float | pd.DataFrame:
    """Schwarz's criterion, whose penalty is the log of the rows, or of a Cox model's events. In R: ``BIC``.

    Parameters
    ----------
    fit, fits
        As for `AIC`.

    Examples
    --------
    >>> auto = dataset("auto")
    >>> BIC(lm("mpg ~ weight", auto), lm("mpg ~ weight + year", auto)).round(1)
                     model  df     bic
    0         mpg ~ weight   3  2277.9
    1  mpg ~ weight + year   4  2099.0
    """
    return _criterion(fit, fits, "BIC", lambda likelihood: likelihood.bic)


def _criterion(fit: Fits, fits: tuple[Fit, ...], verb: str, measure: Callable[[LogLikelihood], float]) -> Any:
    if is_one(fit, fits):
        return float(measure(able(fit, HasLikelihood, verb).log_likelihood()))
    named = comparable_fits(fit, fits, verb)
    likelihoods = [able(each, HasLikelihood, verb).log_likelihood() for _, each in named]
    if cause := why_likelihoods_differ(named):
        raise RvalidError(cause)
    columns = {"model": [label for label, _ in named], "df": [each.parameters for each in likelihoods]}
    return pd.DataFrame(columns | {verb.lower(): [measure(each) for each in likelihoods]})
