"""Fits on arrays. Both models are fitted to an orthonormal basis of the model matrix, so that scale does no harm.

statsmodels has both likelihoods, but takes no weights and gives NaN under separation. The tests compare with it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.models.categorical.multinomial import Multinomial
from rvalid.models.categorical.newton import Maximum, maximise
from rvalid.models.categorical.ordinal import ProportionalOdds
from rvalid.models.linear.linalg import independent, lengths, triangle

_ALIASED = 1e-11
MAX_COEFFICIENTS = 2000


@dataclass(frozen=True, eq=False)
class Solution:
    """A fit to the classes that are `present` and the columns that are `kept`, the others being aliased.

    `back` turns the parameters of the likelihood into coefficients of those columns.
    """

    likelihood: Multinomial | ProportionalOdds
    maximum: Maximum
    back: Floats
    present: Ints
    kept: Ints
    mean_weight: float

    @cached_property
    def coefficients(self) -> Floats:
        return self.back @ self.maximum.parameters

    @cached_property
    def deviance(self) -> float:
        return self.likelihood.deviance(self.maximum.parameters) * self.mean_weight

    @cached_property
    def covariance(self) -> Floats:
        """From the observed information. Weights count cases, as in R."""
        information = self.likelihood.derivatives(self.maximum.parameters)[1] * self.mean_weight
        sizes, directions = np.linalg.eigh(information)
        root = self.back @ directions / np.sqrt(np.maximum(sizes, 1e-16 * sizes.max(initial=1e-100)))
        return np.asarray(root @ root.T)


def fit_multinomial(columns: Floats, y: Ints, weights: Floats) -> Solution:
    """The coefficients run by class, then by column. Every weight must be positive."""
    present, y = np.unique(y, return_inverse=True)
    _check_size((len(present) - 1) * len(columns), len(present))
    relative = weights / weights.mean()
    kept, basis, back = _orthonormal(columns, relative)
    likelihood = Multinomial(basis, y, relative, len(present))
    back = np.kron(np.eye(len(present) - 1), back)
    return Solution(likelihood, maximise(likelihood), back, present, kept, weights.mean())


def fit_ordinal(columns: Floats, y: Ints, weights: Floats, offset: Floats) -> Solution:
    """The coefficients are the slopes, then the thresholds. `columns` has no intercept, and no weight is zero."""
    present, y = np.unique(y, return_inverse=True)
    _check_size(len(present) - 1 + len(columns), len(present))
    relative = weights / weights.mean()
    kept, basis, inverse = _orthonormal(np.vstack([np.ones(len(y)), columns]), relative)
    likelihood = ProportionalOdds(basis[1:], y, relative, len(present), offset)

    # The basis is centred, and the thresholds take up the constant that centring leaves over.
    width = len(kept) - 1
    back = np.eye(width + len(present) - 1)
    back[:width, :width] = inverse[1:, 1:]
    back[width:, :width] = -inverse[0, 1:]
    return Solution(likelihood, maximise(likelihood), back, present, kept[1:] - 1, weights.mean())


def _check_size(coefficients: int, classes: int) -> None:
    if coefficients > MAX_COEFFICIENTS:
        raise RvalidError(
            f"With {classes:,} classes the model has {coefficients:,} coefficients, and at most "
            f"{MAX_COEFFICIENTS:,} can be fitted. Merge classes, drop terms, or use random_forest."
        )


def _orthonormal(columns: Floats, weights: Floats) -> tuple[Ints, Floats, Floats]:
    """The columns that are not aliased, a basis with mean squares of 1, and the matrix from its slopes to theirs."""
    from scipy.linalg import solve_triangular

    if len(columns) == 0:
        return np.arange(0), columns, np.eye(0)
    upper = triangle(columns, weights / len(weights))
    if not np.isfinite(upper).all():
        raise RvalidError("Products of the predictors are too large to compute. Rescale them.")
    kept, upper, _ = independent(upper, lengths(upper), _ALIASED)
    return kept, solve_triangular(upper, columns[kept], trans="T"), solve_triangular(upper, np.eye(len(kept)))
