"""The random effects of a mixed model."""

import pandas as pd

from rvalid.fits.given_fits import able
from rvalid.models.base.abilities import HasRandomEffects
from rvalid.models.base.model import Fit


def ranef(fit: Fit) -> pd.DataFrame:
    """Each cluster's random effects, as conditional modes. In R: ``as.data.frame(lme4::ranef(fit))``.

    Parameters
    ----------
    fit
        The fit of `lmer` or `glmer`.

    Returns
    -------
    DataFrame
        `group`, `level`, `term`, `estimate`, and `std_error`, the conditional standard deviation.

    Examples
    --------
    >>> ranef(lmer("mpg ~ weight + (1 | year)", dataset("auto"))).head(2).round(2)
      group level         term  estimate  std_error
    0  year    70  (Intercept)     -3.25       0.58
    1  year    71  (Intercept)     -2.05       0.60
    """
    return able(fit, HasRandomEffects, "ranef", "lmer or glmer").modes()
