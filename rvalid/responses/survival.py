"""A response that is the time to an event, which for some cases is censored."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.censoring.kaplan_meier import KaplanMeier
from rvalid.censoring.risk_sets import merge_near_ties
from rvalid.errors import RvalidError, warn
from rvalid.formula.functions.memory import Memory
from rvalid.formula.functions.survival import SurvivalTimes, surv
from rvalid.formula.values.columns import to_value
from rvalid.formula.values.vectors import Factor, Numbers, Value
from rvalid.frames import column
from rvalid.responses.binary import Binary, binary_response
from rvalid.responses.numbers import predicted_numbers
from rvalid.responses.predicted import Predictions, Scale
from rvalid.responses.response import EventView, PredictionTable, Response, TrainingMean
from rvalid.text import Numerals, clip, counted, quoted


@dataclass(frozen=True, eq=False, kw_only=True)
class Survival(Response):
    """A prediction is the risk of the event by the `horizon`, and `values` are 1 where it was seen by then.

    `status` is 1 where the follow-up `time` ended in the event, however late, and 0 where it was censored.
    """

    kind = "survival"
    default_metrics = ("concordance", "auc", "brier", "oe_ratio", "calibration_slope")
    main_metric = "brier"
    figures = ("roc", "calibration", "decision_curve")
    calibration_metrics = ("oe_ratio", "calibration_slope")
    scale = "probabilities"
    has_threshold = False
    null_words = "the Kaplan–Meier risk"
    matching_advice = "Survival models must have the same horizon."

    time: Floats
    status: Floats
    horizon: float

    @property
    def events(self) -> Floats:
        return self.status if self.trials is None else self.status * self.trials

    @property
    def timing(self) -> str:
        return f"by time {self.horizon:g}"

    @property
    def horizons(self) -> tuple[float, ...]:
        return (self.horizon,)

    @property
    def prediction_types(self) -> tuple[str, ...]:
        return ("response", "lp", "risk")

    @property
    def by_horizon(self) -> Binary:
        """Whether the event was seen by the horizon, which needs censoring weights to stand for all the cases."""
        return Binary(name=self.name, values=self.values, trials=self.trials, levels=("0", "1"))

    def take(self, rows: Ints) -> Self:
        return replace(super().take(rows), time=self.time[rows], status=self.status[rows])

    def code(self, value: Value, weights: Floats | None) -> Response:
        return survival_response(self.name, value, self.horizon)

    def same_values(self, other: Response) -> bool:
        return (
            isinstance(other, Survival)
            and np.array_equal(self.status, other.status)
            and np.allclose(self.time, other.time, rtol=1e-12, atol=0)
            and bool(np.isclose(self.horizon, other.horizon, rtol=1e-12, atol=0))
        )

    def for_own_metric(self, rows: Ints) -> pd.DataFrame:
        return pd.DataFrame({"time": self.time[rows], "status": self.status[rows]})

    def null_prediction(self, training_mean: TrainingMean) -> Floats:
        """The training rows' share of events, with the censoring weights of all the rows."""
        weights = KaplanMeier(self.time, self.status, self.horizon, self.trials).censoring_weights
        with np.errstate(invalid="ignore"):
            return training_mean(weights * self.values) / training_mean(weights)

    def confusion_cells(self) -> dict[str, list[Any]]:
        raise RvalidError(
            f"confusion needs every case's class, but {clip(self.name)!r} is censored. For the sensitivity and "
            "specificity at the horizon use roc."
        )

    def event_views(self, weights: Floats, purpose: str) -> list[EventView]:
        """If follow-up ran out before the horizon nothing is known, and no row has any weight."""
        cases = weights if self.trials is None else weights * self.trials
        curve = KaplanMeier(self.time, self.status, self.horizon, cases)
        return [EventView(None, self.by_horizon, weights=curve.censoring_weights * curve.is_known[0])]

    def headline(self, threshold: float | None) -> str:
        return f"Horizon: risk of the event by time {self.horizon:g}"

    def sentence(self, threshold: float | None, scale: Scale, numerals: Numerals) -> str:
        return (
            f"Each prediction was the risk of the event by time {numerals.number(self.horizon)}. Measures at that "
            "horizon weighted each case by the inverse of its Kaplan–Meier probability of remaining uncensored. "
            "The calibration slope was censored at the horizon, and Harrell's concordance used all follow-up."
        )

    def saved_columns(self, predictions: Predictions) -> dict[str, Any]:
        status = self.status.astype(int)
        return {"actual": status, "predicted": predictions.numbers, "time": self.time, "horizon": self.horizon}

    @classmethod
    def read(cls, table: PredictionTable) -> tuple[Response, Predictions] | None:
        if not {"time", "horizon"} <= set(table.frame.columns) or table.frame["time"].isna().all():
            return None
        time = to_value(column(table.frame, "time"), "time")
        is_dated = isinstance(time, Numbers) and time.kind == "date"
        is_status = isinstance(table.actual, Factor) or np.isin(table.actual.values, (0, 1, 2)).all()
        if is_dated or not is_status:  # Forecasts also have a time and a horizon.
            return None
        if sign := _sign_of_forecasts(table, time):
            warn(
                f"Ignored 'time' and 'horizon', which look like those of forecasts: {sign}. Censored times must be "
                "numbers, with one horizon in the same units for each 'model'."
            )
            return None
        try:
            response = survival_response("Surv(time, actual)", _times_in(table, time), _horizon_in(table))
        except RvalidError as error:
            raise RvalidError(f"{error} If the table is not of censored times, drop its column 'horizon'.") from error
        predictions = Predictions.given(predicted_numbers(table.predicted), "probabilities")
        return replace(response, trials=table.trials), predictions


