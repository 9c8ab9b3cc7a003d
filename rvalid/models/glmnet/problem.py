"""What an elastic net is fitted to. A problem is the data, and its loss is what the solver minimises.

The fits to several sets of training rows are made together, which spreads the cost of each numpy call over them. So
most arrays of a loss have a row for each fit.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError

T = TypeVar("T")

# Past these limits a batch gains no speed, and only takes memory.
_MOST_FITS_IN_BATCH = 16
_MOST_CELLS_IN_BATCH = 250_000


class InnerFold(NamedTuple):
    train: Ints
    test: Ints


class CannotFitError(RvalidError):
    """One set of training rows has nothing to fit. `fit` is its position in the batch."""

    def __init__(self, message: str, fit: int = 0) -> None:
        super().__init__(message)
        self.fit = fit


class Point(NamedTuple):
    """Standardised coefficients of the working columns, and what follows from them.

    `descent` is minus the gradient of the loss, and `residuals` are minus its gradient in the linear predictor `eta`.
    """

    beta: Floats
    intercept: Floats
    eta: Floats
    residuals: Floats
    descent: Floats
    intercept_descent: Floats


class Loss(ABC):
    """Half the mean deviance of each set of training rows, as a function of its standardised coefficients.

    Of very many columns it works only on those that it has admitted, in the order of their admission.
    """

    sizes: Ints
    """The number of training rows."""
    centre: Floats
    spread: Floats
    """With divisor n. It is infinite for a constant column, which standardises that to 0."""
    residual_spread: Floats
    """That of the null model, which is the unit of the gradient."""
    null: Point
    is_quadratic: bool
    hessians: Floats | None = None
    """Each fit's whole Hessian, if there are so few columns that it is worth having."""

    @abstractmethod
    def at(self, beta: Floats, intercept: Floats) -> Point: ...

    @abstractmethod
    def deviance(self, point: Point) -> Floats:
        """The weighted mean over the training rows."""

    def second_derivatives(self, fit: int, rows: Ints, columns: Ints) -> Floats:
        """A block of one fit's Hessian, where it was last refreshed, with the intercept profiled out."""
        assert self.hessians is not None
        return np.asarray(self.hessians[fit].take(columns, axis=0).take(rows, axis=1).T)

    @abstractmethod
    def refresh(self, fits: Ints, point: Point) -> None:
        """Take the second derivatives of these fits at this point from now on."""

    def profiled_descent(self, point: Point) -> Floats:
        """What `descent` would be after Newton's step for the intercept alone."""
        return point.descent

    def wide_solver(self, fit: int, columns: Ints, ridge: float) -> Callable[[Floats], Floats] | None:
        """A way to solve (Hessian + ridge) x = b that is quicker than Cholesky's, if there is one."""
        return None

    def intercept_step(self, point: Point, step: Floats) -> Floats:
        """Newton's step for the intercept, given that for the slopes."""
        return np.zeros(len(step))

    def steepest_descent(self, point: Point) -> Floats:
        """The largest size of `descent` among all the columns."""
        return np.asarray(np.abs(point.descent).max(axis=1, initial=0))

    def admit(self, point: Point, thresholds: Floats) -> Point | None:
        """Work also on the columns whose descent passes a fit's threshold. If there are any, the point with them."""
        return None

    def in_own_units(self, intercepts: Floats, betas: Sequence[Floats]) -> tuple[Floats, Floats]:
        """At each of some penalties, every fit's intercept and slopes for columns that are not standardised."""
        slopes = self._slopes(betas)
        return intercepts - np.einsum("pkj,kj->pk", slopes, self.centre), slopes

    def _slopes(self, betas: Sequence[Floats]) -> Floats:
        return np.asarray(np.array(betas) / self.spread)


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(ABC):
    """`columns` is the model matrix, transposed and without its intercept. Arrays have the rows on their last axis."""

    columns: Floats
    weights: Floats
    offset: Floats
    intercept: bool

    @property
    def all_rows(self) -> Ints:
        return np.arange(len(self.weights))

    def with_weight(self) -> Self:
        """The problem without its rows of zero weight, which is the one that can be solved."""
        if self.weights.all():
            return self
        arrays: dict[str, Any] = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        kept: dict[str, Any] = {name: value.compress(self.weights > 0, axis=-1) for name, value in arrays.items()}
        return replace(self, **kept)

    @property
    def metric(self) -> str:
        """The name of what `held_out_deviance` measures."""
        return "deviance"

    @abstractmethod
    def loss(self, training: Sequence[Ints]) -> Loss: ...

    def losses(self, folds: Sequence[InnerFold]) -> Iterator[Loss]:
        """Batches that cover all the rows and then each fold's training rows, in order."""
        return map(self.loss, batches([self.all_rows, *(fold.train for fold in folds)], len(self.weights)))

    @abstractmethod
    def has_stalled(self, explained: Sequence[Floats]) -> Mask:
        """R's rule for ending a path, from the shares of deviance that each fit explained at the penalties so far."""

    @abstractmethod
    def held_out_deviance(self, fold: InnerFold, links: Callable[[Ints], Floats], folds: int) -> tuple[Floats, Floats]:
        """What one of so many folds adds to R's mean: deviances with a row for each penalty, and their weights.

        `links` gives the linear predictors of any rows at each penalty, from the fit without that fold.
        """

    @abstractmethod
    def is_separated(self, eta: Floats) -> bool:
        """Whether a linear predictor is so extreme that its coefficients were on their way to infinity."""


def batches(items: list[T], cells: int) -> list[list[T]]:
    """The fits in batches of about equal size, when each needs arrays of this many cells."""
    most = min(max(_MOST_CELLS_IN_BATCH // cells, 1), _MOST_FITS_IN_BATCH)
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return [items[start : start + size] for start in range(0, len(items), size)]
