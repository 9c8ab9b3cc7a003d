"""A response that is the time to an event, which for some cases is censored, and for some ruled out by another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.censoring.events import Events, SubdistributionEvents
from rvalid.censoring.kaplan_meier import KaplanMeier
from rvalid.censoring.risk_sets import CENSORED, COMPETING, EVENT, RiskSets, merge_near_ties
from rvalid.errors import RvalidError
from rvalid.formula.functions.survival import SurvivalTimes
from rvalid.formula.values.vectors import Value
from rvalid.responses.binary import Binary
from rvalid.responses.follow_up import (
    Horizons,
    checked_horizons,
    event_and_states,
    horizon_in_table,
    times_in_table,
)
from rvalid.responses.numbers import predicted_numbers
from rvalid.responses.predicted import Predictions, Scale
from rvalid.responses.response import EventView, PredictionTable, Response, TrainingMean
from rvalid.text import Numerals, clip, listing, quoted

_SAME_TIME = 1e-12
"""The relative difference that writing a time to a file and reading it back may make."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Survival(Response):
    """A prediction is the risk of the event by each of the `horizons`. `values` are 1 where it was seen by the last.

    A row's follow-up ended at `times[rank]`: ranks spare the metrics from sorting the times again. Its `status` is 0
    for censoring and 1 for the event, however late. With competing risks it is a position in `states` instead, of
    which the first is censoring and the one at `event_code` is the event.
    """

    kind = "survival"
    default_metrics: ClassVar[tuple[str, ...]] = ("concordance", "auc", "brier", "oe_ratio", "calibration_slope")
    main_metric = "brier"
    figures: ClassVar[tuple[str, ...]] = ("roc", "calibration", "decision_curve")
    calibration_metrics: ClassVar[tuple[str, ...]] = ("oe_ratio", "calibration_slope")
    scale = "probabilities"
    has_threshold = False
    null_words = "the observed risk"
    matching_advice = "Survival models must have the same horizon and event."

    times: Floats
    rank: Ints
    status: Floats
    horizons: tuple[float, ...]
    states: tuple[str, ...] = ()
    event_code: int = 1
    named_event: Any = None
    """The argument `event`, if one was given."""
    merged: str = ""
    """The outcomes that the formula lumped together as censoring, as in "cause 0 and 2"."""

    @cached_property
    def time(self) -> Floats:
        return self.times[self.rank]

    @cached_property
    def outcome(self) -> Floats:
        """CENSORED, EVENT or COMPETING."""
        if not self.states:
            return self.status
        return np.select([self.status == 0, self.status == self.event_code], [CENSORED, EVENT], COMPETING).astype(float)

    @property
    def horizon(self) -> float:
        """The only one. Several are scored apart."""
        (only,) = self.horizons
        return only

    @property
    def width(self) -> int:
        return max(len(self.horizons), 1)

    @property
    def follow_up(self) -> tuple[Floats, Floats, tuple[float, ...]]:
        return self.time, self.outcome, self.horizons

    @property
    def keys(self) -> Mapping[str, Any]:
        return {"horizon": self.horizon} if len(self.horizons) == 1 else {}

    @property
    def events(self) -> Floats:
        had_event: Floats = 1.0 * (self.outcome == EVENT)
        return had_event if self.trials is None else had_event * self.trials

    @property
    def timing(self) -> str:
        return _by_times(self.horizons, Numerals("."))

    @property
    def prediction_types(self) -> tuple[str, ...]:
        return ("response", "lp", "risk")

    @property
    def by_horizon(self) -> Binary:
        """Whether the event was seen by the horizon, which needs censoring weights to stand for all the cases."""
        return Binary(name=self.name, values=self.values, trials=self.trials, levels=("0", "1"))

    def take(self, rows: Ints) -> Self:
        return replace(super().take(rows), rank=self.rank[rows], status=self.status[rows])

    def scored_apart(self) -> list[tuple[Mapping[str, Any], Response, int]]:
        if self.width == 1:
            return []
        return [({"horizon": horizon}, self._at(horizon), i) for i, horizon in enumerate(self.horizons)]

    def _at(self, horizon: float) -> Self:
        return replace(self, horizons=(horizon,), values=self.values * (self.time <= horizon))

    def code(self, value: Value, weights: Floats | None) -> Response:
        coded = survival_response(self.name, value, self.horizons, self.named_event, type(self))
        return replace(coded, merged=self.merged or coded.merged)

    def same_values(self, other: Response) -> bool:
        return (
            isinstance(other, Survival)
            and np.array_equal(self.outcome, other.outcome)
            and np.allclose(self.time, other.time, rtol=_SAME_TIME, atol=0)
            and self.width == other.width
            and np.allclose(self.horizons, other.horizons, rtol=_SAME_TIME, atol=0)
        )

    def for_own_metric(self, rows: Ints) -> pd.DataFrame:
        return pd.DataFrame({"time": self.time[rows], "status": self.outcome[rows]})

    def risk_sets(self, part: Ints | None = None, parts: int = 1) -> RiskSets:
        return RiskSets.of_ranks(self.times, self.rank, part, parts)

    def censoring(self, weights: Floats | None, sets: RiskSets | None = None) -> KaplanMeier:
        return KaplanMeier(self.risk_sets() if sets is None else sets, self.outcome, self.horizon, weights)

    def censored_events(self, weights: Floats | None) -> Events:
        sets = self.risk_sets()
        if self.states:
            return SubdistributionEvents(sets, self.outcome, weights, self.censoring(weights, sets))
        return Events(sets, self.values, weights)

    def as_predictors(self) -> Floats:
        """For each cause, whether it struck and its Nelson-Aalen cumulative hazard (White and Royston 2009)."""
        sets = self.risk_sets()
        leaving = sets.leaving(np.ones(len(self)))
        struck = 1.0 * (self.status == np.unique(self.status[self.status > 0])[:, None])
        hazards = sets.so_far(sets.leaving(struck) / (leaving + sets.after(leaving)))
        return np.vstack([struck, hazards[:, sets.of_case]])

    def null_prediction(self, training_mean: TrainingMean) -> Floats:
        """The training rows' share of events, with the censoring weights of all the rows."""
        if apart := self.scored_apart():
            return np.column_stack([response.null_prediction(training_mean) for _, response, _ in apart])
        weights = self.censoring(self.trials).censoring_weights
        with np.errstate(invalid="ignore"):
            return training_mean(weights * self.values) / training_mean(weights)

    def confusion_cells(self) -> dict[str, list[Any]]:
        raise RvalidError(
            f"confusion needs every case's class, but {clip(self.name)!r} is censored. For the sensitivity and "
            "specificity at the horizon use roc."
        )

    def event_views(self, weights: Floats, purpose: str) -> list[EventView]:
        """If follow-up ran out before the horizon nothing is known, and no row has any weight."""
        curve = self.censoring(weights if self.trials is None else weights * self.trials)
        return [EventView(None, self.by_horizon, weights=curve.censoring_weights * curve.is_known[0])]

    def presented(self, predictions: Predictions, kind: str, index: pd.Index) -> pd.Series | pd.DataFrame:
        if predictions.values.shape[1] == 1:
            return super().presented(predictions, kind, index)
        return pd.DataFrame(predictions.values, index, pd.Index(self.horizons, name="horizon"))

    def headline(self, threshold: float | None) -> str:
        lines = [f"Horizon: risk of {self._event_words} {self.timing}"] if self.horizons else []
        if self.states:
            lines.append(f"Competing: {self._competing_words}. Censored: {_shown(self.states[:1])}")
        if self.merged:
            lines.append(
                f"Censored: {self.merged}, so this is the risk with any competing causes among them removed. For the "
                "actual risk, give Surv the whole status and coxph an event="
            )
        return "\n".join(lines)

    @property
    def _event_words(self) -> str:
        if self.states:
            return f"event {_shown([self.states[self.event_code]])}"
        return "the event" if self.named_event is None else f"event {quoted([self.named_event])}"

    @property
    def _competing_words(self) -> str:
        others = [label for code, label in enumerate(self.states) if code not in (0, self.event_code)]
        return f"event{'s' * (len(others) > 1)} {_shown(others)}"

    @property
    def remarks(self) -> tuple[str, ...]:
        found = []
        if self.states:
            found.append(
                f"The event is {_shown([self.states[self.event_code]])}, against competing {self._competing_words}."
            )
        if self.merged:
            found.append(f"With {self.merged} as censoring, the risks are those with any competing causes removed.")
        return tuple(found)

    def sentence(self, threshold: float | None, scale: Scale, numerals: Numerals) -> str:
        sentences = [self._what_was_predicted(numerals)]
        if self.merged:
            sentences.append(
                f"Follow-up that ended with {self.merged} counted as censored, so the risk is the one with any "
                "competing causes among them removed, which is higher than the actual risk."
            )
        sentences.append(
            f"Measures at {'each' if self.width > 1 else 'that'} horizon weighted each case by the inverse of its "
            "Kaplan–Meier probability of remaining uncensored."
        )
        if self.states:
            sentences.append(
                "Observed risks were Aalen–Johansen estimates, and a case with a competing event counted as never "
                "having the event."
            )
        regression = "regression of pseudo-values at" if self.states else "Cox regression censored at"
        sentences.append(
            f"The calibration slope came from a {regression} the horizon. Harrell's concordance used all follow-up."
        )
        return " ".join(sentences)

    def _what_was_predicted(self, numerals: Numerals) -> str:
        by_times = _by_times(self.horizons, numerals)
        if not self.states:
            return f"Each prediction was the risk of the event {by_times}."
        return (
            f"Each prediction was the cumulative incidence of {self._event_words} {by_times}, with "
            f"{self._competing_words} competing."
        )

    def saved_columns(self, predictions: Predictions) -> dict[str, Any]:
        """With competing risks, the status keeps its own labels."""
        status = self.status.astype(int)
        if self.states:
            status = np.array(self.states, int if _are_numbers(self.states) else object)[status]
        return {"actual": status, "predicted": predictions.numbers, "time": self.time, "horizon": self.horizon}

    def saved_settings(self) -> dict[str, Any]:
        competing = {"states": self.states, "event": self.states[self.event_code]} if self.states else {}
        return competing | ({"merged": self.merged} if self.merged else {})

    @classmethod
    def read(cls, table: PredictionTable) -> tuple[Response, Predictions] | None:
        if (times := times_in_table(table)) is None:
            return None
        kind = SurvivalScores if table.saved.get("scale") == "scores" else Survival
        event = table.saved.get("event", table.event)
        response = survival_response("Surv(time, actual)", times, horizon_in_table(table), event, kind)
        if table.event is not None and "event" in table.saved:
            response.check_event(table.event)
        predictions = Predictions.given(predicted_numbers(table.predicted), "probabilities")
        return replace(response, trials=table.trials), predictions

    def check_event(self, event: Any) -> None:
        if self.named_event is None or (event != self.named_event and str(event) != str(self.named_event)):
            raise RvalidError(f"These are risks of {self._event_words}. For another, pass event= to the model.")


