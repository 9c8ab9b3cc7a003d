"""The covariance matrix of a fit's coefficients."""

import pandas as pd

from rvalid.errors import RvalidError
from rvalid.fits.given_fits import able
from rvalid.models.base.abilities import HasCoefficients, HasInference
from rvalid.models.base.model import Fit


def vcov(fit: Fit) -> pd.DataFrame:
    """The covariances of the coefficients, with their names on both sides. In R: ``vcov``.

    Parameters
    ----------
    fit
        Any fit that has standard errors. As in R, an aliased coefficient has a row and a column of NaN. Of a `gam`
        it gives the parametric coefficients, and of a mixed model the fixed effects.

    Examples
    --------
    >>> vcov(lm("mpg ~ horsepower", dataset("auto"))).round(5)
                 (Intercept)  horsepower
    (Intercept)      0.51480    -0.00434
    horsepower      -0.00434     0.00004
    """
    inference = able(fit, HasInference, "vcov")
    if reason := fit.trained.why_no_inference:
        raise RvalidError(f"vcov has no covariances to give. {reason}")
    covariance = inference.covariance()
    names = able(fit, HasCoefficients, "vcov").coefficients().index.tolist()
    return covariance.reindex(index=names, columns=names) if covariance.index.isin(names).all() else covariance
