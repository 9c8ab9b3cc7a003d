"""What the covariance of a fit's coefficients says of its terms."""

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Mask
from rvalid.errors import RvalidError, warn
from rvalid.fits.given_fits import able
from rvalid.formula.design import Design
from rvalid.models.base.abilities import HasCoefficients, HasInference
from rvalid.models.base.model import Fit
from rvalid.models.base.term_tests import HasTerms, HasVariances
from rvalid.text import quoted


def _columns_by_term(design: Design) -> dict[str, list[str]]:
    return {term: [design.names[j] for j in positions] for term, positions in design.term_positions().items()}


def in_sequence(fit: Fit) -> pd.DataFrame:
    """lme4's table: the F statistic of each fixed term after those before it, at the fitted variances."""
    covariance = able(fit, HasVariances, "anova").conditional_covariance()
    estimates = able(fit, HasCoefficients, "anova").coefficients()[covariance.index]
    errors = np.sqrt(np.diag(covariance))
    upper = np.linalg.cholesky(np.linalg.inv(_correlation(covariance))).T
    squares = pd.Series((upper @ (estimates.to_numpy() / errors)) ** 2, covariance.index)
    variance = able(fit, HasInference, "anova").glance().get("sigma", 1.0) ** 2
    rows = []
    for term, names in _columns_by_term(able(fit, HasTerms, "anova").design).items():
        if len(own := squares.reindex(names).dropna()):
            rows.append((term, len(own), own.sum() * variance, own.mean() * variance, own.mean(), np.nan))
    table = pd.DataFrame(rows, columns=["term", "df", "sum_sq", "mean_sq", "statistic", "p_value"])
    table.attrs["notes"] = ["The F statistics of a mixed model have no exact distribution, and so no p-values."]
    return table


def _correlation(covariance: pd.DataFrame) -> Floats:
    errors = np.sqrt(np.diag(covariance))
    return np.asarray(covariance.to_numpy() / errors / errors[:, None])


def vif(fit: Fit) -> pd.DataFrame:
    """How many times each term's variance is inflated by its overlap with the others. In R: ``car::vif``.

    A term of several columns gets Fox and Monette's generalised factor. To compare terms of different `df`, use
    ``vif ** (1 / df)``.

    Parameters
    ----------
    fit
        A fit with two or more terms, and no aliased column.

    Examples
    --------
    >>> vif(lm("mpg ~ weight + horsepower + factor(origin)", dataset("auto"))).round(2)
                 term   vif  df
    0          weight  4.86   1
    1      horsepower  4.04   1
    2  factor(origin)  1.61   2
    """
    design = able(fit, HasTerms, "vif").design
    covariance = able(fit, HasInference, "vif").covariance()
    by_term = _columns_by_term(design)
    names = [name for own in by_term.values() for name in own]
    if len(by_term) < 2:
        raise RvalidError("vif measures the overlap between terms, so it needs a model with two or more.")
    if not covariance.index.is_unique or covariance.index.intersection(names).empty:
        raise RvalidError(f"vif needs one coefficient for each column, which {fit.model!r} does not have.")
    if aliased := [name for name in names if name not in covariance.index]:
        raise RvalidError(f"Other columns determine {quoted(aliased)}, so the inflation is infinite. Drop a term.")
    if not design.terms.intercept:
        warn("The model has no intercept, so these factors also count the columns' overlap through their means.")
    correlation = _correlation(covariance.loc[names, names])

    def log_volume(kept: Mask) -> float:
        return float(np.linalg.slogdet(correlation[np.ix_(kept, kept)]).logabsdet)

    whole = log_volume(np.ones(len(names), bool))
    inside = [np.isin(names, own) for own in by_term.values()]
    factors = [np.exp(log_volume(own) + log_volume(~own) - whole) for own in inside]
    return pd.DataFrame({"term": list(by_term), "vif": factors, "df": [len(own) for own in by_term.values()]})
