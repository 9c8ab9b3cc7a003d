"""Predictions from a fit."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from rvalid.arguments import choice, flag, fraction
from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError, warn
from rvalid.fits.conformal import conformal_bounds
from rvalid.fits.given_fits import able, as_fit
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import UnseenLevelError
from rvalid.frames import Data, as_frame
from rvalid.models.base.abilities import HasIntervals, HasLink
from rvalid.models.base.fold_results import out_of_bag_means
from rvalid.models.base.model import Fit
from rvalid.models.base.trained import Trained
from rvalid.models.base.unseen_levels import unseen_in_new_rows
from rvalid.models.base.wrappers import without_random_effects
from rvalid.resampling.final_fit import choose_run, fit_of_run
from rvalid.responses.predicted import Predictions
from rvalid.results.run import Run
from rvalid.results.validation import Validation, is_result, runs_of

_FROM_LINK = ("link", "lp", "risk")


def predict(
    fit: Fit | Validation,
    newdata: Data | None = None,
    type: str | None = None,
    *,
    interval: str | None = None,
    level: float = 0.95,
    se_fit: bool = False,
    random_effects: bool = True,
    model: Hashable = None,
) -> pd.Series | pd.DataFrame:
    """Predictions, with a row for each row of the data and NaN where a predictor is missing. In R: ``predict``.

    Parameters
    ----------
    fit
        Any fit. Or, with ``interval="prediction"``, the result of `cv`, `loocv`, `holdout` or `external` for any model
        of a number. `fit` is then from the final model, and the bounds are conformal: they come from the held-out
        errors, and assume nothing of their shape.
    newdata
        By default the data of the fit. As in R, a forest then gives its out-of-bag predictions.
    type
        ``"link"``, which is a glm's default as in R; ``"response"``, the mean or the event's probability; or
        ``"class"``, the likeliest class. A Cox model also takes R's ``"lp"``, which is ``"link"``, and ``"risk"``,
        its exponential: a hazard ratio, not a probability.
    interval, level
        ``"confidence"`` for the mean of an lm or a glm, or ``"prediction"`` for a new response of an lm. The
        result is then a frame of `fit`, `lwr` and `upr`. With several horizons each has a column for every one.
    se_fit
        Give a frame of `fit` and its standard error, `se_fit`.
    random_effects
        False predicts from a mixed model's fixed effects alone, as ``re.form = NA`` does.
    model
        For a result of several models, the name of one.

    Examples
    --------
    >>> predict(lm("mpg ~ horsepower", dataset("auto")), {"horsepower": [98]}, interval="prediction").round(2)
         fit    lwr    upr
    0  24.47  14.81  34.12
    """
    if is_result(fit) and interval == "prediction":
        if newdata is None or type not in (None, "response") or se_fit or not random_effects:
            raise RvalidError("Conformal intervals take newdata, level and model, and none of the other arguments.")
        return _conformal(
            choose_run(runs_of(fit, "predict"), model), as_frame(newdata, "newdata"), fraction("level", level)
        )
    fit = as_fit(fit, "predict")
    if model is not None:
        raise RvalidError("model= picks one model of a result. A fit has only one, so leave it out.")
    trained = fit.trained if flag("random_effects", random_effects) else _fixed_part(fit.trained)
    response = fit.sample.response
    linked = trained.can(HasLink)
    kinds = [kind for kind in ("link", *response.prediction_types) if linked or kind not in _FROM_LINK]
    if isinstance(type, str) and type in _FROM_LINK:
        able(fit, HasLink, f"type={type!r}")
    kind = kinds[0] if type is None else choice("type", type, kinds)
    kind = "link" if kind == "lp" else kind
    interval = "none" if interval is None else choice("interval", interval, ["none", "confidence", "prediction"])
    if newdata is None:
        frame = fit.frame
        table, rows = _own_rows(fit)
    else:
        frame = as_frame(newdata, "newdata")
        table = _read(fit, frame, trained)
        if interval == "prediction":
            table = _with_weights(table, fit, frame)
        rows = np.arange(len(frame))
        for message in filter(None, [*trained.check_new_rows(table), unseen_in_new_rows(fit, table).sentence()]):
            warn(message)
    if flag("se_fit", se_fit) or interval != "none":
        able(fit, HasIntervals, "se_fit=" if se_fit else "interval=")
        if table.is_forecast:
            raise RvalidError(
                "Some rows of newdata have a lag that is itself a forecast, whose error an interval would leave out. "
                "Predict fewer steps ahead, or see the errors in summary(rolling_origin(...), by='ahead')."
            )
        columns = _with_uncertainty(trained, table, kind, interval, fraction("level", level), se_fit)
        if kind == "response" and "lwr" in columns:
            columns["lwr"] = np.maximum(columns["lwr"], response.limits[0])
        spread = {name: _spread(values, rows, len(frame)) for name, values in columns.items()}
        if columns["fit"].ndim == 1:
            return pd.DataFrame(spread, frame.index)
        wide = {name: response.presented(Predictions.of(values), kind, frame.index) for name, values in spread.items()}
        return pd.concat(wide, axis=1)
    if linked and kind in _FROM_LINK:
        link = _spread(linked.link(trained.inputs(table)), rows, len(frame))
        return pd.Series(np.exp(link) if kind == "risk" else link, frame.index, name="predicted")
    scale = fit.model.scale(response)
    if newdata is None and (means := out_of_bag_means(trained, fit.sample.table)) is not None:
        found = Predictions.of(means, scale)
        rows = fit.rows
    else:
        found = Predictions.of(trained.predict(table), scale, trained.classify(table))
    everywhere = Predictions.blank(len(frame), found.values.shape[1], scale).filled(rows, found)
    return response.presented(everywhere, kind, frame.index)


def _conformal(run: Run, frame: pd.DataFrame, level: float) -> pd.DataFrame:
    fit = fit_of_run(run)
    lower, upper = conformal_bounds(run, fit, frame, level)
    return pd.DataFrame({"fit": predict(fit, frame, "response"), "lwr": lower, "upr": upper}, frame.index)


def fitted(fit: Fit) -> pd.Series | pd.DataFrame:
    """The predicted means or probabilities of the rows that were fitted. In R: ``fitted``.

    Parameters
    ----------
    fit
        Any fit. Unlike `predict`, this leaves out the rows that were dropped. As in R, a Cox model gives its
        linear predictor.

    Examples
    --------
    >>> fitted(lm("mpg ~ horsepower", dataset("auto"))).head(2).round(2).tolist()
    [19.42, 13.89]
    """
    linked = as_fit(fit, "fitted").trained.can(HasLink)
    own = linked.fitted_link() if linked else None
    if own is not None:
        return pd.Series(own, fit.frame.index[fit.rows], name="predicted")
    return predict(fit, type="response").iloc[fit.rows]


def _read(fit: Fit, frame: pd.DataFrame, trained: Trained) -> Table:
    try:
        return fit.read(frame, trained)
    except RvalidError as error:
        if (fixed := without_random_effects(trained)) is None:
            raise
        fit.read(frame, fixed)  # If this fails too, the remedy below is none.
        raise RvalidError(f"{error} To predict for no cluster in particular, pass random_effects=False.") from None


def _with_weights(table: Table, fit: Fit, frame: pd.DataFrame) -> Table:
    """The rows with their prior weights, if the model names them and the frame has what they need."""
    for part in fit.model.parts():
        if isinstance(part.weights, str):
            with suppress(RvalidError):  # The interval then says what is missing.
                table = replace(table, columns={**table.columns, **part.read_weights(frame)})
    return table


def _fixed_part(trained: Trained) -> Trained:
    fixed = without_random_effects(trained)
    if fixed is None:
        raise RvalidError("random_effects=False is for the fit of lmer or glmer. Leave it out.")
    return fixed


def _with_uncertainty(
    trained: Trained, table: Table, kind: str, interval: str, level: float, se_fit: bool
) -> dict[str, Floats]:
    bounded = trained.can(HasIntervals)
    if bounded is None or kind not in ("link", "response"):
        raise RvalidError(f"se_fit= and interval= are for type='link' or 'response', not {kind!r}.")
    inputs = trained.inputs(table)
    on_link = kind == "link"
    if interval != "none":
        columns = bounded.intervals(inputs, interval, level, on_link)
    elif on_link and (linked := trained.can(HasLink)):
        columns = {"fit": linked.link(inputs)}
    else:
        columns = {"fit": trained.predict(table)}
    if se_fit:
        columns["se_fit"] = bounded.std_errors(inputs, on_link)
    return columns


def _own_rows(fit: Fit) -> tuple[Table, Ints]:
    """The fit's own rows. One that was dropped, and has a level that no fitted row has, is left out."""
    whole = fit.sample.whole_table
    if whole.n != len(fit.frame):
        return fit.sample.table, fit.rows
    table = whole
    rows = np.arange(whole.n)
    while len(rows) > len(fit.rows):
        try:
            fit.trained.final.design.variables(fit.trained.inputs(table))
            break
        except UnseenLevelError as error:
            rows = rows[~error.rows]
            table = whole.take(rows)
    return table, rows


def _spread(values: Floats, rows: Ints, n: int) -> Floats:
    full = np.full((n, *values.shape[1:]), np.nan)
    full[rows] = values
    return full
