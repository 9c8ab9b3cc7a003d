"""Fits on arrays. Both models are fitted to an orthonormal basis of the model matrix, so that scale does no harm.

statsmodels has both likelihoods, but takes no weights and gives NaN under separation. The tests compare with it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.models.categorical.multinomial import Multinomial
from rvalid.models.categorical.ordinal import ProportionalOdds
from rvalid.numerics.linalg import GLM_TOLERANCE, orthonormalise
from rvalid.numerics.newton import Maximum, maximise
from rvalid.numerics.profile_likelihood import profile_limits

_LEAST_EIGENVALUE = 1e-16  # Of the information, beside the largest. It keeps variances finite under separation.
MAX_COEFFICIENTS = 2000


@dataclass(frozen=True, eq=False)
class CategoricalSolution:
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
        return self.back @ self.maximum.beta

    @cached_property
    def deviance(self) -> float:
        return self.likelihood.deviance(self.maximum.beta) * self.mean_weight

    @cached_property
    def covariance(self) -> Floats:
        """From the observed information. Weights count cases, as in R."""
        information = self.likelihood.derivatives(self.maximum.beta)[1] * self.mean_weight
        sizes, directions = np.linalg.eigh(information)
        root = (
            self.back
            @ directions
            / np.sqrt(np.maximum(sizes, _LEAST_EIGENVALUE * sizes.max(initial=np.finfo(float).tiny ** 0.5)))
        )
        return np.asarray(root @ root.T)

    def slope_limits(self, j: int, cutoff: float) -> tuple[float, float]:
        """The profile likelihood interval for a slope of a proportional-odds model."""
        from scipy.linalg import null_space

        likelihood = self.likelihood
        assert isinstance(likelihood, ProportionalOdds)
        # The slope is this combination of the basis's own. The directions at right angles to it stay free.
        combination = self.back[j, : len(likelihood.columns)]
        column = combination @ likelihood.columns / (combination @ combination)
        free = null_space(combination[None]).T
        others = replace(likelihood, columns=free @ likelihood.columns)
        slopes, thresholds = np.split(self.maximum.beta, [len(combination)])
        start = np.append(free @ slopes, thresholds) if self.maximum.status == "converged" else None

        def rise(value: float) -> float:
            fixed = replace(others, offset=likelihood.offset + value * column)
            return fixed.deviance(maximise(fixed, start).beta) * self.mean_weight - self.deviance

        # Under separation the standard error is vast, and a step of that size would overflow.
        estimate = self.coefficients[j]
        half_width = min(cutoff * np.sqrt(self.covariance[j, j]), 10 / np.ptp(column) + abs(estimate))
        return profile_limits(rise, estimate, cutoff, half_width)


def fit_multinomial(columns: Floats, y: Ints, weights: Floats) -> CategoricalSolution:
    """The coefficients run by class, then by column. Every weight must be positive."""
    present, y = np.unique(y, return_inverse=True)
    _check_size((len(present) - 1) * len(columns), len(present))
    relative = weights / weights.mean()
    qr = orthonormalise(columns, relative / len(y), GLM_TOLERANCE)
    likelihood = Multinomial(qr.basis(columns), y, relative, len(present))
    back = np.kron(np.eye(len(present) - 1), qr.back[qr.kept])
    return CategoricalSolution(likelihood, maximise(likelihood), back, present, qr.kept, weights.mean())


def fit_ordinal(columns: Floats, y: Ints, weights: Floats, offset: Floats) -> CategoricalSolution:
    """The coefficients are the slopes, then the thresholds. `columns` has no intercept, and no weight is zero."""
    present, y = np.unique(y, return_inverse=True)
    _check_size(len(present) - 1 + len(columns), len(present))
    relative = weights / weights.mean()
    columns = np.vstack([np.ones(len(y)), columns])
    qr = orthonormalise(columns, relative / len(y), GLM_TOLERANCE)
    kept, inverse = qr.kept, qr.back[qr.kept]
    likelihood = ProportionalOdds(qr.basis(columns)[1:], y, relative, len(present), offset)

    # The basis is centred, and the thresholds take up the constant that centring leaves over.
    width = len(kept) - 1
    back = np.eye(width + len(present) - 1)
    back[:width, :width] = inverse[1:, 1:]
    back[width:, :width] = -inverse[0, 1:]
    return CategoricalSolution(likelihood, maximise(likelihood), back, present, kept[1:] - 1, weights.mean())


def _check_size(coefficients: int, classes: int) -> None:
    if coefficients > MAX_COEFFICIENTS:
        raise RvalidError(
            f"With {classes:,} classes the model has {coefficients:,} coefficients, and at most "
            f"{MAX_COEFFICIENTS:,} can be fitted. Merge classes, drop terms, or use random_forest."
        )
