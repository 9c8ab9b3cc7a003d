"""Predictions from a fit."""

from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice, fraction
from rvalid.arrays import Floats
from rvalid.errors import RvalidError, warn
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import UnseenLevelError
from rvalid.frames import as_frame
from rvalid.metrics.intervals import critical
from rvalid.models.estimators import TrainedEstimator
from rvalid.models.fits import Fit
from rvalid.models.forests import Forest, out_of_bag, pool_trees
from rvalid.models.linear.inference import variance_factor, wald_df
from rvalid.models.linear.regression import TrainedRegression
from rvalid.models.model import Model
from rvalid.text import counted


def as_fit(fit: Any, verb: str) -> Fit:
    """Refuse anything but a fit, saying how to get one."""
    if not isinstance(fit, Fit):
        remedy = (
            "Give the model its data, or call .fit(data)." if isinstance(fit, Model) else "For a result use final_fit."
        )
        raise RvalidError(f"{verb} needs a fit, such as lm('y ~ x', data), not {type(fit).__name__}. {remedy}")
    return fit


def predict(
    fit: Fit, newdata: Any = None, type: str | None = None, *, interval: str | None = None, level: float = 0.95
) -> Any:
    """Predictions, with a row for each row of the data and NaN where a predictor is missing. In R: ``predict``.

    Parameters
    ----------
    fit
        Any fit.
    newdata
        By default the data of the fit. As in R, a forest then gives its out-of-bag predictions.
    type
        ``"link"``, which is a glm's default as in R; ``"response"``, the mean or the event's probability; or
        ``"class"``, the likelier of two classes.
    interval, level
        ``"confidence"`` for the mean of an lm or a glm, or ``"prediction"`` for a new response of an lm. The
        result is then a frame of `fit`, `lwr` and `upr`.

    Examples
    --------
    >>> predict(lm("mpg ~ horsepower", dataset("auto")), {"horsepower": [98]}, interval="prediction").round(2)
         fit    lwr    upr
    0  24.47  14.81  34.12
    """
    trained, outcome = as_fit(fit, "predict")._trained.final, fit._sample.outcome
    regression = trained if isinstance(trained, TrainedRegression) else None
    kinds = ["link"] * bool(regression) + ["response"] + ["prob", "class"] * bool(outcome.levels)
    kind = choice("type", type or kinds[0], kinds)
    frame = fit._frame if newdata is None else as_frame(newdata, "newdata")
    table, rows = _own_rows(fit) if newdata is None else (fit._read(frame), np.arange(len(frame)))
    if regression and newdata is not None and (doubtful := regression.count_inestimable(table)):
        warn(
            f"{counted(doubtful, 'row')} of newdata need a coefficient that is aliased, as for a combination of levels "
            "that was never seen, so the prediction there is arbitrary."
        )
    if interval not in (None, "none"):
        if regression is None or kind == "class":
            raise RvalidError("interval= needs the fit of an lm or a glm, and a numeric type of prediction.")
        bounds = _interval(regression, table, str(interval), fraction("level", level), kind == "link", newdata is None)
        return pd.DataFrame({name: _spread(values, rows, len(frame)) for name, values in bounds.items()}, frame.index)
    if regression and kind == "link":
        values = regression.link(*regression.matrix(table))
    elif newdata is None and isinstance(trained, TrainedEstimator) and isinstance(trained.model, Forest):
        values, rows = pool_trees(*out_of_bag(trained, fit._sample.table)), fit._rows
    else:
        values = trained.predict(table)
    result = pd.Series(_spread(values, rows, len(frame)), frame.index, name="predicted")
    if kind == "class":
        codes = np.where(result.isna(), -1, result >= (0 if fit.model.gives_scores else 0.5))
        return pd.Series(pd.Categorical.from_codes(codes, list(outcome.classes)), frame.index, name="predicted")
    return result


def _own_rows(fit: Fit) -> tuple[Table, Any]:
    """The fit's own rows. One that was dropped, and has a level that no fitted row has, is left out."""
    table = fit._sample.context[0] if fit._sample.context else fit._sample.table
    if table.n != len(fit._frame):
        return fit._sample.table, fit._rows
    rows = np.arange(table.n)
    while len(rows) > len(fit._rows):
        try:
            fit._trained.final.design.variables(table if len(rows) == table.n else table.take(rows))
            break
        except UnseenLevelError as error:
            rows = rows[~error.rows]
    return table if len(rows) == table.n else table.take(rows), rows


def _spread(values: Floats, rows: Any, n: int) -> Floats:
    full = np.full(n, np.nan)
    full[rows] = values
    return full


def _interval(
    trained: TrainedRegression, table: Table, interval: str, level: float, link: bool, own: bool
) -> dict[str, Floats]:
    columns, offset = trained.matrix(table)
    eta, factor = trained.link(columns, offset), variance_factor(trained, columns)
    if choice("interval", interval, ["confidence", "prediction"]) == "prediction":
        if not trained.model.distribution.is_linear:
            raise RvalidError("A prediction interval needs an lm. For the mean of a glm use interval='confidence'.")
        weights = trained.model.prior_weights(table) if own else None
        if trained.model.weights is not None and weights is None:
            warn("The fit is weighted, and the prediction interval assumes a weight of 1 for each new row.")
        with np.errstate(divide="ignore"):
            factor = factor + (1 if weights is None else 1 / weights)
    half = critical(level, wald_df(trained)) * np.sqrt(trained.dispersion * factor)
    low, high = eta - half, eta + half
    if not link and trained.model.distribution.link in ("inverse", "1/mu^2", "sqrt"):
        # These links fold over at zero, where the mean is infinite or nothing.
        low, high = np.where(eta > 0, np.maximum(low, 0), low), np.where(eta < 0, np.minimum(high, -0.0), high)
    fit, low, high = (values if link else trained.mean(values) for values in (eta, low, high))
    return {"fit": fit, "lwr": np.minimum(low, high), "upr": np.maximum(low, high)}
