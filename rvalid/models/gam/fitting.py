"""From a sample to the estimates of a gam."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.formula.design import Design, Variables
from rvalid.formula.limits import check_size
from rvalid.formula.values.columns import Table
from rvalid.models.base.notes import Note
from rvalid.models.base.sample import Sample
from rvalid.models.base.specification import Specification
from rvalid.models.gam.criteria import CRITERIA
from rvalid.models.gam.penalised import PenalisedProblem, inverse
from rvalid.models.gam.smoothing import Smoothing, choose_smoothing
from rvalid.models.gam.smooths import Smooth, learn_smooth
from rvalid.models.gam.terms import SmoothTerm
from rvalid.models.gam.uncertainty import Freedom, degrees_of_freedom, dispersion_of
from rvalid.numerics.linalg import LM_TOLERANCE, combine, independent, lengths, require_finite, triangle

_NO_DEVIANCE = 1e-3  # Classes or zero counts are fitted this closely only by coefficients on their way to infinity.
_MOST_COLUMNS = 1000  # The work grows as their cube, for each smoothing parameter.


@dataclass(frozen=True, eq=False)
class AdditivePredictor:
    """All that prediction needs beside the design. Its size does not grow with the rows, once the knots are capped.

    The columns are the design's, and then each smooth's. `beta` and `covariance` are for those that are `kept`.
    """

    smooths: tuple[Smooth, ...]
    kept: Ints
    beta: Floats
    covariance: Floats

    def columns(self, design: Design, variables: Variables, n: int) -> Floats:
        made = [design.columns(variables, n), *(each.columns(variables) for each in self.smooths if each.labels)]
        return np.vstack(made)[self.kept]

    def link(self, design: Design, table: Table) -> Floats:
        variables = design.variables(table)
        with np.errstate(all="ignore"):
            eta = combine(self.columns(design, variables, table.n), self.beta)
        return eta + design.offset_of_new(variables, table.n)


class GamEstimates(NamedTuple):
    """Among the kept columns, `positions` are each smooth's, and `information` is X'WX."""

    design: Design
    predictor: AdditivePredictor
    notes: list[Note]
    positions: dict[str, Ints]
    information: Floats
    is_penalised: Mask
    freedom: Freedom
    dispersion: float
    eta: Floats
    weights: Floats
    offset: Floats


def estimate(
    model: Specification, terms: Sequence[SmoothTerm], sample: Sample, family: Family, method: str
) -> GamEstimates:
    variables, design = model.learn(sample)
    n = sample.table.n
    weights = model.row_weights(sample)
    offset = design.offset(variables, n)
    _check_width(model, terms, design, n, int(np.count_nonzero(weights)))
    smooths, columns = _all_columns(model, terms, design, variables, n)
    positions, penalties = _penalties(smooths, len(design.names))
    used = slice(None) if weights.all() else weights > 0

    kept, to_own = _orthonormalise_unpenalised(columns, weights, penalties.sum(axis=0) > 0)
    columns = columns if len(kept) == len(columns) else columns[kept]
    y = sample.response.values
    problem = PenalisedProblem(columns[:, used], y[used], weights[used], offset[used], family, penalties[:, kept])
    with np.errstate(all="ignore"):
        smoothing = choose_smoothing(problem, CRITERIA[method])
        fit = smoothing.found.fit
        information = problem.cross_products(problem.expected_weights(fit.eta))
        unscaled = inverse(information + np.diag(smoothing.found.penalty))
        freedom = degrees_of_freedom(smoothing, information, unscaled, is_likelihood=method == "REML")
        dispersion = dispersion_of(problem, fit.eta, freedom.edf.sum())
    from_own = np.linalg.inv(to_own)
    return GamEstimates(
        design,
        AdditivePredictor(smooths, kept, to_own @ fit.beta, dispersion * to_own @ unscaled @ to_own.T),
        _notes(smoothing, [name for j, name in enumerate(design.names) if j not in kept]),
        {label: np.flatnonzero(np.isin(kept, own)) for label, own in positions.items()},
        from_own.T @ information @ from_own,
        smoothing.found.penalty > 0,
        freedom,
        dispersion,
        combine(columns, fit.beta) + offset,
        weights,
        offset,
    )


def _check_width(model: Specification, terms: Sequence[SmoothTerm], design: Design, n: int, weighed: int) -> None:
    """Refuse too many columns before any is made."""
    width = len(design.names) + sum(term.width(design, model.env) for term in terms)
    if width == 0:
        raise RvalidError("The formula has no term and no intercept, so there is nothing to fit. Use glm.")
    if width > min(weighed, _MOST_COLUMNS):
        limit = f"only {weighed:,} rows to fit them to" if width > weighed else f"the limit is {_MOST_COLUMNS:,}"
        raise RvalidError(
            f"The gam has {width:,} coefficients, and {limit}. Use fewer terms, or a smaller k as in s(x, k = 5)."
        )
    check_size(n, width)


def _all_columns(
    model: Specification, terms: Sequence[SmoothTerm], design: Design, variables: Variables, n: int
) -> tuple[tuple[Smooth, ...], Floats]:
    learned = [learn_smooth(term, variables, model.env) for term in terms]
    columns = np.vstack([design.columns(variables, n), *(own for _, own in learned)])
    return tuple(smooth for smooth, _ in learned), columns


def _penalties(smooths: Sequence[Smooth], first: int) -> tuple[dict[str, Ints], Floats]:
    """The positions of each curve's columns, and a row for each curve with its penalty there."""
    curves = [(label, smooth.penalty) for smooth in smooths for label in smooth.labels]
    penalties = np.zeros((len(curves), first + sum(len(penalty) for _, penalty in curves)))
    positions: dict[str, Ints] = {}
    for row, (label, penalty) in zip(penalties, curves, strict=True):
        if label in positions:
            raise RvalidError(f"The formula has {label} twice. Keep one of them.")
        positions[label] = first + np.arange(len(penalty))
        row[positions[label]] = penalty
        first += len(penalty)
    return positions, penalties


def _orthonormalise_unpenalised(columns: Floats, weights: Floats, is_penalised: Mask) -> tuple[Ints, Floats]:
    """Replace the unpenalised columns, in place, by an orthonormal basis on which their scale can do no harm.

    Returns the columns that are not aliased, and the matrix that turns coefficients on the new columns into their
    own. A penalty identifies its columns, so only the others can be aliased, as x is in s(x) + s(x, z).
    """
    free = np.flatnonzero(~is_penalised)
    upper = require_finite(triangle(columns[free], weights / weights.sum()))
    distinct, upper, _ = independent(upper, lengths(upper), LM_TOLERANCE)
    free = free[distinct]
    to_own = np.eye(len(columns))
    to_own[np.ix_(free, free)] = turn = np.linalg.inv(upper)
    columns[free] = turn.T @ columns[free]
    kept = np.union1d(free, np.flatnonzero(is_penalised))
    return kept, to_own[np.ix_(kept, kept)]


def _notes(smoothing: Smoothing, aliased: list[str]) -> list[Note]:
    notes = [Note("aliased", tuple(aliased))] if aliased else []
    family, fit = smoothing.found.problem.family, smoothing.found.fit
    with np.errstate(all="ignore"):
        is_at_limit = family.at_limit(family.curve.inverse(fit.eta)).any()
    if family.is_discrete and fit.deviance < _NO_DEVIANCE and is_at_limit:
        return [*notes, Note("separated")]
    if not (fit.settled and smoothing.converged):
        notes.append(Note("separated" if is_at_limit else "unconverged"))
    return notes