def survival_response(name: str, value: Value, horizon: float | None) -> Survival:
    if not isinstance(value, SurvivalTimes):
        raise RvalidError(f"The response must be written Surv(time, status), but it is {clip(name)!r}.")
    time, status = merge_near_ties(value.time), value.status
    if not status.any():
        raise RvalidError(f"{clip(name)} has no events: every time is censored. Check how the status is coded.")
    if horizon is None:
        horizon = _default_horizon(time, status)
    if horizon > value.time.max():
        raise RvalidError(
            f"The horizon of {horizon:g} is past the follow-up of {clip(name)}, which ends at {time.max():g}. "
            "Choose an earlier horizon, in the same units as the times."
        )
    happened = status * (time <= horizon)
    if not happened.any():
        raise RvalidError(
            f"No event comes by the horizon of {horizon:g}: the first of {clip(name)} is at "
            f"{time[status == 1].min():g}. Give the times and the horizon in the same units, or choose a later horizon."
        )
    return Survival(name=name, values=happened, time=time, status=status, horizon=horizon)


def _default_horizon(time: Floats, status: Floats) -> float:
    """The median time, or if no event comes by then, the median time of the events."""
    median, of_events = np.median(time), time[status == 1]
    return float(median if of_events.min() <= median else np.median(of_events))


def _sign_of_forecasts(table: PredictionTable, time: Value) -> str:
    """Why the columns `time` and `horizon` cannot be those of follow-up, or nothing."""
    if isinstance(time, Factor):
        return "" if time.suspicion else "the times are text"
    horizon = to_value(column(table.frame, "horizon").dropna().drop_duplicates(), "horizon")
    if isinstance(horizon, Factor):
        return "" if horizon.suspicion else "the horizon is text"
    if table.is_saved:
        return ""
    if len(horizon.values) > 1:
        return "the horizon varies"
    return "the horizon comes before every time" if (horizon.values < np.nanmin(time.values)).any() else ""


def _times_in(table: PredictionTable, time: Value) -> Value:
    if absent := int(time.missing().sum()):
        raise RvalidError(f"The column 'time' is missing in {counted(absent, 'row')}. Drop those rows.")
    status = _status_in(table)
    try:
        return surv(Memory({}, "", {}), time, status)
    except RvalidError as error:
        raise RvalidError(f"In Surv(time, actual): {str(error).rstrip('.')}.") from error


def _status_in(table: PredictionTable) -> Value:
    if table.event is not None:
        return Numbers(binary_response("actual", table.actual, table.event, one_class=True).values)
    if isinstance(table.actual, Factor):
        raise RvalidError(f"The status in 'actual' is {quoted(table.actual.used(), 4)}. Name the event with event=.")
    return table.actual


def _horizon_in(table: PredictionTable) -> float:
    given = table.setting("horizon")
    value = to_value(pd.Series([given]), "horizon")
    if isinstance(value, Factor) or not value.values[0] >= 0:
        raise RvalidError(
            f"The column 'horizon' must be a time in the units of 'time', not {quoted([given])}. It says by when "
            "'predicted' is the risk of the event."
        )
    return float(value.values[0])
