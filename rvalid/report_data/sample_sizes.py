"""The rows and events of a sample, and the number of parameters against which they are judged."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rvalid.figure_data.contrasts import members_of
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import HasCoefficients, HasImputedFits
from rvalid.models.base.model import Fit
from rvalid.models.base.smooth_terms import HasSmooths
from rvalid.models.base.trained import Trained
from rvalid.responses.response import Response


class SampleSize(NamedTuple):
    """`cases` differs from `rows` for binomial trials."""

    rows: int
    cases: int
    events: int | None


def size_of(response: Response) -> SampleSize:
    cases = len(response) if response.trials is None else round(response.trials.sum())
    return SampleSize(len(response), cases, None if response.events is None else round(response.events.sum()))


def limiting_size(response: Response) -> tuple[int, str]:
    """What limits the parameters that a sample can support, as a count and its name."""
    size = size_of(response)
    if size.events is not None:
        others = size.cases - size.events
        return (others, "non-events") if others < size.events and not response.follow_up else (size.events, "events")
    if response.has_several_classes:
        counts = np.bincount(response.values.astype(int), response.trials)
        return round(counts[counts > 0].min()), "cases of the rarest class"
    return size.rows, "rows"


def candidate_parameters(fit: Fit) -> int:
    """The coefficients of the largest formula that training could have chosen, without intercepts.

    It is 0 for a model that has no coefficients or that builds on another fit.
    """
    final = members_of(fit.trained)[0]
    linear = final.can(HasCoefficients)
    if linear is None or fit.model.earlier_fits() or fit.model.traits.is_fixed or fit.sample.table.n == 0:
        return 0
    table = _completed(fit.trained, fit.sample.table)
    if smoothed := final.can(HasSmooths):
        return len(smoothed.basis(table)[1]) - final.design.terms.intercept
    sample = replace(fit.sample, table=table, context=None)
    designs = [final.design, *(part.learn(sample)[1] for part in fit.model.parts() if fit.trained.choices)]
    estimates = linear.coefficients()
    equations = len(estimates.index.unique(0)) if estimates.index.nlevels > 1 else 1
    return equations * max(sum(design.widths) for design in designs)


def _completed(trained: Trained, table: Table) -> Table:
    """The rows as the model within any wrappers gets them, in the first of any imputations."""
    pooled = trained.final.can(HasImputedFits)
    rows = trained.inputs(table)
    return _completed(pooled.fits[0], rows) if pooled else rows
