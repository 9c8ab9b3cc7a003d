"""A row for each prediction."""

from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice
from rvalid.arrays import Floats
from rvalid.assess.sources import SAVED_FAMILIES, helds_of, stack
from rvalid.errors import RvalidError
from rvalid.families import as_family
from rvalid.metrics.losses import unit_deviance
from rvalid.models.fits import Fit
from rvalid.models.linear.inference import RESIDUALS, residuals_of
from rvalid.models.linear.regression import TrainedRegression
from rvalid.resampling.assessment import Held
from rvalid.resampling.validation import Validation


def predictions(x: Any) -> pd.DataFrame:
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
        a run with groups, and `family` for a Gamma or inverse Gaussian model.
        `row` is the index label, or the position where labels repeat. A binary `actual` is 1
        for the event, and `predicted` is its probability.

    Examples
    --------
    >>> predictions(loocv(lm("mpg ~ horsepower"), dataset("auto"))).head(2).round(2)
                  model  rep  fold  row  actual  predicted
    0  mpg ~ horsepower    1     1    0    18.0      19.42
    1  mpg ~ horsepower    1     2    1    15.0      13.88
    """
    return stack((held.label, _columns(held)) for held in helds_of(x))


def _columns(held: Held) -> dict[str, Any]:
    outcome = held.outcome
    no_fold = pd.arrays.IntegerArray(np.zeros(len(held.row), np.int64), np.ones(len(held.row), bool))
    columns = {
        "rep": held.reps[held.part],
        "fold": no_fold if held.folds is None else held.folds[held.part],
        "row": held.labels[held.row],
        "actual": held.actual.astype(int) if outcome.levels else held.actual,
        "predicted": held.predicted,
    }
    if outcome.trials is not None:
        columns["weight"] = outcome.trials[held.row]
    if outcome.family in SAVED_FAMILIES:
        columns["family"] = outcome.family
    if held.groups is not None:
        columns["group"] = held.groups.array[held.row]
    return columns


def residuals(x: Any, type: str | None = None) -> pd.DataFrame:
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
    helds = helds_of(x)
    if isinstance(x, Fit) and isinstance(trained := x._trained.final, TrainedRegression):
        return stack([(helds[0].label, _columns(helds[0]) | {"residual": residuals_of(trained, type)})])
    kind = choice("type", type or "response", RESIDUALS)
    if (
        kind != "response"
        and not isinstance(x, Validation | Fit)
        and any(h.outcome.family == "gaussian" for h in helds)
    ):
        raise RvalidError(f"type={kind!r} needs the model's family, which this table lacks. Pass the result itself.")
    return stack((held.label, _columns(held) | {"residual": _residuals(held, kind)}) for held in helds)


def _residuals(held: Held, kind: str) -> Floats:
    y, mu, family = held.actual, held.predicted, as_family(held.outcome.family)
    if kind == "response":
        return y - mu
    if kind == "working":
        raise RvalidError("Working residuals belong to the fit of a glm. Use type='response', 'pearson' or 'deviance'.")
    held.require("probabilities" if held.outcome.kind == "binary" else "", f"type={kind!r}")
    trials = 1.0 if held.outcome.trials is None else held.outcome.trials[held.row]
    with np.errstate(all="ignore"):
        if kind == "pearson":
            return np.where(y == mu, 0, (y - mu) * np.sqrt(trials / family.variance(mu)))
        return np.asarray(np.sign(y - mu) * np.sqrt(np.maximum(trials * unit_deviance(family.base, y, mu), 0)))
