"""From training rows to the best subset of each size, and to the fit of any one of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables
from rvalid.models.base.trained import Choice
from rvalid.models.regsubsets.exhaustive import exhaustive, most_work
from rvalid.models.regsubsets.sequential import backward, forward
from rvalid.models.regsubsets.trained import TrainedSubset
from rvalid.numerics.linalg import LM_TOLERANCE, lengths, require_finite, triangle
from rvalid.text import counted

SEARCHES = {"exhaustive": exhaustive, "forward": forward, "backward": backward}

_PERFECT = 1e-24  # A residual sum of squares below this share of the total is rounding.

# An exhaustive search is limited to what takes seconds when the response is pure noise, which is the hardest case.
_ALWAYS_SEARCHABLE = 40  # Columns, if there are more rows.
_WIDEST_BOUNDED = 60  # Up to this many columns, with twice as many rows, the bounds spare nearly all the work.
_MOST_WORK_BOUNDED = 10**13
_MOST_WORK = 10**10


def with_response(design: Design, variables: Variables, y: Floats) -> Floats:
    """The design's columns, transposed, and last the response less any offset."""
    return np.vstack([design.columns(variables, len(y)), y - design.offset(variables, len(y))])


@dataclass(frozen=True, eq=False)
class ReducedRows:
    """A training set of `n` rows as a triangle, `upper`, which has the same least squares.

    `unit` is that of the columns to choose from and of the response: centred if there is an intercept, and scaled.
    """

    design: Design
    n: int
    upper: Floats
    unit: Floats
    total: float

    @classmethod
    def of(cls, design: Design, columns: Floats, weights: Floats | None) -> Self:
        """From the result of `with_response`."""
        n = columns.shape[1] if weights is None else int(np.count_nonzero(weights))
        first = int(design.terms.intercept)
        if n - first < 2:
            raise RvalidError("regsubsets has too few training rows with weight to compare any subsets.")
        upper = require_finite(triangle(columns, weights))
        centred = upper[first:, first:]
        sizes = lengths(centred)
        varies = sizes > LM_TOLERANCE * lengths(upper)[first:]
        varies[-1] = sizes[-1] > 0
        return cls(design, n, upper, centred / np.where(varies, sizes, np.inf), float(sizes[-1] ** 2))

    @property
    def df(self) -> int:
        """Of the total sum of squares."""
        return self.n - self.design.terms.intercept


def search(trainings: Sequence[ReducedRows], method: str, most: int) -> list["Subsets"]:
    """Search several training sets of one design at once, for subsets of up to `most` columns."""
    width = trainings[0].unit.shape[1] - 1
    _check_search(method, width, most, min(each.df for each in trainings))
    products = np.array([each.unit.T @ each.unit for each in trainings])
    found = SEARCHES[method](products, min(most, width, max(each.df for each in trainings) - 1))
    return [Subsets(each, own[own.any(axis=1)][: each.df - 1]) for each, own in zip(trainings, found, strict=True)]


def _check_search(method: str, width: int, most: int, df: int) -> None:
    if width == 0:
        raise RvalidError("regsubsets chooses among predictors, and the formula has none. Use lm.")
    if method == "backward" and width > df:
        raise RvalidError(
            f"Backward elimination starts from all {width:,} columns, and there are too few rows to fit them. "
            'Use method="forward".'
        )
    if method != "exhaustive" or width <= min(_ALWAYS_SEARCHABLE, df - 1):
        return
    limit = _MOST_WORK_BOUNDED if width <= min(_WIDEST_BOUNDED, df / 2) else _MOST_WORK
    if most_work(width, most) > limit:
        allowed = next(size for size in range(most) if most_work(width, size + 1) > limit)
        raise RvalidError(
            f"{width:,} columns have too many subsets of up to {min(most, width)} for an exhaustive search to finish. "
            f'Use method="forward", or a size or nvmax of at most {allowed}.'
        )


@dataclass(frozen=True, eq=False)
class Subsets:
    """`chosen` marks the columns of the best subset of each size from 1."""

    rows: ReducedRows
    chosen: Mask

    def _unexplained(self) -> Floats:
        """Each subset's share of the sum of squares, from the triangle, which keeps digits that cross-products lose."""
        from scipy.linalg.lapack import dgeqrf

        taken = np.column_stack([self.chosen, np.ones(len(self.chosen), bool)])
        left = [dgeqrf(self.rows.unit[:, own])[0][size, size] for size, own in enumerate(taken, 1)]
        return np.asarray(np.square(left))

    def _error_variance(self) -> float:
        """That of the fit with all the columns, as a share of the sum of squares."""
        from scipy.linalg import lstsq

        columns, response = self.rows.unit[:, :-1], self.rows.unit[:, -1]
        beta, _, rank, _ = lstsq(columns, response, LM_TOLERANCE, check_finite=False, lapack_driver="gelsy")
        return float(np.sum((response - columns @ beta) ** 2) / ((self.rows.df - rank) or np.nan))

    @cached_property
    def _criteria(self) -> dict[str, Floats | Ints]:
        """As leaps defines them, with a constant left out of the BIC."""
        n = self.rows.n
        sizes = np.arange(1, len(self.chosen) + 1)
        parameters = sizes + self.rows.design.terms.intercept
        shares = self._unexplained()
        with np.errstate(all="ignore"):
            return {
                "size": sizes,
                "rss": shares * self.rows.total,
                "adj_r_squared": 1 - shares * self.rows.df / (n - parameters),
                "cp": shares / self._error_variance() - n + 2 * parameters,
                "bic": n * np.log(np.maximum(shares, _PERFECT)) + parameters * np.log(n),
            }

    def fit(self, size: int | None, nvmax: int) -> TrainedSubset:
        """The subset of that size, or else the one with the least BIC among those of up to `nvmax` columns."""
        if len(self.chosen) == 0:
            raise RvalidError("regsubsets has nothing to choose from: no column varies in the training rows.")
        if size is not None and size > len(self.chosen):
            raise RvalidError(
                f"size={size} is too large: the training rows allow a subset of at most "
                f"{counted(len(self.chosen), 'column')}. Use a smaller size."
            )
        criteria = {name: values[: size or nvmax] for name, values in self._criteria.items()}
        is_free = size is None
        size = size or int(np.argmin(criteria["bic"])) + 1
        design = self.rows.design
        kept = np.flatnonzero(np.append(np.ones(int(design.terms.intercept)), self.chosen[size - 1]))
        upper = triangle(self.rows.upper.T[[*kept, -1]], None)[: len(kept)]
        beta = np.linalg.solve(upper[:, :-1], upper[:, -1])
        made = self._choice(criteria, size, kept)
        if not is_free:  # Only the columns were chosen.
            made = replace(made, chosen=" + ".join(made.kept))
        return TrainedSubset(design=design, choices=(made,), kept=kept, beta=beta)

    def _choice(self, criteria: dict[str, Floats | Ints], size: int, kept: Ints) -> Choice:
        sizes = criteria["size"].tolist()
        for_plots = {
            "candidate": [f"size={each}" for each in sizes],
            "metric": "bic",
            "estimate": criteria["bic"],
            "std_error": np.full(len(sizes), np.nan),
        }
        names, first = self.rows.design.names, int(self.rows.design.terms.intercept)
        return Choice(
            chosen=f"size={size}",
            candidates=pd.DataFrame(criteria | {"chosen": criteria["size"] == size} | for_plots),
            settings=[{"size": each} for each in sizes],
            maximize=False,
            in_sample=True,
            offered=names[first:],
            kept=tuple(names[j] for j in kept[first:]),
        )
