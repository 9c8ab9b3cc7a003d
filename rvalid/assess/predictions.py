"""A row for each prediction."""

from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.models.base.abilities import HasResiduals
from rvalid.models.base.model import Fit
from rvalid.results.held_out import HeldOut
from rvalid.results.saved_tables import columns_for_reading
from rvalid.results.sources import Source, held_out_of
from rvalid.results.stacking import stack
from rvalid.results.validation import Validation


def predictions(x: Source) -> pd.DataFrame:
    """The held-out predictions. In R: ``tune::collect_predictions``.

    This is the table to save: every verb reads it back, whole or filtered.

    Parameters
    ----------
    x
        A result, a fit (for in-sample predictions), or a frame with `actual` and `predicted`.

    Returns
    -------
    DataFrame
        `model`, `rep`, `fold`, `row`, `actual` and `predicted`, with `weight` for binomial trials, `group` for
        a run with groups, `sampling_weight` for one with those, and `family` for a Gamma or inverse Gaussian model.
        `row` is the index label, or the position where labels repeat. A binary `actual` is 1 for the event, and
        `predicted` is its probability. Columns that start with ``rvalid_`` hold what else is needed to read the
        table back, such as the names of the classes or the run's threshold: keep them.

    Examples
    --------
    >>> predictions(loocv(lm("mpg ~ horsepower"), dataset("auto"))).head(2).round(2)
                  model  rep  fold  row  actual  predicted
    0  mpg ~ horsepower    1     1    0    18.0      19.42
    1  mpg ~ horsepower    1     2    1    15.0      13.88
    """
    return stack((each.label, _columns(each)) for each in held_out_of(x, to_score=False))


def _columns(held_out: HeldOut, **more: Floats) -> dict[str, Any]:
    row, part = held_out.row, held_out.part
    response = held_out.response.take(row)
    no_fold = pd.arrays.IntegerArray(np.zeros(len(row), np.int64), np.ones(len(row), bool))
    columns = {
        "rep": held_out.reps[part],
        "fold": no_fold if held_out.folds is None else held_out.folds[part],
        "row": held_out.labels[row],
        **response.saved_columns(held_out.predictions),
    }
    if response.trials is not None:
        columns["weight"] = response.trials
    if held_out.groups is not None:
        columns["group"] = held_out.groups.array[row]
    columns |= more
    if held_out.sampling_weights is not None:
        columns["sampling_weight"] = held_out.sampling_weights[row]
    return columns | columns_for_reading(held_out, columns)


def residuals(x: Source, type: str | None = None) -> pd.DataFrame:
    """The predictions, with a `residual` column. In R: ``residuals``.

    Parameters
    ----------
    x
        A result, a fit, or a frame with `actual` and `predicted`.
    type
        ``"response"`` (actual − predicted), ``"pearson"`` or ``"deviance"``, and for a fit ``"working"``. The
        default is ``"response"``, except for the fit of a glm, where it is R's ``"deviance"``.

    Examples
    --------
    >>> residuals(loocv(lm("mpg ~ horsepower"), dataset("auto"))).residual.head(2).round(2).tolist()
    [-1.42, 1.12]
    """
    by_model = held_out_of(x, to_score=False)
    if isinstance(x, Fit) and (own := x.trained.can(HasResiduals)):
        values = own.residuals(own.usual_residual if type is None else type)
        return stack([(x.model.label, _columns(by_model[0], residual=values))])
    kind = "response" if type is None else choice("type", type, ["deviance", "pearson", "working", "response"])
    knows_family = isinstance(x, Validation | Fit) or all(each.response.family.has_own_deviance for each in by_model)
    if kind != "response" and not knows_family:
        raise RvalidError(f"type={kind!r} needs the model's family, which this table lacks. Pass the result itself.")
    return stack((each.label, _columns(each, residual=_residuals(each, kind))) for each in by_model)


def _residuals(held_out: HeldOut, kind: str) -> Floats:
    if kind == "working":
        raise RvalidError("Working residuals belong to the fit of a glm. Use type='response', 'pearson' or 'deviance'.")
    if kind != "response" and held_out.response.scale == "probabilities":
        held_out.require_probabilities(f"type={kind!r}")
    return held_out.response.take(held_out.row).residuals(held_out.predicted, kind)
