"""Predictions from a fit."""

from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice, fraction
from rvalid.arrays import Floats, Ints
from rvalid.assess.sources import as_fit
from rvalid.errors import RvalidError, warn
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import UnseenLevelError
from rvalid.frames import as_frame
from rvalid.models.abilities import HasIntervals, HasLink, HasOutOfBag
from rvalid.models.model import Fit
from rvalid.resampling.refits import trees_of
from rvalid.responses.predicted import Predictions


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
    trained, response = as_fit(fit, "predict").trained, fit.sample.response
    linked = trained.can(HasLink)
    kinds = ("link", *response.prediction_types) if linked else response.prediction_types
    kind = kinds[0] if type is None else choice("type", type, kinds)
    if newdata is None:
        frame = fit.frame
        table, rows = _own_rows(fit)
    else:
        frame = as_frame(newdata, "newdata")
        table, rows = fit.read(frame), np.arange(len(frame))
        for message in trained.doubts(table):
            warn(message)
    if interval is not None and choice("interval", interval, ["none", "confidence", "prediction"]) != "none":
        bounded = trained.can(HasIntervals)
        if bounded is None or kind == "class":
            raise RvalidError("interval= needs the fit of an lm or a glm, and a numeric type of prediction.")
        bounds = bounded.intervals(trained.inputs(table), interval, fraction("level", level), kind == "link")
        return pd.DataFrame({name: _spread(values, rows, len(frame)) for name, values in bounds.items()}, frame.index)
    if linked and kind == "link":
        return pd.Series(_spread(linked.link(trained.inputs(table)), rows, len(frame)), frame.index, name="predicted")
    scale = fit.model.scale(response)
    if newdata is None and trained.can(HasOutOfBag) is not None:
        found, rows = trees_of(trained, fit.sample.table, scale).pooled(), fit.rows
    else:
        found = Predictions.of(trained.predict(table), scale, trained.classify(table))
    everywhere = Predictions.blank(len(frame), found.values.shape[1], scale).filled(rows, found)
    return response.presented(everywhere, kind, frame.index)


def _own_rows(fit: Fit) -> tuple[Table, Ints]:
    """The fit's own rows. One that was dropped, and has a level that no fitted row has, is left out."""
    whole = fit.sample.whole_table
    if whole.n != len(fit.frame):
        return fit.sample.table, fit.rows
    table, rows = whole, np.arange(whole.n)
    while len(rows) > len(fit.rows):
        try:
            fit.trained.final.design.variables(fit.trained.inputs(table))
            break
        except UnseenLevelError as error:
            rows = rows[~error.rows]
            table = whole.take(rows)
    return table, rows


def _spread(values: Floats, rows: Ints, n: int) -> Floats:
    full = np.full(n, np.nan)
    full[rows] = values
    return full
