"""The rows that a model was developed on and those that it was validated on, with their gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Ints, Mask
from rvalid.formula.syntax import names_in
from rvalid.formula.values.columns import to_value
from rvalid.formula.values.vectors import Value
from rvalid.models.base.model import Model
from rvalid.models.base.sample import Sample
from rvalid.procedures.base_models import base_models
from rvalid.resampling.final_fit import fit_of_run
from rvalid.responses.response import Response
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run

_NO_ROWS = np.empty(0, np.intp)


@dataclass(frozen=True, eq=False, kw_only=True)
class Cohort:
    """The positions `rows` of `frame`, which the models named by `labels` used. They could not use `dropped`.

    `responses` has each model's response in those rows. `outcomes` and `predictors` are columns of the frame.
    """

    labels: tuple[Any, ...]
    responses: tuple[Response, ...]
    frame: pd.DataFrame
    rows: Ints
    dropped: Ints
    outcomes: tuple[str, ...] = ()
    predictors: tuple[str, ...] = ()
    imputes: bool = False
    """Whether gaps in the predictors were filled, and not left to the model itself."""
    has_lags: bool = False
    is_part: bool = False
    """Whether the rows are one side of a split, before which the others were dropped."""

    @cached_property
    def _missing(self) -> dict[str, Mask]:
        return {name: self.column(name).missing() for name in (*self.outcomes, *self.predictors)}

    def column(self, name: str) -> Value:
        return to_value(self.frame[name], name)

    def gaps(self, rows: Ints) -> dict[str, int]:
        """The number of those rows that lack each variable, for the variables that some lack, commonest first."""
        counts = {name: int(missing[rows].sum()) for name, missing in self._missing.items()}
        return {name: counts[name] for name in sorted(counts, key=lambda name: -counts[name]) if counts[name]}

    def incomplete(self, rows: Ints) -> int:
        """How many of those rows lack any variable."""
        return int(np.any([missing[rows] for missing in self._missing.values()], axis=0).sum())


def development_cohorts(runs: Sequence[Run]) -> list[Cohort]:
    """One for each set of training rows. A published model has none."""
    cohorts = []
    for run in runs:
        if run.scheme.trains:
            frame, usable = run.frame, run.rows
            training, sample = run.training()
            rows = usable[training]
        else:
            fit = fit_of_run(run)
            frame, usable, rows, sample = fit.frame, fit.rows, fit.rows, fit.sample
        if len(rows):
            dropped = _others(frame, usable, run.model.parts()[0].selected(frame))
            cohorts.append(replace(_cohort(run, sample, frame, rows, dropped), is_part=len(rows) < len(usable)))
    return merged(cohorts)


def validation_cohort(runs: Sequence[Run]) -> Cohort:
    """The test rows of a scheme that scores one fit. Rows dropped before a table was split count as development's."""
    cohorts = []
    for run in runs:
        tested = np.unique(run.splits.test)
        dropped = _NO_ROWS if run.target is None else _others(run.test_frame, run.test_rows, None)
        sample = replace(run.tested, response=run.tested.response.take(tested))
        cohorts.append(_cohort(run, sample, run.test_frame, run.test_rows[tested], dropped))
    (cohort,) = merged(cohorts)
    return cohort


def supplied_cohort(scored: Sequence[HeldOut]) -> Cohort:
    """The rows behind a table of predictions, of which only the response is known."""
    responses = tuple(each.response.take(np.unique(each.row)) for each in scored)
    labels, rows = tuple(each.label for each in scored), np.arange(len(responses[0]))
    return Cohort(labels=labels, responses=responses, frame=pd.DataFrame(index=rows), rows=rows, dropped=_NO_ROWS)


def _others(frame: pd.DataFrame, rows: Ints, in_subset: Mask | None) -> Ints:
    return np.setdiff1d(np.arange(len(frame)) if in_subset is None else np.flatnonzero(in_subset), rows)


def _cohort(run: Run, sample: Sample, frame: pd.DataFrame, rows: Ints, dropped: Ints) -> Cohort:
    header, parts = run.sample.table.header, run.model.parts()
    response = parts[0].terms(header).response
    assert response is not None
    outcomes = [name for name in names_in(response) if name in frame.columns]
    # A fit that selected its terms reads only those columns from new rows.
    nodes = (node for part in parts for node in part.variables(header).values())
    read = [node for node in nodes if any(name in sample.table.columns for name in names_in(node))]
    names = dict.fromkeys(name for node in read for name in names_in(node, within_lags=True))
    return Cohort(
        labels=(run.label,),
        responses=(sample.response,),
        frame=frame,
        rows=rows,
        dropped=dropped,
        outcomes=tuple(outcomes),
        predictors=tuple(name for name in names if name in frame.columns and name not in outcomes),
        imputes=_accepts_gaps(run.model) and not any(map(_accepts_gaps, base_models(run.model))),
        has_lags=sample.table.has_lags,
    )


def _accepts_gaps(model: Model) -> bool:
    return all(part.accepts_gaps for part in model.parts())


def merged(cohorts: Sequence[Cohort]) -> list[Cohort]:
    """Models that used the same rows share a cohort."""
    found: list[Cohort] = []
    for cohort in cohorts:
        place = next((i for i, other in enumerate(found) if _have_same_rows(cohort, other)), None)
        if place is None:
            found.append(cohort)
        else:
            found[place] = _joined(found[place], cohort)
    return found


def _have_same_rows(first: Cohort, second: Cohort) -> bool:
    if not (np.array_equal(first.rows, second.rows) and np.array_equal(first.dropped, second.dropped)):
        return False
    if first.frame is second.frame:
        return True
    names = dict.fromkeys([*first.outcomes, *first.predictors, *second.outcomes, *second.predictors])
    shared = [name for name in names if name in first.frame.columns and name in second.frame.columns]
    return bool(shared) and first.frame[shared].equals(second.frame[shared])


def _joined(first: Cohort, second: Cohort) -> Cohort:
    """The same rows, with the models and variables of both."""
    outcomes = [name for name in dict.fromkeys(first.outcomes + second.outcomes) if name in first.frame.columns]
    predictors = [name for name in dict.fromkeys(first.predictors + second.predictors) if name in first.frame.columns]
    with_gaps = [each for each in (first, second) if each.incomplete(each.rows)]
    return replace(
        first,
        labels=tuple(dict.fromkeys(first.labels + second.labels)),
        responses=first.responses + second.responses,
        outcomes=tuple(outcomes),
        predictors=tuple(name for name in predictors if name not in outcomes),
        imputes=all(each.imputes for each in with_gaps),
        has_lags=first.has_lags or second.has_lags,
    )