class SurvivalScores(Survival):
    """Times for a published score with no baseline risk. It predicts a log hazard ratio, which is no risk."""

    kind = "survival score"
    default_metrics = ("concordance", "auc", "calibration_slope")
    main_metric = "concordance"
    figures = ("roc",)
    calibration_metrics = ()

    @property
    def prediction_types(self) -> tuple[str, ...]:
        return ("lp", "risk")

    def objection(self, kind: str) -> str:
        return "" if kind == Survival.kind else super().objection(kind)

    def as_risks(self) -> Survival:
        """The same times, for a model that gives risks."""
        return Survival(**{item.name: getattr(self, item.name) for item in fields(self)})

    def headline(self, threshold: float | None) -> str:
        return super().headline(threshold).replace("risk of", "a score, with no baseline risk, for", 1)

    def _what_was_predicted(self, numerals: Numerals) -> str:
        return (
            f"Each prediction was a linear predictor with no baseline risk, judged against {self._event_words} "
            f"{_by_times(self.horizons, numerals)}."
        )


def survival_response(
    name: str, value: Value, horizon: Horizons | None, event: Any = None, kind: type[Survival] = Survival
) -> Survival:
    """`event` names the value of the status that is predicted, which a status with competing risks needs."""
    if not isinstance(value, SurvivalTimes):
        raise RvalidError(f"The response must be written Surv(time, status), but it is {clip(name)!r}.")
    event_code, states = event_and_states(name, value, event)
    had_event = value.status == event_code
    if not had_event.any():
        raise RvalidError(f"{clip(name)} has no events of the kind predicted. Check how the status is coded.")
    time = merge_near_ties(value.time)
    horizons = (_default_horizon(time, had_event),) if horizon is None else checked_horizons(horizon)
    if horizons[-1] > value.time.max():
        raise RvalidError(
            f"The horizon of {horizons[-1]:g} is past the follow-up of {clip(name)}, which ends at {time.max():g}. "
            "Choose an earlier horizon, in the same units as the times."
        )
    if horizons[0] < (first := time[had_event].min()):
        raise RvalidError(
            f"No event comes by the horizon of {horizons[0]:g}: the first of {clip(name)} is at {first:g}. "
            "Give the times and the horizon in the same units, or choose a later horizon."
        )
    times, rank = np.unique(time, return_inverse=True)
    return kind(
        name=name,
        values=1.0 * (had_event & (time <= horizons[-1])),
        times=times,
        rank=rank,
        status=value.status.copy() if states else 1.0 * had_event,
        horizons=horizons,
        states=states,
        event_code=event_code if states else EVENT,
        named_event=event,
        merged=value.merged,
    )


def _default_horizon(time: Floats, had_event: Mask) -> float:
    """The median time, or if no event comes by then, the median time of the events."""
    median, of_events = np.median(time), time[had_event]
    return float(median if of_events.min() <= median else np.median(of_events))


def _by_times(horizons: tuple[float, ...], numerals: Numerals) -> str:
    return f"by time{'s' * (len(horizons) > 1)} {listing(map(numerals.number, horizons), 12)}" if horizons else ""


def _are_numbers(labels: Sequence[str]) -> bool:
    """Whether the labels are whole numbers, written as Python would."""
    return all(label.isascii() and label.isdigit() and label == str(int(label)) for label in labels)


def _shown(labels: Sequence[str]) -> str:
    return listing(labels) if _are_numbers(labels) else quoted(labels)
